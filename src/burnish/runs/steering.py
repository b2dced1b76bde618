"""Following open runs, starting whatever they lack on the way, and steering them: answer, tell, resume, cancel."""

import asyncio
import json
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from burnish.core.progress import Status
from burnish.core.questions import AnswerSignal, Asking
from burnish.core.record import Note, note_text
from burnish.core.spend import Limits
from burnish.core.view import RunView
from burnish.errors import BurnishError
from burnish.providers.routing import require_ready
from burnish.runs.lookup import runs_in
from burnish.runs.status import Inspector, Observation, TemporalUnreachable, view_of
from burnish.settings import load_settings
from burnish.store.base import StoreDown
from burnish.store.home import open_home, run_folder
from burnish.store.runs import REQUEST, RunStore
from burnish.worker.connection import Temporal
from burnish.worker.embedded import EmbeddedServer
from burnish.worker.own import held_environment, may_rest, own_worker, replace_outdated_worker, start_own_worker
from burnish.workflows.refine_plan.files import keep_latest_plan
from burnish.workflows.registry import choices_for

_TICK_SECONDS = 0.1
_TICKS_BETWEEN_LOOKS = 5
_DELAYS_EVERY_SECONDS = 1.5
_DETACH_WITHIN_SECONDS = 15
_CANCEL_WITHIN_SECONDS = 20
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
            except (TemporalUnreachable, StoreDown) as error:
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


def bring_down() -> tuple[bool, int]:
    """Whether a server was stopped, and how many workers."""
    open_home()
    EmbeddedServer().stop_keeper()
    with ThreadPoolExecutor(32) as threads:
        workers = sum(threads.map(lambda store: own_worker(store).stop(), RunStore.all()))
    return EmbeddedServer().stop(), workers


def web_ui_url(store: RunStore | None) -> str:
    """A run's page, or the list of runs."""
    temporal = bring_up()
    url = temporal.ui_url(store.id if store else None, load_settings({}, None).ui_url)
    if not (url := url or (store.record.ui_url if store else None)):
        raise BurnishError(f"the address of the Web UI for {temporal.address} is not known; set BURNISH_UI_URL")
    return url + (asyncio.run(Inspector().execution_path(store)) if store else "")


def open_questions(store: RunStore) -> Asking:
    view = view_of(store)
    if view.status is not Status.WAITING:
        raise BurnishError(f'{store.id} is {view.status}, and not waiting for answers; see "burnish status {store.id}"')
    return view.asking


def answer(store: RunStore, signal: AnswerSignal, *, may_install: bool = False) -> None:
    """`may_install` is for the user's own word alone."""
    asking = open_questions(store)
    if asking.approves_an_install(signal) and not may_install:
        command = f"burnish answer {store.id} {asking.questions[0].id}=install"
        raise BurnishError(f'nothing was sent: only the user can approve an install, by "{command}"')
    still_open = [question.id for question in asking.questions]
    if refusal := asking.sheet.refusal(signal):
        raise BurnishError(f"nothing was sent: {refusal}")
    if payload := {name: value for name, value in signal if value}:
        if plan := view_of(store).details.get("plan"):  # A pool's worker cannot see what the user has made of it.
            keep_latest_plan(store, Path(plan))
        asyncio.run(Inspector().signal(store, "answer", payload | {"seen_open": still_open}))
        if lost := glance(store).asking.lost(signal, asking.questions):
            raise BurnishError(
                f'another answer came first, so {", ".join(lost)} was not taken; see "burnish status {store.id}"'
            )


def resume(store: RunStore, *, budget: float | None = None, max_tokens: int | None = None) -> bool:
    """Whether the run is open."""
    limits = {name: value for name, value in (("budget", budget), ("max_tokens", max_tokens)) if value is not None}
    for name, value in limits.items():
        if not 0 < value < float("inf"):
            raise BurnishError(f"--{name.replace('_', '-')} is not valid: it should be a number greater than 0")
    status, worker = view_of(store).status, own_worker(store)
    if not status.is_open:
        return False
    record, is_paused = store.record, status is Status.PAUSED
    if is_paused and not record.settings.task_queue and store.is_someone_elses:
        raise BurnishError(
            f"{store.id} has no task queue, so only the machine that started it can move it; "
            f'run "burnish resume {store.id}" there, or "burnish cancel {store.id} --force" and then continue it here'
        )
    if not record.settings.task_queue and (is_paused or (status is Status.RUNNING and not worker.is_alive)):
        require_ready(choices_for(record.settings, record.workflow, record.roles).values())
    if limits:  # The run saves them too, but its agents may make another call before it does.
        store.save_limits((store.limits() or Limits.at_start(store.record.settings)).model_copy(update=limits))
    if is_paused:
        store.save_daily_limits(load_settings({}, None))
        worker.stop()  # Both have the old key.
        held_environment(store).stop()
    if is_paused or limits:
        asyncio.run(Inspector().signal(store, "resume", limits))
    if status is not Status.WAITING:
        start_own_worker(store)
    return True


class Resumed(NamedTuple):
    runs: list[RunView]
    faults: dict[str, BurnishError]
    elsewhere: int
    """How many may be open on another Temporal server."""


def resume_all() -> Resumed:
    stores = [store for store in runs_in(None) if not store.is_closed]
    inspector = Inspector()
    asyncio.run(inspector.client())
    here = [store for store in stores if store.record.server == inspector.temporal.name]
    revived, faults = [], {}
    for store in here:
        try:
            revived += [store] if resume(store) else []
        except BurnishError as error:
            faults[store.id] = error
    return Resumed([glance(store) for store in revived], faults, len(stores) - len(here))


class Cancellation(NamedTuple):
    view: RunView
    """Still open if no worker has taken the cancellation yet."""
    had_ended: bool = False


def cancel(store: RunStore, *, force: bool = False) -> Cancellation:
    """With `force` no worker is needed: the run is terminated, and its last checkpoint is delivered from here."""
    view = view_of(store)
    if not view.status.is_open:
        return Cancellation(view, had_ended=True)
    if force:
        store.mark("forced")
        asyncio.run(Inspector().terminate(store, "burnish cancel --force"))
        own_worker(store).stop(patience=3)
        return Cancellation(view_of(store))
    follower, deadline = Follower(store), time.monotonic() + _CANCEL_WITHIN_SECONDS
    with suppress(OSError):
        store.mark("cancelled")
    asyncio.run(follower.inspector.signal(store, "cancel"))
    return Cancellation(asyncio.run(follower.watch(lambda seen: seen.is_unpolled or time.monotonic() > deadline)))


def send_note(store: RunStore, text: str) -> RunView:
    note, view = Note(text=note_text(text), sent=datetime.now(UTC)), view_of(store)
    go_on = f'"burnish continue {store.id} TEXT" takes it from there'
    if view.status.is_open and json.loads(store.read(REQUEST) or "{}").get("fix") is False:
        raise BurnishError(f"{store.id} only reports, so no agent of it takes notes; once it has ended, {go_on}")
    if not view.status.is_open or not store.notes.add(note):
        raise BurnishError(f"{store.id} has ended, so nothing was sent; {go_on}")
    return view.model_copy(update={"notes": store.notes.all()})
