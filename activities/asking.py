"""One model call, within the run's limits, and paid for once."""

import asyncio
import hashlib
import json
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from temporalio import activity
from temporalio.exceptions import ApplicationError

from burnish.activities.agent_scope import AgentScope
from burnish.activities.durable import ADAPTERS, times_seen
from burnish.activities.opening import hand_over, notes_block, tell_of_start
from burnish.content.ids import Ref
from burnish.content.text import count, one_line
from burnish.core.agent import AgentState
from burnish.core.messages import Message, Transcript, text_block
from burnish.core.settings import DEFAULT_PROVIDER
from burnish.core.spend import Limits, Pause, limit_reached
from burnish.providers.backend import Meter
from burnish.providers.choice import ModelChoice, choose_model
from burnish.providers.faults import Broken, Busy, Transient, Unreachable, WindowFull
from burnish.store.home import workspaces_folder
from burnish.store.runs import SPEND, RunStore

Write = Callable[[], object]

_RETRY_SECONDS = 0.5
_lock = threading.Lock()
_waiting: dict[str, deque[Write]] = {}


def _save(run: str, *writes: Write) -> None:
    """Do these in order. If one fails, it and the rest are kept."""
    left = deque(writes)
    try:
        _drain(left)
    except Exception:
        with _lock:
            if run not in _waiting:
                _try_later(run)
            _waiting.setdefault(run, deque()).extend(left)
        raise


def save_waiting(run: str) -> None:
    with _lock:
        _drain(_waiting.get(run, deque()))
        _waiting.pop(run, None)


def _drain(writes: deque[Write]) -> None:
    while writes:
        writes[0]()
        writes.popleft()


def _try_later(run: str) -> None:
    """Without waiting for the run's next attempt, which another worker may get."""

    def attempt() -> None:
        try:
            save_waiting(run)
        except Exception:
            _try_later(run)

    timer = threading.Timer(_RETRY_SECONDS, attempt)
    timer.daemon = True
    timer.start()


_WORTH_WAITING_FOR = 12_000
"""Characters. A shorter prefix costs less to write again than the wait is worth."""
_LONGEST_WAIT_SECONDS = 15
_STILL_CACHED_SECONDS = 240


@asynccontextmanager
async def _warming_the_cache(folder: Path, prefix: str) -> AsyncIterator[Callable[[], None]]:
    """Wait while another request is writing this prefix. Yields what to call once our own response has begun.

    Requests sent at the same instant each pay for the write; an entry can be read as soon as its response begins.
    """
    if len(prefix) < _WORTH_WAITING_FOR:
        yield lambda: None
        return
    folder.mkdir(parents=True, exist_ok=True)
    warmed = folder / hashlib.sha256(prefix.encode()).hexdigest()[:16]
    lock = FileLock(warmed.with_suffix(".lock"), blocking=False)

    def is_warm() -> bool:
        return warmed.exists() and time.time() - warmed.stat().st_mtime < _STILL_CACHED_SECONDS

    def begun() -> None:
        with suppress(OSError):  # A full disk must not cost the reply that has just begun.
            warmed.touch()
        lock.release()

    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while not is_warm() and time.monotonic() < deadline:
        with suppress(Timeout):
            lock.acquire()
            break
        await asyncio.sleep(0.02)
    try:
        yield begun
    finally:
        lock.release()


_TRIES = 4
_WARN_WITH_TURNS_LEFT = 3
_HAND_OVER_AT = 0.8


def model_for(scope: AgentScope, transcript: Transcript) -> ModelChoice:
    choice = choose_model(scope.store.record.settings, scope.role.name)
    return choice.fallen_back() if transcript.has_fallen_back else choice


async def ask(scope: AgentScope, state: AgentState, limits: Limits, *, store_under: AgentState) -> Ref | Pause:
    """The stored reply, or a ModelFault that is not worth waiting out."""
    choice, head, transcript, notes = await asyncio.to_thread(_prepare, scope, state)
    system, opening = transcript.turns[:2]
    shared = json.dumps([choice.provider_name, choice.model, system, opening["content"][0]]) if state.turn == 0 else ""
    async with _warming_the_cache(workspaces_folder(scope.store.id) / "warming", shared) as begun:
        if pause := await asyncio.to_thread(_reason_to_pause, scope.store, limits):
            return pause
        meter, reply, fault = Meter(on_begin=begun), None, None
        try:
            reply = await ADAPTERS.get().models.ask(choice, transcript, meter)
            reply["parent"] = head
            if notes:
                reply["notes"] = notes
        except Transient as error:
            fault = error
        finally:
            # What has been paid for is stored even if the activity is cancelled meanwhile.
            stored = await asyncio.shield(asyncio.to_thread(_keep, scope, store_under, choice, meter, reply))
    if fault:
        return await asyncio.to_thread(_wait_or_pause, scope.store, choice, fault, _call_id(state))
    assert stored
    return stored


def _call_id(state: AgentState) -> str:
    """The same for each try, on any worker, until the user resumes the run."""
    return f"{activity.info().workflow_run_id}/{activity.info().activity_id}/{state.turn}"


def _prepare(scope: AgentScope, state: AgentState) -> tuple[ModelChoice, Ref, Transcript, int]:
    if activity.info().attempt > 1:  # If the last attempt found the disk full, this fails before anything is paid for.
        scope.show(state, "asking the model again")
    head, transcript = state.head, scope.conversation.transcript(state.head)
    choice = model_for(scope, transcript)
    fullness = transcript.tokens_in_use / ADAPTERS.get().models.context_window(choice)
    if scope.role.writes and fullness >= _HAND_OVER_AT:
        head = hand_over(scope, state)
    elif fullness >= 1:
        raise WindowFull("the conversation has filled the window")
    head = tell_of_start(scope, head)
    notes = list(scope.store.notes.after(state.notes)) if scope.role.writes or scope.role.heeds_notes else []
    if notes:
        head = scope.conversation.tell(head, notes_block(scope, notes))
    turns_left = scope.job.max_turns - state.turn
    if turns_left <= _WARN_WITH_TURNS_LEFT:
        warning = (
            f"You have {count(turns_left, 'turn')} left, this one included. "
            f"Call {scope.role.submission.tool} before they run out, and claim only what you have done."
        )
        head = scope.conversation.tell(head, text_block(warning))
    return choice, head, scope.conversation.transcript(head), state.notes + len(notes)


def _reason_to_pause(store: RunStore, limits_at_start: Limits) -> Pause | None:
    save_waiting(store.id)  # Another agent's charge may be among them.
    charges, unreadable = store.spending()
    if unreadable:
        line = one_line(unreadable[0].decode(errors="replace"), 60)
        return Pause(reason=f"What was spent is not known: mend or delete the line {line} in {store.address(SPEND)}.")
    return limit_reached(charges, store.limits() or limits_at_start) or store.daily_limit_reached()


def _wait_or_pause(store: RunStore, choice: ModelChoice, fault: Transient, call: str) -> Pause:
    """Only an outage is waited out: tries that cost nothing, at a provider that says it is busy or has worked."""
    charges = [one for one in store.spending().charges if (one.provider or DEFAULT_PROVIDER) == choice.provider_name]
    said = str(fault).rstrip(".")
    if sum(charge.wasted_by == call for charge in charges) >= _TRIES:
        return Pause(reason=f"{_TRIES} tries at one reply were charged, and none could be used, from {said}.")
    if not isinstance(fault, Busy) and times_seen(type(fault)) >= _TRIES:
        if isinstance(fault, Broken):
            return Pause(reason=f"The same error keeps coming from {said}. Mend the server's set-up.")
        if all(charge.wasted_by for charge in charges):
            remedy = "Check the URL, that the server is up, and any proxy (HTTPS_PROXY) or certificate (SSL_CERT_FILE)"
            remedy = remedy if isinstance(fault, Unreachable) else "Check the server, and the model's name"
            return Pause(reason=f"No reply has ever come from {said}. {remedy}.")
    wait = timedelta(seconds=fault.wait(activity.info().attempt, store.record.settings.max_retry_wait))
    raise ApplicationError(str(fault), type="ModelUnavailable", next_retry_delay=wait) from None


def _keep(scope: AgentScope, key: AgentState, choice: ModelChoice, meter: Meter, reply: Message | None) -> Ref | None:
    writes: list[Write] = []
    stored: list[Ref] = []
    if charge := meter.charge(scope.role.name, choice, ADAPTERS.get().models):
        charge.wasted_by = None if reply else _call_id(key)
        writes.append(partial(scope.store.charge, charge))
    if reply:
        writes.append(lambda: stored.append(scope.store_reply(key, scope.conversation.add(reply))))
    _save(scope.store.id, *writes)
    return next(iter(stored), None)
