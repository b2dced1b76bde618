"""One model call, within the run's limits, and paid for once."""

import asyncio
import json
from datetime import timedelta
from functools import partial

from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.agent import unsaved
from activities.agent.opening import hand_over, notes_block, tell_of_start
from activities.agent.scope import AgentScope
from activities.injected import ADAPTERS
from adapters.models.backend import Meter
from adapters.models.faults import Transient, Unreachable, WindowFull
from adapters.models.warming import turn_to_warm
from adapters.storage.home import workspaces_folder
from adapters.storage.runs import SPEND, RunStore
from domain.agent.job import AgentState
from domain.agent.messages import Message, text_block
from domain.agent.transcript import Transcript
from domain.content.text import count, one_line
from domain.models import ModelChoice, choose_model
from domain.run import Ref
from domain.run.providers import DEFAULT_PROVIDER
from domain.run.spend import Limits, Pause, limit_reached

_TRIES_TO_REACH = 4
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
    async with turn_to_warm(workspaces_folder(scope.store.id) / "warming", shared) as begun:
        if pause := await asyncio.to_thread(_reason_to_pause, scope.store, limits):
            return pause
        meter, reply = Meter(on_begin=begun), None
        try:
            reply = await ADAPTERS.get().models.ask(choice, transcript, meter)
            reply["parent"] = head
            if notes:
                reply["notes"] = notes
        except Transient as fault:
            return await asyncio.to_thread(_wait_out, scope.store, choice, fault)
        finally:
            # What has been paid for is stored even if the activity is cancelled meanwhile.
            stored = await asyncio.shield(asyncio.to_thread(_keep, scope, store_under, choice, meter, reply))
    assert stored
    return stored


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
    unsaved.save_waiting(store.id)  # Another agent's charge may be among them.
    charges, unreadable = store.spending()
    if unreadable:
        line = one_line(unreadable[0].decode(errors="replace"), 60)
        return Pause(reason=f"What was spent is not known: mend or delete the line {line} in {store.address(SPEND)}.")
    return limit_reached(charges, store.limits() or limits_at_start)


def _wait_out(store: RunStore, choice: ModelChoice, fault: Transient) -> Pause:
    attempt = activity.info().attempt
    if isinstance(fault, Unreachable) and attempt >= _TRIES_TO_REACH:
        have_replied = {charge.provider or DEFAULT_PROVIDER for charge in store.spending().charges}
        if choice.provider_name not in have_replied:
            remedy = "Check the URL, that the server is up, and any proxy (HTTPS_PROXY) or certificate (SSL_CERT_FILE)"
            return Pause(reason=f"No reply has ever come from {fault}. {remedy}.")
    wait = timedelta(seconds=fault.wait(attempt, store.record.settings.max_retry_wait))
    raise ApplicationError(str(fault), type="ModelUnavailable", next_retry_delay=wait) from None


def _keep(scope: AgentScope, key: AgentState, choice: ModelChoice, meter: Meter, reply: Message | None) -> Ref | None:
    writes: list[unsaved.Write] = []
    stored: list[Ref] = []
    if charge := meter.charge(scope.role.name, choice, ADAPTERS.get().models):
        writes.append(partial(scope.store.charge, charge))
    if reply:
        writes.append(lambda: stored.append(scope.store_reply(key, scope.conversation.add(reply))))
    unsaved.save(scope.store.id, *writes)
    return next(iter(stored), None)
