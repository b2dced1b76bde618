"""Following a run until it ends or needs the user, starting whatever it lacks on the way."""

import asyncio
import subprocess
import time
from collections.abc import Callable
from typing import NoReturn

from typer import Exit

from activities.store import RunStore
from cli.answering import ask_questions, can_ask
from cli.display.console import say
from cli.display.live import progress_display
from cli.display.screens import show_run
from cli.inspection import Inspector, Sighting, Unreachable
from domain.errors import BurnishError
from domain.run import Status
from domain.view import RunView
from worker.own import own_worker, start_own_worker

_TICK_SECONDS = 0.1
_TICKS_BETWEEN_LOOKS = 5
_DELAYS_EVERY_SECONDS = 1.5
_DETACH_WITHIN_SECONDS = 15
_FAILED_STARTS = 3
INTERRUPTED = 130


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
        self, is_enough: Callable[[Sighting], bool], show: Callable[[RunView], None] = lambda _: None
    ) -> RunView:
        delays: list[str] = []
        delays_due = time.monotonic() + _DELAYS_EVERY_SECONDS
        while True:
            for_delays = time.monotonic() > delays_due
            try:
                sighting = await self.inspector.look(self.store, for_delays=for_delays)
            except Unreachable as error:
                if self.view is None:
                    raise
                show(self.view.model_copy(update={"delays": [str(error)]}))
                await asyncio.sleep(1)
                continue
            view = self.view = sighting.view
            if for_delays:
                delays, delays_due = view.delays, time.monotonic() + _DELAYS_EVERY_SECONDS
            view.delays = delays if view.status is Status.RUNNING or not sighting.is_settled else []
            if view.status.is_open and not (view.status is Status.PAUSED and sighting.is_settled):
                self._keep_worker_running()
            show(view)
            if not view.status.is_open or is_enough(sighting):
                return view
            await self._rest()

    async def _rest(self) -> None:
        """Each look costs the server some work, and a run may take hours. Its end shows in its folder for free."""
        for _ in range(_TICKS_BETWEEN_LOOKS):
            await asyncio.sleep(_TICK_SECONDS)
            if self.store.outcome():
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


def follow(store: RunStore, *, detach: bool, as_json: bool, may_ask: bool = True) -> NoReturn:
    if detach:
        show_run(glance(store), as_json=as_json)
        raise Exit
    follower = Follower(store)
    try:
        view = _until_it_needs_the_user(follower)
        if view.status is Status.WAITING and may_ask and not as_json and can_ask() and (answers := ask_questions(view)):
            asyncio.run(follower.inspector.signal(store, "answer", {"answers": answers}))
            view = _until_it_needs_the_user(follower)
    except KeyboardInterrupt:
        say(f'Detached. The run goes on; "burnish attach {store.id}" follows it again.')
        if as_json and follower.view:
            show_run(follower.view, as_json=True)
        raise Exit(INTERRUPTED) from None
    show_run(view, as_json=as_json)
    raise Exit(view.status.exit_code)


def glance(store: RunStore) -> RunView:
    """Start what is missing, and wait only if the memo still says what was true before a signal."""
    deadline = time.monotonic() + _DETACH_WITHIN_SECONDS

    def is_current(sighting: Sighting) -> bool:
        return sighting.is_settled or not sighting.view.status.needs_user or time.monotonic() > deadline

    return asyncio.run(Follower(store).watch(is_current))


def _until_it_needs_the_user(follower: Follower) -> RunView:
    with progress_display() as show:
        return asyncio.run(
            follower.watch(lambda sighting: sighting.view.status.needs_user and sighting.is_settled, show)
        )
