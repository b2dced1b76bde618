"""One turn of an agent: a model call that is paid for once, and the reading that its reply asks for."""

import asyncio
import json
from datetime import timedelta

from anthropic import types
from pydantic import BaseModel
from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.agent.conversation import Block, Message, request_parts, text_block, tool_calls
from activities.agent.opening import hand_over
from activities.agent.scope import AgentScope
from activities.agent.tools.dispatch import carry_on, tool_result
from activities.durable import durable
from adapters.models import pricing
from adapters.models.client import ask
from adapters.models.faults import ModelFault, NeedsUser, Transient, Unparsable, WindowFull
from adapters.models.warming import turn_to_warm
from adapters.storage.home import workspaces_folder
from adapters.storage.runs import SPEND, RunStore
from domain.agent.job import AgentState, Move
from domain.content.text import count, one_line, storable
from domain.run import Ref
from domain.run.spend import Charge, Limits, Pause, limit_reached

_WARN_WITH_TURNS_LEFT = 3
_HAND_OVER_AT = 0.8
_CHARACTERS_PER_TOKEN = 3


class Turn(BaseModel):
    state: AgentState
    limits: Limits


@durable("call_model")
async def call_model(turn: Turn) -> Move:
    scope, state = AgentScope.current(), turn.state
    try:
        reply = scope.stored_reply(state) or await _get_reply(scope, state, turn.limits)
    except NeedsUser as fault:
        return Move(state=state, pause=Pause(reason=str(fault)))
    except WindowFull:
        return await asyncio.to_thread(_out_of_room, scope, state.but(turn=state.turn + 1))
    except Unparsable:
        advice = text_block("Your last reply had a tool call whose input was not valid JSON, so none of it was run.")
        head = scope.conversation.tell(state.head, advice)
        return Move(state=state.but(head=head, turn=state.turn + 1, strikes=state.strikes + 1))
    except Transient as fault:
        wait = fault.wait(activity.info().attempt, scope.store.record.settings.max_retry_wait)
        raise ApplicationError(str(fault), type="ModelUnavailable", next_retry_delay=timedelta(seconds=wait)) from None
    except ModelFault as fault:
        return Move(state=state, failure=str(fault))
    if isinstance(reply, Pause):
        return Move(state=state, pause=reply)
    return await asyncio.to_thread(_act_on, scope, state.but(head=reply, turn=state.turn + 1))


async def _get_reply(scope: AgentScope, state: AgentState, limits: Limits) -> Ref | Pause:
    store, settings = scope.store, scope.store.record.settings
    choice = settings.for_role(scope.role.name)
    head, messages = await asyncio.to_thread(
        _prepare, scope, state, pricing.context_window(str(choice.model), settings)
    )

    def charge(usage: types.Usage) -> None:
        spent = _charge_for(usage, scope.role.name)
        store.charge(spent.model_copy(update={"cost_usd": pricing.cost_of(spent, str(choice.model), settings)}))

    shared = json.dumps([choice.model, messages[0], messages[1]["content"][0]]) if state.turn == 0 else ""
    async with turn_to_warm(workspaces_folder(store.id) / "warming", shared) as begun:
        if pause := _reason_to_pause(store, limits):
            return pause
        reply = await ask(request_parts(messages), choice, settings.max_output_tokens, begun, charge)
    message = Message(
        parent=head,
        role="assistant",
        content=_sendable(reply),
        stop_reason=str(reply.stop_reason),
        tokens=_charge_for(reply.usage, scope.role.name).prompt_tokens + reply.usage.output_tokens,
    )
    # A reply that has been paid for is stored even if the activity is cancelled meanwhile.
    return await asyncio.shield(asyncio.to_thread(lambda: scope.store_reply(state, scope.conversation.add(message))))


def _reason_to_pause(store: RunStore, limits_at_start: Limits) -> Pause | None:
    charges, unreadable = store.spending()
    if unreadable:
        line = one_line(unreadable[0].decode(errors="replace"), 60)
        return Pause(reason=f"What was spent is not known: mend or delete the line {line} in {store.address(SPEND)}.")
    return limit_reached(charges, store.limits() or limits_at_start)


def _prepare(scope: AgentScope, state: AgentState, window: int) -> tuple[Ref, list[Message]]:
    head, messages = state.head, scope.conversation.messages(state.head)
    fullness = _tokens_in_use(messages) / window
    if scope.role.writes and fullness >= _HAND_OVER_AT:
        head = hand_over(scope, state)
    elif fullness >= 1:
        raise WindowFull("the conversation has filled the window")
    turns_left = scope.job.max_turns - state.turn
    if turns_left <= _WARN_WITH_TURNS_LEFT:
        warning = (
            f"You have {count(turns_left, 'turn')} left, this one included. "
            f"Call {scope.role.submission.tool} before they run out, and claim only what you have done."
        )
        head = scope.conversation.tell(head, text_block(warning))
    return head, messages if head == state.head else scope.conversation.messages(head)


def _tokens_in_use(messages: list[Message]) -> int:
    """The service's count at the last reply, and an estimate for what has been added since."""
    added = 0
    for message in reversed(messages):
        if "tokens" in message:
            return message["tokens"] + added // _CHARACTERS_PER_TOKEN
        added += len(str(message["content"]))
    return 0


def _charge_for(usage: types.Usage, role: str) -> Charge:
    return Charge(
        role=role,
        input_tokens=usage.input_tokens or 0,
        cache_write_tokens=usage.cache_creation_input_tokens or 0,
        cache_read_tokens=usage.cache_read_input_tokens or 0,
        output_tokens=usage.output_tokens or 0,
    )


def _sendable(reply: types.Message) -> list[Block]:
    """The reply unchanged, less what the service would refuse to take back: blank text, and thinking cut short."""
    blocks: list[Block] = [
        {key: value for key, value in one.to_dict().items() if value is not None} for one in reply.content
    ]
    blocks = [block | {"text": storable(block["text"])} if "text" in block else block for block in blocks]
    blocks = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    if (
        reply.stop_reason != "tool_use"
        and blocks
        and blocks[-1]["type"] == "thinking"
        and not blocks[-1].get("signature")
    ):
        blocks.pop()
    says_something = any(block["type"] in ("text", "tool_use") for block in blocks)
    return blocks if says_something else [*blocks, text_block("(no reply)")]


def _act_on(scope: AgentScope, state: AgentState) -> Move:
    reply = scope.conversation.message(state.head)
    stop_reason, calls = reply["stop_reason"], tool_calls(reply)
    if stop_reason == "tool_use" and calls:
        return carry_on(scope, state, state.head, 0)
    scope.show(state, f"stopped: {stop_reason}")
    if stop_reason == "refusal":
        return Move(state=state, failure="the model refused")
    if stop_reason == "model_context_window_exceeded":
        return _out_of_room(scope, state)
    if stop_reason == "max_tokens":
        why = "Your reply was cut off at the output limit, so none of its tool calls was run. Work in smaller pieces."
    else:
        why = f"No tool call was run. Go on with a tool, or finish by calling {scope.role.submission.tool}."
    blocks = [tool_result(call, why, is_error=True) for call in calls] or [text_block(why)]
    return Move(state=state.but(head=scope.conversation.tell(state.head, *blocks), strikes=state.strikes + 1))


def _out_of_room(scope: AgentScope, state: AgentState) -> Move:
    """A reviewer cannot hand over: a verdict on what it no longer sees would be worth nothing."""
    if not scope.role.writes:
        return Move(state=state, failure="it filled the model's context window")
    return Move(state=state.but(head=hand_over(scope, state), strikes=state.strikes + 1))
