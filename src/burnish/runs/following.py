"""Following a run, and starting whatever it lacks on the way."""

import asyncio
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from burnish.core.progress import Status
from burnish.core.view import RunView
from burnish.errors import BurnishError
from burnish.runs.status import Inspector, Observation, Unreachable
from burnish.store.base import StoreDown
from burnish.store.home import open_home, run_folder
from burnish.store.runs import RunStore
from burnish.worker.connection import Temporal
from burnish.worker.embedded import EmbeddedServer
from burnish.worker.own import may_rest, own_worker, replace_outdated_worker, start_own_worker

_TICK_SECONDS = 0.1
_TICKS_BETWEEN_LOOKS = 5
_DELAYS_EVERY_SECONDS = 1.5
_DETACH_WITHIN_SECONDS = 15
_FAILED_STARTS = 3


class WorkerFails(BurnishError):
    exit_code = 3


class Follower:
    def __init__(self, store: RunStore) -> None:
        self.store = store
        self.inspector = Inspector()
        self.view: RunView | None = None
        self._worker: subprocess.Popen[bytes] | None = None
        self._failed_starts = 0

    async def watch(
        self, is_enough: Callable[[Observation], bool], show: Callable[[RunView], None] = lambda _: None
    ) -> RunView:
        # Only once, or commands of two installations that follow one run would replace each other's worker for ever.
        replace_outdated_worker(self.store)
        await self.inspector.notice_reset(self.store)
        delays: list[str] = []
        delays_due = time.monotonic() + _DELAYS_EVERY_SECONDS
        while True:
            for_delays = time.monotonic() > delays_due
            try:
                seen = await self.inspector.look(self.store, for_delays=for_delays)
            except (Unreachable, StoreDown) as error:
                if self.view is None:
                    raise
                show(self.view.model_copy(update={"delays": [str(error)]}))
                await asyncio.sleep(1)
                continue
            view = self.view = seen.view
            if for_delays:
                delays, delays_due = view.delays, time.monotonic() + _DELAYS_EVERY_SECONDS
            view.delays = delays if view.status is Status.RUNNING or not seen.is_settled else []
            if view.status.is_open and not (seen.is_settled and may_rest(view.status, self.inspector.temporal)):
                self._keep_worker_running()
            show(view)
            if not view.status.is_open or is_enough(seen):
                return view
            await self._rest()

    def until_it_needs_the_user(self, show: Callable[[RunView], None] = lambda _: None) -> RunView:
        """Or until it ends."""
        return asyncio.run(self.watch(lambda seen: seen.view.status.needs_user and seen.is_settled, show))

    async def _rest(self) -> None:
        """Each look costs the server some work, and a run may take hours. Its end shows in its folder for free."""
        for _ in range(_TICKS_BETWEEN_LOOKS):
            await asyncio.sleep(_TICK_SECONDS)
            if (run_folder(self.store.id) / "outcome.json").exists():
                return

    def _keep_worker_running(self) -> None:
        if self._worker and (exit_code := self._worker.poll()) is not None:
            self._worker = None
            self._failed_starts = self._failed_starts + 1 if exit_code > 0 else 0
        if self._failed_starts >= _FAILED_STARTS:
            raise WorkerFails(
                f"the worker of {self.store.id} keeps failing; see {own_worker(self.store).log}, then resume the run"
            )
        self._worker = start_own_worker(self.store) or self._worker


def glance(store: RunStore) -> RunView:
    """Start what is missing, and wait only if the memo still says what was true before a signal."""
    deadline = time.monotonic() + _DETACH_WITHIN_SECONDS

    def is_current(seen: Observation) -> bool:
        return seen.is_settled or not seen.view.status.needs_user or time.monotonic() > deadline

    return asyncio.run(Follower(store).watch(is_current))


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
    from burnish.settings import load_settings

    temporal = bring_up()
    url = temporal.ui_url(store.id if store else None, load_settings({}, None).ui_url)
    if not (url := url or (store.record.ui_url if store else None)):
        raise BurnishError(f"the address of the Web UI for {temporal.address} is not known; set BURNISH_UI_URL")
    return url + (asyncio.run(Inspector().path_to_the_real(store)) if store else "")
