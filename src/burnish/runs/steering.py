"""Steering open runs: answer, tell, resume and cancel."""

import asyncio
import json
import time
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
from burnish.runs.following import Follower, glance
from burnish.runs.lookup import runs_in
from burnish.runs.status import Inspector, Observation, view_of
from burnish.settings import load_settings
from burnish.store.runs import REQUEST, RunStore
from burnish.worker.own import held_environment, own_worker, start_own_worker
from burnish.workflows.refine_plan.files import keep_latest_plan
from burnish.workflows.registry import choices_for

_CANCEL_WITHIN_SECONDS = 20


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
    if status is Status.PAUSED and not store.record.settings.task_queue and store.is_someone_elses:
        raise BurnishError(
            f"{store.id} has no task queue, so only the machine that started it can move it; "
            f'run "burnish resume {store.id}" there, or "burnish cancel {store.id} --force" and then continue it here'
        )
    if (
        not store.record.settings.task_queue
        and status is not Status.WAITING
        and (status is Status.PAUSED or not worker.is_alive)
    ):
        require_ready(choices_for(store.record.settings, store.record.workflow, store.record.roles).values())
    if limits:  # The run saves them too, but its agents may make another call before it does.
        store.save_limits((store.limits() or Limits.at_start(store.record.settings)).model_copy(update=limits))
    if status is Status.PAUSED:
        store.save_daily_limits(load_settings({}, None))
        worker.stop()  # Both have the old key.
        held_environment(store).stop()
    if status is Status.PAUSED or limits:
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
        store.mark_forced()
        asyncio.run(Inspector().terminate(store, "burnish cancel --force"))
        own_worker(store).stop(patience=3)
        return Cancellation(view_of(store))
    follower, deadline = Follower(store), time.monotonic() + _CANCEL_WITHIN_SECONDS
    store.mark_cancelled()
    asyncio.run(follower.inspector.signal(store, "cancel"))

    def has_no_worker_to_wait_for(seen: Observation) -> bool:
        return seen.is_unpolled or time.monotonic() > deadline

    return Cancellation(asyncio.run(follower.watch(has_no_worker_to_wait_for)))


def send_note(store: RunStore, text: str) -> RunView:
    note, view = Note(text=note_text(text), sent=datetime.now(UTC)), view_of(store)
    go_on = f'"burnish continue {store.id} TEXT" takes it from there'
    if view.status.is_open and json.loads(store.read(REQUEST) or "{}").get("fix") is False:
        raise BurnishError(f"{store.id} only reports, so no agent of it takes notes; once it has ended, {go_on}")
    if not view.status.is_open or not store.notes.add(note):
        raise BurnishError(f"{store.id} has ended, so nothing was sent; {go_on}")
    return view.model_copy(update={"notes": store.notes.all()})
