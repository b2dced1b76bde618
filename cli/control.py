"""Steering open runs: answer, resume and cancel."""

import asyncio
import time
from typing import NoReturn

from activities.model.credentials import require_key
from activities.store import RunStore
from cli.answering import ask_questions, can_ask, require_known_questions
from cli.delays import NO_POLLER
from cli.display.console import say
from cli.display.run_list import show_list
from cli.display.screens import show_run
from cli.following import Follower, follow, glance
from cli.inspection import Inspector, view_of
from cli.lookup import runs_in
from domain.answers import AnswerSignal
from domain.errors import BurnishError
from domain.run import Status
from worker.own import own_worker, start_own_worker

_CANCEL_WITHIN_SECONDS = 20


def answer(store: RunStore, signal: AnswerSignal | None, *, detach: bool, as_json: bool) -> NoReturn:
    view = view_of(store)
    if view.status is not Status.WAITING:
        raise BurnishError(f'{store.id} is {view.status}, and not waiting for answers; see "burnish status {store.id}"')
    if signal is None:
        if not can_ask():
            first = view.details["questions"][0]["id"]
            raise BurnishError(f'no answers were given; pass {first}="...", --text, --file or --accept-recommended')
        signal = AnswerSignal(answers=ask_questions(view))
    require_known_questions(signal, view)
    if payload := {name: value for name, value in signal if value}:
        asyncio.run(Inspector().signal(store, "answer", payload))
    follow(store, detach=detach, as_json=as_json, may_ask=False)


def raised_limits(budget: float | None, max_tokens: int | None) -> dict[str, float]:
    limits = {name: value for name, value in (("budget", budget), ("max_tokens", max_tokens)) if value is not None}
    for name, value in limits.items():
        if not 0 < value < float("inf"):
            raise BurnishError(f"--{name.replace('_', '-')} is not valid: it should be a number greater than 0")
    return limits


def resume(store: RunStore, limits: dict[str, float], *, detach: bool, as_json: bool) -> NoReturn:
    _revive(store, limits)
    follow(store, detach=detach, as_json=as_json)


def resume_all(limits: dict[str, float], *, as_json: bool) -> None:
    if limits:
        raise BurnishError("a new limit is for one run; name the run")
    stores = [store for store in runs_in(None) if not store.is_closed]
    inspector = Inspector()
    asyncio.run(inspector.client())
    here = [store for store in stores if store.record.server == inspector.temporal.name]
    revived, faults = [], []
    for store in here:
        try:
            revived += [store] if _revive(store, {}) else []
        except BurnishError as error:
            faults.append(f"{store.id} was not resumed: {error}")
    if len(here) < len(stores):
        say(f"{len(stores) - len(here)} more may be open on another Temporal server.")
    if revived or not faults:
        show_list(
            [glance(store) for store in revived], as_json=as_json, with_repo=True, if_empty="There are no open runs."
        )
    if faults:
        raise BurnishError("; ".join(faults))


def _revive(store: RunStore, limits: dict[str, float]) -> bool:
    """Whether the run is open."""
    status, worker = view_of(store).status, own_worker(store)
    if not status.is_open:
        return False
    if (
        not store.record.settings.task_queue
        and status is not Status.WAITING
        and (status is Status.PAUSED or not worker.is_alive)
    ):
        require_key()
    if status is Status.PAUSED:
        worker.stop()  # It is about to leave, and has the old key.
    if status is Status.PAUSED or limits:
        asyncio.run(Inspector().signal(store, "resume", limits))
    start_own_worker(store)
    return True


def cancel(store: RunStore, *, as_json: bool) -> None:
    view = view_of(store)
    if view.status.is_open:
        follower, deadline = Follower(store), time.monotonic() + _CANCEL_WITHIN_SECONDS
        asyncio.run(follower.inspector.signal(store, "cancel"))

        def has_no_worker_to_wait_for(_: object) -> bool:
            unpolled = follower.view is not None and any(NO_POLLER in delay for delay in follower.view.delays)
            return unpolled or time.monotonic() > deadline

        view = asyncio.run(follower.watch(has_no_worker_to_wait_for))
        if view.status.is_open:
            say("The cancellation is recorded, and takes effect as soon as a worker takes the run.")
    else:
        say(f"{store.id} had ended already.")
    show_run(view, as_json=as_json)
