"""An agent's turns: a reply, then the reading and editing that it asks for.

Those are pure functions of a checkpoint and each reply is stored, so several turns can share one activity: a retry
goes through them again at no cost.
"""

import asyncio
import time

from pydantic import BaseModel
from temporalio import activity

from burnish.activities.agent_scope import AgentScope
from burnish.activities.asking import ask, model_for, save_waiting
from burnish.activities.durable import ADAPTERS, durable
from burnish.activities.opening import hand_over
from burnish.activities.tools.dispatch import carry_on, tool_result
from burnish.content.ids import Ref
from burnish.content.text import one_line
from burnish.core.agent import AgentState, TurnResult
from burnish.core.messages import Message, text_block, tool_calls
from burnish.core.spend import Limits, Pause
from burnish.providers.faults import ModelFault, NeedsUser, Refused, Unparsable, WindowFull

_REPORT_BACK_SECONDS = 5


class Turn(BaseModel):
    state: AgentState
    limits: Limits
    goes_on: bool = False
    """Whether further turns may follow in the same activity."""
    only_stored: bool = False
    """Ask nothing: find how far an activity had come that ended with no result."""


@durable("call_model")
async def call_model(turn: Turn) -> TurnResult:
    scope, state, began = await asyncio.to_thread(_open), turn.state, time.monotonic()
    key, has_asked = state, False
    while True:
        # Nothing stored can follow a new reply: this attempt reports back before another may take over.
        reply = None if has_asked else await asyncio.to_thread(_stored_reply, scope, key, state)
        if reply is None:
            if turn.only_stored or (state != turn.state and await _should_report_back(scope, began)):
                return TurnResult(state=state)
            try:
                answer = await ask(scope, state, turn.limits, store_under=key)
            except ModelFault as fault:
                return await asyncio.to_thread(_after_fault, scope, state, fault)
            if isinstance(answer, Pause):
                return TurnResult(state=state, pause=answer)
            reply, has_asked = answer, True
        result = await asyncio.to_thread(_act_on, scope, state, reply)
        if result.is_final or result.pending or result.state.exhausted(scope.job.max_turns) or not turn.goes_on:
            return result
        # A search may come out otherwise on a retry, so the next reply is found by this one and not by its results.
        state, key = result.state, result.state.but(head=reply)


def _open() -> AgentScope:
    scope = AgentScope.current()
    save_waiting(scope.store.id)
    return scope


def _stored_reply(scope: AgentScope, key: AgentState, state: AgentState) -> Ref | None:
    """After Temporal's Reset, a turn that once began an activity can come in the middle of one."""
    return scope.stored_reply(key) or (scope.stored_reply(state) if state != key else None)


async def _should_report_back(scope: AgentScope, began: float) -> bool:
    """A retry does, so that the next turn counts its own attempts. Temporal's own cancellation can be seconds late."""
    return (
        time.monotonic() - began > _REPORT_BACK_SECONDS
        or activity.info().attempt > 1
        or activity.is_worker_shutdown()
        or await asyncio.to_thread(lambda: scope.store.has_mark("cancelled"))
    )


def _act_on(scope: AgentScope, asked: AgentState, head: Ref) -> TurnResult:
    reply = scope.conversation.message(head)
    state = asked.but(head=head, turn=asked.turn + 1, notes=reply.get("notes", 0))
    for number in range(asked.notes, state.notes):
        scope.store.notes.mark_read(number + 1)
    stop_reason, calls = reply["stop_reason"], tool_calls(reply)
    if stop_reason == "tool_use" and calls:
        return carry_on(scope, state, state.head, 0)
    scope.show(state, f"stopped: {stop_reason}")
    if stop_reason == "refusal":
        return _after_refusal(scope, asked, reply.get("refusal", ""))
    if stop_reason == "model_context_window_exceeded":
        return _out_of_room(scope, state, "the reply ran into its end")
    if stop_reason == "max_tokens":
        why = "Your reply was cut off at the output limit, so none of its tool calls was run. Work in smaller pieces."
    else:
        why = f"No tool call was run. Go on with a tool, or finish by calling {scope.role.submission.tool}."
    blocks = [tool_result(call, why, is_error=True) for call in calls] or [text_block(why)]
    return TurnResult(state=state.but(head=scope.conversation.tell(state.head, *blocks), strikes=state.strikes + 1))


def _after_fault(scope: AgentScope, state: AgentState, fault: ModelFault) -> TurnResult:
    match fault:
        case NeedsUser():
            return TurnResult(state=state, pause=Pause(reason=str(fault)))
        case WindowFull():
            return _out_of_room(scope, state.but(turn=state.turn + 1), str(fault))
        case Refused():
            return _after_refusal(scope, state, str(fault))
        case Unparsable():
            advice = "Your last reply had a tool call whose input was not valid JSON, so none of it was run."
            head = scope.conversation.tell(state.head, text_block(advice))
            return TurnResult(state=state.but(head=head, turn=state.turn + 1, strikes=state.strikes + 1))
    if scope.role.writes and _has_grown_long(scope, state):
        return _out_of_room(scope, state.but(turn=state.turn + 1), str(fault))
    return TurnResult(state=state, failure=str(fault))


def _has_grown_long(scope: AgentScope, state: AgentState) -> bool:
    """Servers have many words for a full window. If a new conversation would be much shorter, it is worth a try."""
    transcript = scope.conversation.transcript(state.head)
    first = next((turn["tokens"] for turn in transcript.turns if "tokens" in turn), None)
    window = ADAPTERS.get().models.context_window(model_for(scope, transcript))
    return first is not None and transcript.tokens_in_use >= min(2 * first, window / 2)


def _after_refusal(scope: AgentScope, asked: AgentState, why: str) -> TurnResult:
    """The fallback model gets the same request, and the rest of the conversation."""
    choice = model_for(scope, scope.conversation.transcript(asked.head))
    refusal = f"{choice.model} refused ({one_line(why, 300) or 'no category given'})"
    if choice.fallback_model is None:
        return TurnResult(state=asked, failure=f"{refusal}; set another model, or fallback_model", is_hopeless=True)
    scope.show(asked, f"asking {choice.fallback_model}, as {refusal}")
    mark = Message(parent=asked.head, role="user", content=[], refusal=refusal, falls_back=True)
    return TurnResult(state=asked.but(head=scope.conversation.add(mark)))


def _out_of_room(scope: AgentScope, state: AgentState, said: str) -> TurnResult:
    """A reviewer cannot hand over: a verdict on what it no longer sees would be worth nothing."""
    if all(message["role"] != "assistant" for message in scope.conversation.backwards(state.head)):
        failure = f"its prompt is too long for the model's context window ({said}); give it less, or a larger model"
        return TurnResult(state=state, failure=failure, is_hopeless=True)
    if not scope.role.writes:
        return TurnResult(state=state, failure="it filled the model's context window")
    return TurnResult(state=state.but(head=hand_over(scope, state), strikes=state.strikes + 1))
