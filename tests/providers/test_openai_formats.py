"""What only OpenAI's formats, and the servers that imitate them, can do."""

import asyncio
from unittest.mock import Mock

import pytest
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from burnish.core.messages import tool_calls
from burnish.core.settings import Settings
from burnish.providers.choice import Endpoint, choose_model
from burnish.providers.openai_chat import ChatWire
from burnish.providers.pricing import context_window
from tests.support.cast import notes, text, turns
from tests.support.messages import Reply
from tests.support.scripted import message_for
from tests.support.talk import READ
from tests.support.wires.server import WIRES

BOTH = pytest.mark.parametrize("kind", ["openai", "openai-chat"])
UNCOUNTED = dict.fromkeys(("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"), 0)
PROSE = " ".join(f"word{number}" for number in range(5000))


@BOTH
def test_a_prompt_that_the_server_has_cut_gives_no_verdict(talk, kind):
    move = talk(Reply([notes()], usage=UNCOUNTED | {"input_tokens": 2048}), kind, prompt=PROSE).finish()
    assert move.submission is None and "has cut the prompt" in move.pause.reason


@BOTH
def test_indentation_that_takes_few_tokens_is_not_taken_for_a_cut(talk, kind):
    assert (
        talk(Reply([notes()], usage=UNCOUNTED | {"input_tokens": 2048}), kind, prompt=" " * 50_000 + ".")
        .finish()
        .submission
    )


@BOTH
def test_a_prompt_over_the_window_is_never_sent(talk, kind):
    agent = talk(notes(), kind, prompt=PROSE, table={"context_window": 4096})
    assert "too long" in agent.finish().failure and not agent.requests


@BOTH
@pytest.mark.parametrize("model", ["home-made", "gpt-oss-20b"])
def test_an_unknown_window_must_be_set(talk, kind, model):
    agent = talk(notes(), kind, model=model)
    assert "set context_window" in agent.finish().pause.reason and not agent.requests


@BOTH
def test_tokens_are_estimated_where_no_count_comes(talk, kind):
    agent = talk(Reply([notes()], usage=UNCOUNTED), kind, prompt=PROSE)
    agent.finish()
    assert [(one.estimated, one.input_tokens > 10_000, one.output_tokens > 0) for one in agent.charges] == [(True,) * 3]


@BOTH
def test_an_unknown_price_is_not_zero(talk, kind):
    agent = talk(notes(), kind, model="home-made", context_window=32_000)
    agent.finish()
    assert [charge.cost_usd for charge in agent.charges] == [None]


def test_a_tool_call_may_end_with_stop(talk):
    assert talk(Reply([notes()], "end_turn"), "openai-chat").finish().submission


@pytest.mark.parametrize(("dropped", "is_used"), [((), True), (("[DONE]",), False)])
def test_a_reply_with_no_finish_reason_is_used_if_the_server_says_that_it_is_done(
    talk, provider_server, dropped, is_used
):
    provider_server.quirk = lambda events: [
        one for one in events if one not in dropped and "'tool_calls'}" not in str(one)
    ]
    agent = talk(notes(), "openai-chat")
    assert (bool(agent.keep_trying().submission), len(agent.requests)) == ((True, 1) if is_used else (False, 4))


@BOTH
@pytest.mark.parametrize(("counted", "is_cut"), [(23_000, True), (35_000, False)])
def test_a_dropped_message_shows_in_the_count(talk, repo, kind, counted, is_cut):
    def counting(tokens, part):
        return Reply([part], usage=UNCOUNTED | {"input_tokens": tokens})

    agent = talk(turns(counting(14_000, READ), counting(30_000, READ), counting(counted, notes())), kind, prompt=PROSE)
    assert (agent.finish().submission is None) == is_cut


def test_claude_behind_a_router_reads_its_conversation_from_the_cache(talk):
    agent = talk(
        turns(READ, notes()), "openai-chat", prompt=PROSE, model="anthropic/claude-sonnet-5", context_window=99_000
    )
    agent.finish()
    assert agent.charges[1].cache_read_tokens == agent.charges[0].prompt_tokens


def test_gpt_5_keeps_a_part_of_its_window_for_output():
    assert context_window(choose_model(Settings(provider="openai", model="gpt-5"), "")) == 272_000


def read_chat(*deltas):
    async def chunks():
        for delta in deltas:
            yield {"choices": [{"delta": delta}]}
        yield {"choices": [{"finish_reason": "stop"}]}

    wire = ChatWire(Endpoint.of(choose_model(Settings(provider="openai-chat"), "")))
    return asyncio.run(wire.read(chunks(), Mock()))


def test_geminis_calls_are_told_apart_and_keep_their_signature():
    signed = {"extra_content": {"google": {"thought_signature": "S"}}}
    calls = [{"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}} for name in "ab"]
    calls[0] |= signed
    assert read_chat(*({"tool_calls": [call]} for call in calls))["native"][0]["tool_calls"] == calls


def test_content_that_comes_as_parts_and_then_as_text_goes_back_as_parts():
    thoughts = ([{"type": "thinking", "thinking": [text(words)]}] for words in ("Let me ", "think."))
    reply = read_chat(*({"content": piece} for piece in (*thoughts, "So ", "it is.")))
    assert reply["content"] == [text("So it is.")]
    assert reply["native"][0]["content"] == [
        {"type": "thinking", "thinking": [text("Let me think.")]},
        text("So it is."),
    ]


def test_a_call_without_an_id_is_given_one():
    [call] = tool_calls(read_chat({"tool_calls": [{"index": 0, "function": {"name": "a", "arguments": {"b": 1}}}]}))
    assert call["id"] and call["input"] == {"b": 1}


def test_openrouters_reasoning_is_put_together_with_its_signature():
    pieces = [{"text": "Let me "}, {"text": "think."}, {"signature": "S"}]
    reply = read_chat(*({"reasoning_details": [{"type": "reasoning.text", "index": 0} | one]} for one in pieces))
    whole = {"type": "reasoning.text", "index": 0, "text": "Let me think.", "signature": "S"}
    assert reply["native"][0]["reasoning_details"] == [whole]


@pytest.mark.parametrize(
    ("kind", "parameters", "event"),
    [
        ("openai", ResponseCreateParamsStreaming, ResponseStreamEvent),
        ("openai-chat", CompletionCreateParamsStreaming, ChatCompletionChunk),
    ],
)
def test_the_scripted_server_keeps_to_the_vendors_own_types(talk, kind, parameters, event):
    agent = talk(turns(READ, notes()), kind)
    agent.finish()
    request, wire = agent.requests[1], WIRES[kind]
    message = message_for(request, Reply([text("So."), READ]), UNCOUNTED | {"input_tokens": 9})
    TypeAdapter(list[event]).validate_python([one for one in wire.events(message, request.sent) if one != "[DONE]"])
    assert wire.required | wire.optional <= set(parameters.__annotations__)
