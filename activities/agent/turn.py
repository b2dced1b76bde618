"""One turn of an agent: a model call that is paid for once, and the reading that its reply asks for."""

import asyncio
import json
from datetime import timedelta
from functools import partial

from pydantic import BaseModel
from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.agent import unsaved
from activities.agent.opening import hand_over
from activities.agent.scope import AgentScope
from activities.agent.tools.dispatch import carry_on, tool_result
from activities.durable import durable
from activities.injected import ADAPTERS
from adapters.models.backend import Meter
from adapters.models.faults import ModelFault, NeedsUser, Refused, Transient, Unparsable, Unreachable, WindowFull
from adapters.models.warming import turn_to_warm
from adapters.storage.home import workspaces_folder
from adapters.storage.runs import SPEND, RunStore
from domain.agent.job import AgentState, Move
from domain.agent.messages import Message, text_block, tool_calls
from domain.content.text import count, one_line
from domain.models import ModelChoice, choose_model
from domain.run import Ref
from domain.run.providers import DEFAULT_PROVIDER
from domain.run.spend import Charge, Limits, Pause, limit_reached

_TRIES_TO_REACH = 4
_WARN_WITH_TURNS_LEFT = 3
_HAND_OVER_AT = 0.8
_CHARACTERS_PER_TOKEN = 3


class Turn(BaseModel):
    state: AgentState
    limits: Limits


@durable("call_model")
async def call_model(turn: Turn) -> Move:
    scope, state = AgentScope.current(), turn.state
    unsaved.save_waiting(scope.store.id)
    try:
        reply = scope.stored_reply(state) or await _get_reply(scope, state, turn.limits)
    except NeedsUser as fault:
        return Move(state=state, pause=Pause(reason=str(fault)))
    except WindowFull as fault:
        return await asyncio.to_thread(_out_of_room, scope, state.but(turn=state.turn + 1), str(fault))
    except Refused as fault:
        return _after_refusal(scope, state, str(fault))
    except Unparsable:
        advice = text_block("Your last reply had a tool call whose input was not valid JSON, so none of it was run.")
        head = scope.conversation.tell(state.head, advice)
        return Move(state=state.but(head=head, turn=state.turn + 1, strikes=state.strikes + 1))
    except Transient as fault:
        return _wait_out(scope, state, fault)
    except ModelFault as fault:
        return Move(state=state, failure=str(fault))
    if isinstance(reply, Pause):
        return Move(state=state, pause=reply)
    return await asyncio.to_thread(_act_on, scope, state, reply)


def _choice(scope: AgentScope, messages: list[Message]) -> ModelChoice:
    choice = choose_model(scope.store.record.settings, scope.role.name)
    return choice.fallen_back() if any("falls_back" in message for message in messages) else choice


async def _get_reply(scope: AgentScope, state: AgentState, limits: Limits) -> Ref | Pause:
    store = scope.store
    choice, head, messages = await asyncio.to_thread(_prepare, scope, state)
    shared = [choice.provider_name, choice.model, messages[0], messages[1]["content"][0]]
    folder = workspaces_folder(store.id) / "warming"
    async with turn_to_warm(folder, json.dumps(shared) if state.turn == 0 else "") as begun:
        if pause := _reason_to_pause(store, limits):
            return pause
        meter, reply = Meter(on_begin=begun), None
        try:
            reply = await ADAPTERS.get().models.ask(choice, messages, meter)
            reply["parent"] = head
        finally:
            # What has been paid for is stored even if the activity is cancelled meanwhile.
            await asyncio.shield(asyncio.to_thread(_keep, scope, state, choice, meter, reply))
    stored = scope.stored_reply(state)
    assert stored
    return stored


def _keep(scope: AgentScope, state: AgentState, choice: ModelChoice, meter: Meter, reply: Message | None) -> None:
    writes: list[unsaved.Write] = []
    if tokens := meter.tokens:
        charge = Charge(
            role=scope.role.name,
            provider=choice.provider_name,
            model=choice.model,
            input_tokens=tokens.input,
            cache_write_tokens=tokens.cache_write,
            cache_read_tokens=tokens.cache_read,
            output_tokens=tokens.output,
            cost_usd=ADAPTERS.get().models.cost(choice, tokens),
            estimated=meter.is_estimate,
        )
        writes.append(partial(scope.store.charge, charge))
    if reply:
        writes.append(lambda: scope.store_reply(state, scope.conversation.add(reply)))
    unsaved.save(scope.store.id, *writes)


def _wait_out(scope: AgentScope, state: AgentState, fault: Transient) -> Move:
    attempt, settings = activity.info().attempt, scope.store.record.settings
    if isinstance(fault, Unreachable) and attempt >= _TRIES_TO_REACH:
        provider = _choice(scope, []).provider_name
        if all((charge.provider or DEFAULT_PROVIDER) != provider for charge in scope.store.spending().charges):
            remedy = "Check the URL, that the server is up, and any proxy (HTTPS_PROXY) or certificate (SSL_CERT_FILE)"
            return Move(state=state, pause=Pause(reason=f"No reply has ever come from {fault}. {remedy}."))
    wait = timedelta(seconds=fault.wait(attempt, settings.max_retry_wait))
    raise ApplicationError(str(fault), type="ModelUnavailable", next_retry_delay=wait) from None


def _reason_to_pause(store: RunStore, limits_at_start: Limits) -> Pause | None:
    charges, unreadable = store.spending()
    if unreadable:
        line = one_line(unreadable[0].decode(errors="replace"), 60)
        return Pause(reason=f"What was spent is not known: mend or delete the line {line} in {store.address(SPEND)}.")
    return limit_reached(charges, store.limits() or limits_at_start)


def _prepare(scope: AgentScope, state: AgentState) -> tuple[ModelChoice, Ref, list[Message]]:
    if activity.info().attempt > 1:  # If the last attempt found the disk full, this fails before anything is paid for.
        scope.show(state, "asking the model again")
    head, messages = state.head, scope.conversation.messages(state.head)
    choice = _choice(scope, messages)
    fullness = _tokens_in_use(messages) / ADAPTERS.get().models.context_window(choice)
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
    return choice, head, messages if head == state.head else scope.conversation.messages(head)


def _tokens_in_use(messages: list[Message]) -> int:
    """The service's count at the last reply, and an estimate for what has been added since."""
    added = 0
    for message in reversed(messages):
        if "tokens" in message:
            return message["tokens"] + added // _CHARACTERS_PER_TOKEN
        added += len(str(message["content"]))
    return 0


def _act_on(scope: AgentScope, asked: AgentState, head: Ref) -> Move:
    state, reply = asked.but(head=head, turn=asked.turn + 1), scope.conversation.message(head)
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
    return Move(state=state.but(head=scope.conversation.tell(state.head, *blocks), strikes=state.strikes + 1))


def _after_refusal(scope: AgentScope, asked: AgentState, why: str) -> Move:
    """The fallback model gets the same request, and the rest of the conversation."""
    choice = _choice(scope, scope.conversation.messages(asked.head))
    refusal = f"{choice.model} refused ({one_line(why, 300) or 'no category given'})"
    if choice.fallback_model is None:
        return Move(state=asked, failure=f"{refusal}; set another model, or fallback_model", is_hopeless=True)
    scope.show(asked, f"asking {choice.fallback_model}, as {refusal}")
    mark = Message(parent=asked.head, role="user", content=[], refusal=refusal, falls_back=True)
    return Move(state=asked.but(head=scope.conversation.add(mark)))


def _out_of_room(scope: AgentScope, state: AgentState, said: str) -> Move:
    """A reviewer cannot hand over: a verdict on what it no longer sees would be worth nothing."""
    if all(message["role"] != "assistant" for message in scope.conversation.backwards(state.head)):
        failure = f"its prompt is too long for the model's context window ({said}); give it less, or a larger model"
        return Move(state=state, failure=failure, is_hopeless=True)
    if not scope.role.writes:
        return Move(state=state, failure="it filled the model's context window")
    return Move(state=state.but(head=hand_over(scope, state), strikes=state.strikes + 1))
