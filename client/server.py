"""The embedded server and the runs' own workers, as a user starts and stops them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from adapters.storage.home import open_home
from adapters.storage.runs import RunStore
from domain.errors import BurnishError
from worker.connection import Temporal
from worker.embedded import EmbeddedServer
from worker.own import own_worker


def bring_up(*, lends_key: bool = False) -> Temporal:
    """With `lends_key`, this environment serves the runs that are woken from the Web UI and have lost their own."""
    open_home()
    temporal = Temporal()
    if lends_key and temporal.embedded:
        temporal.embedded.stop_keeper()
    asyncio.run(temporal.connect())
    return temporal


class Stopped(NamedTuple):
    server: bool
    workers: int


def bring_down() -> Stopped:
    open_home()
    EmbeddedServer().stop_keeper()
    with ThreadPoolExecutor(32) as threads:
        workers = sum(threads.map(lambda store: own_worker(store).stop(), RunStore.all()))
    return Stopped(EmbeddedServer().stop(), workers)


def web_ui_url(store: RunStore | None) -> str:
    """A run's page, or the list of runs."""
    from client.settings import load_settings

    temporal = bring_up()
    url = temporal.ui_url(store.id if store else None, load_settings({}, None).ui_url)
    if not (url := url or (store.record.ui_url if store else None)):
        raise BurnishError(f"the address of the Web UI for {temporal.address} is not known; set BURNISH_UI_URL")
    return url
