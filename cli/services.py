"""The embedded server and the workers, as the user starts and stops them."""

import asyncio
from contextlib import suppress
from pathlib import Path

from activities.home import open_home
from activities.model.credentials import require_key
from activities.store import RunStore
from domain.errors import BurnishError
from domain.text import count
from worker.connection import Temporal
from worker.embedded import EmbeddedServer
from worker.own import own_worker


def bring_up() -> None:
    open_home()
    temporal = Temporal()
    asyncio.run(temporal.connect())
    if temporal.embedded:
        print(f"Temporal is running at {temporal.address}\nWeb UI: {temporal.embedded.ports.ui_url}")
    else:
        print(f"Using the Temporal server at {temporal.address}; there is nothing to start.")


def bring_down() -> None:
    from concurrent.futures import ThreadPoolExecutor

    open_home()
    with ThreadPoolExecutor(32) as threads:
        workers = sum(threads.map(lambda store: own_worker(store).stop(), RunStore.all()))
    server = EmbeddedServer().daemon.stop()
    stopped = [
        name
        for name, was_running in (("the Temporal server", server), (count(workers, "worker"), workers))
        if was_running
    ]
    print(
        f'Stopped {" and ".join(stopped)}. "burnish resume" brings back any open run.'
        if stopped
        else "Nothing was running."
    )


def open_ui(run: str | None, folder: Path) -> None:
    import webbrowser

    from cli.lookup import find_run
    from cli.settings import load_settings

    store = find_run(run) if run else None
    with suppress(BurnishError):  # With no run here, the list of all runs will do.
        store = store or find_run(None, folder)
    temporal = Temporal()
    asyncio.run(temporal.connect())
    url = temporal.ui_url(store.id if store else None, load_settings({}, None).ui_url) or (
        store and store.record.ui_url
    )
    if not url:
        raise BurnishError(f"the address of the Web UI for {temporal.address} is not known; set BURNISH_UI_URL")
    print(url, flush=True)
    webbrowser.open(url)


def run_worker(task_queue: str, drain: float, run: str | None) -> None:
    open_home()
    if not task_queue.strip():
        raise BurnishError("--task-queue is empty; give the queue a name")
    if run is None:  # A run's own worker needs no key in order to cancel it or to keep it waiting.
        require_key()

    from worker.serving import serve

    asyncio.run(serve(task_queue, drain, run))
