"""What every kind of provider must do, each through its real SDK and against a strict server of its format."""

from datetime import timedelta

import pytest

from burnish.core.record import Note
from tests.support.cast import attempts, notes, text, turns, write
from tests.support.messages import HttpError, Reply, call
from tests.support.talk import READ
from tests.support.wires.server import KEY, WIRES

HALF = [write("half.txt", "never finished")]


@pytest.fixture(params=WIRES)
def kind(request):
    return request.param


@pytest.fixture
def agent(talk, kind):
    return lambda part, **more: talk(part, kind, **more)


def test_tools_are_run_and_reasoning_goes_back_unchanged(agent):
    """The server refuses a conversation in which any reasoning was dropped or altered."""
    one = agent(turns([text("Voilà → 日本"), READ], write("new.txt", "é\n"), notes()))
    one.finish()
    assert one.content("new.txt") == "é\n".encode()


def test_parallel_calls_are_answered_in_order(agent):
    one = agent(turns([READ, call("read_file", path="ticket.md")], notes()))
    one.finish()
    assert ["THE TICKET" in result for result in one.requests[1].results] == [False, True]


def test_a_reply_without_a_call_is_sent_back_in_a_form_that_the_service_takes(agent):
    one = agent(turns(Reply([], "end_turn"), Reply([text("Shall I?")], "end_turn"), notes()))
    assert one.finish().submission


def test_the_providers_own_key_is_sent(agent):
    one = agent(notes())
    one.finish()
    assert one.requests[0].key == KEY


def test_no_other_providers_secret_is_sent(agent, monkeypatch):
    for name in (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "OPENAI_API_KEY",
        "OPENAI_ORG_ID",
        "ANTHROPIC_WORKSPACE_ID",
    ):
        monkeypatch.setenv(name, "of-another")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: of-another")
    one = agent(notes())
    one.finish()
    assert "of-another" not in str(one.requests[0].headers)


def test_the_effort_is_sent(agent):
    one = agent(notes(), effort="high")
    one.finish()
    assert b'effort":"high"' in one.requests[0].raw


@pytest.mark.parametrize("how", ["empty", "ends_early", "drops", "overloaded"])
def test_a_stream_that_breaks_is_tried_again(agent, how):
    assert agent(Reply(HALF, breaks=how)).attempt().type == "ModelUnavailable"


def test_a_stream_that_breaks_is_charged_by_estimate(agent):
    one = agent(Reply([write("big.txt", "x" * 8000)], breaks="overloaded"))
    one.attempt()
    assert [(charge.estimated, charge.prompt_tokens > 500) for charge in one.charges] == [(True, True)]


def test_a_silent_reply_is_charged_all_that_it_may_have_written(agent):
    one = agent(Reply(HALF, breaks="pings"), stream_timeout=0.2, max_output_tokens=5000)
    one.attempt()
    assert [charge.output_tokens for charge in one.charges] == [5000]


def test_what_is_told_after_a_tools_result_arrives(agent):
    one = agent(turns(lambda _: one.store.notes.add(Note(text="MIND THE GAP", sent=0)) and READ, notes()))
    assert one.finish().submission and "MIND THE GAP" in str(one.requests[1].results)


def test_a_stream_of_pings_ends_at_the_deadline(agent):
    assert "said nothing for 0.3 s" in agent(Reply(HALF, breaks="pings"), stream_timeout=0.3).attempt().message


def test_a_reply_cut_at_the_output_limit_runs_no_tool(agent):
    one = agent(turns(Reply([write("whole.txt", "x"), *HALF], "max_tokens"), notes()))
    assert one.finish().submission and one.state.tree == one.origin.tree


def test_a_rate_limit_is_waited_out_for_as_long_as_the_service_says(agent):
    failure = agent(HttpError(429, "rate_limit_error", "Slow down", {"retry-after": "42"})).attempt()
    assert failure.next_retry_delay == timedelta(seconds=42)


def test_a_refused_key_pauses_and_is_not_repeated(agent):
    reason = agent(HttpError(401, "authentication_error", f"bad key {KEY}")).finish().pause.reason
    assert "Set a working PAYS_FOR_IT" in reason and KEY not in reason


@pytest.mark.parametrize("in_stream", [False, True])
def test_a_full_window_makes_a_writer_hand_over(agent, kind, in_stream):
    full = HttpError(400, "invalid_request_error", WIRES[kind].too_long)
    one = agent(attempts(READ, Reply(HALF, breaks=full) if in_stream else full, notes()))
    one.finish()
    assert "taking this work over" in one.requests[2].prompt


def test_a_refusal_is_final_and_gives_its_category(agent, kind):
    move = agent(Reply([notes()], "refusal")).finish()
    assert move.is_hopeless and ("content_filter" if kind.startswith("openai") else "cyber") in move.failure


def test_after_a_crash_no_stored_reply_is_asked_for_again(agent):
    one = agent(attempts(READ, write("new.txt", "new"), Reply(HALF, breaks="drops"), notes()))
    one.attempt()
    one.state = one.attempt(2).state
    one.finish()
    assert [request.turn for request in one.requests] == [0, 1, 2, 2]


def test_cached_tokens_are_counted_once_and_priced(agent):
    usage = {"input_tokens": 2000, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 7000}
    one = agent(Reply([notes()], usage=usage))
    one.finish()
    [charge] = one.charges
    assert (charge.input_tokens, charge.cache_read_tokens, charge.cost_usd > 0) == (2000, 7000, True)
