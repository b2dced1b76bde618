"""Several turns share an activity, and every promise holds between them."""

import errno
import itertools

import pytest

from burnish.activities.tools.reading import ReadFile
from burnish.store.home import FolderStore
from tests.support.cast import attempts, findings, notes, run, turns, write
from tests.support.messages import HttpError, Reply, call
from tests.support.talk import READ, read_on

OUTAGE = HttpError(529, "overloaded_error")
REFUSAL = Reply([READ], "refusal", thinks=False)


@pytest.fixture(autouse=True)
def _however_slow_this_machine_is(monkeypatch):
    monkeypatch.setattr("burnish.activities.turn._REPORT_BACK_SECONDS", 600)


def test_reading_and_editing_share_an_activity_and_a_command_ends_it(talk):
    move = talk(turns(READ, write("new.txt", "new"), run("true"))).attempt()
    assert (move.state.turn, move.pending.summary) == (3, "run true")


def test_a_workflow_of_the_first_release_gets_one_turn(talk):
    assert talk(READ).attempt(goes_on=False).state.turn == 1


def test_the_limit_on_turns_holds(talk):
    agent = talk(read_on)
    agent.attempt()
    assert len(agent.requests) == agent.scope.job.max_turns


def test_the_budget_is_checked_between_turns(talk):
    agent = talk(Reply([READ], usage={"output_tokens": 10_000}), prices={"m": {"input": 0, "output": 100}}, model="m")
    assert agent.attempt(budget=2.5).pause and len(agent.requests) == 3


def test_a_cancellation_is_seen_between_turns(talk):
    agent = talk(turns(READ, lambda _: agent.store.mark("cancelled") or READ, READ))
    assert agent.attempt().state.turn == 2


def test_the_edits_of_an_activity_that_failed_are_collected_without_a_call(talk):
    agent = talk(turns(write("new.txt", "new"), OUTAGE))
    agent.attempt()
    agent.state = agent.attempt(only_stored=True).state
    assert (agent.content("new.txt"), len(agent.requests)) == (b"new", 2)


def test_a_retry_pays_for_nothing_again_though_a_tool_answers_otherwise(talk, monkeypatch):
    answers = map(str, itertools.count())
    monkeypatch.setattr(ReadFile, "use", lambda *_: next(answers))
    agent = talk(turns(READ, READ, notes()))
    agent.attempt()
    assert agent.attempt(2).submission and len(agent.requests) == 3


def test_turns_that_are_grouped_otherwise_after_a_reset_are_not_paid_for_again(talk):
    agent = talk(turns(READ, READ, notes()))
    start = agent.state
    agent.finish(goes_on=False)
    agent.state = start
    assert agent.attempt().submission and len(agent.requests) == 3


def test_a_reply_that_finds_the_disk_full_is_kept_until_there_is_room(talk, monkeypatch):
    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(_):
        for name in ("put", "put_if_absent"):
            disk.setattr(FolderStore, name, no_room)
        return notes()

    agent = talk(fill_the_disk)
    with monkeypatch.context() as disk:
        failures = [agent.attempt(number) for number in range(1, 8)]
    assert {(one.type, one.non_retryable) for one in failures} == {("DiskFull", False)}
    assert agent.attempt(8).submission and len(agent.requests) == len(agent.charges) == 1


@pytest.mark.parametrize("role", ["implementer", "reviewer"])
def test_a_first_prompt_that_is_too_long_costs_one_call_and_names_the_cause(talk, role):
    agent = talk(HttpError(400, "invalid_request_error", "prompt is too long: 210000 tokens"), role=role)
    move = agent.finish()
    assert (len(agent.requests), move.is_hopeless, "210000 tokens" in move.failure) == (1, True, True)


def test_after_a_refusal_the_fallback_model_does_the_rest(talk):
    agent = talk(attempts(REFUSAL, READ, findings()), role="reviewer", fallback_model="claude-sonnet-5")
    agent.finish()
    assert [one.body["model"] for one in agent.requests] == ["claude-sonnet-5-5", *["claude-sonnet-5"] * 2]


def test_a_fallback_model_that_refuses_too_ends_the_agent(talk):
    agent = talk(REFUSAL, fallback_model="claude-sonnet-5")
    assert "claude-sonnet-5 refused" in agent.finish().failure and len(agent.requests) == 2


BAD_EDIT = call("edit_file", path="app.py", old="no such text", new="x")


@pytest.mark.parametrize(
    ("cycle", "told_after"),
    [([BAD_EDIT], 3), ([READ, BAD_EDIT], 5), ([write("a", "1"), READ, write("a", "2")], 7), ([[READ, BAD_EDIT]], 3)],
)
def test_an_agent_that_goes_in_circles_is_told_and_then_stopped(talk, cycle, told_after):
    agent = talk(lambda request: cycle[request.turn % len(cycle)])
    why = agent.finish().state.exhausted(150)
    told = [request.turn for request in agent.requests if "repeating yourself" in str(request.results)]
    assert "kept repeating" in why and (told[0], len(agent.requests)) == (told_after, told_after + 3)


def test_a_call_that_recurs_among_new_ones_stops_no_one(talk):
    agent = talk(lambda request: notes() if request.turn == 11 else READ if request.turn % 2 else read_on(request))
    assert agent.finish().submission


@pytest.mark.parametrize(("read", "hands_over"), [(20_000, True), (0, False)])
def test_a_refusal_in_unknown_words_is_taken_for_a_full_window_in_a_long_conversation(talk, read, hands_over):
    grown = Reply([READ], usage={"input_tokens": read})
    agent = talk(attempts(READ, grown, HttpError(400, "invalid_request_error", "Zu lang."), notes()))
    assert bool(agent.finish().submission) == hands_over
