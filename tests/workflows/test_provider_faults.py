import pytest

from tests.support.cast import attempts, gaps, notes, text, turns, write
from tests.support.messages import HttpError, Reply, call
from tests.support.rig import wait_for

pytestmark = pytest.mark.usefixtures("unconfined")
READ = call("read_file", path="app.py")
TOO_LONG = HttpError(400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum")


def test_transient_faults_cost_only_waiting(burnish, repo):
    half = [write("half.txt", "never finished")]
    faults = [HttpError(429, "rate_limit_error", headers={"retry-after-ms": "50"}), HttpError(529, "overloaded_error")]
    faults += [Reply(half, breaks=how) for how in ("empty", "ends_early", "drops", "overloaded")]
    cast = burnish.cast(notes=turns(attempts(*faults, write("new.txt", "new")), notes()))
    result = burnish.edit("--green-start")  # Or the start's verify could come in between two of the attempts.
    assert result.code == 0 and "half.txt" not in repo.files(result["branch"])
    assert len({request.raw for request in cast.requests[:7]}) == 1


def test_a_reply_that_cannot_be_parsed_or_encoded_goes_back_to_the_model(burnish):
    odd = [text("half a pair: \ud83d"), call("read_file", path="app.py", offset=10**30), write("a/" * 1200 + "b", "x")]
    cast = burnish.cast(notes=attempts(write("bad.txt", "a\ud83d b"), odd, write("new.txt", "new"), notes()))
    assert burnish.edit().code == 0
    assert "not valid JSON" in " ".join(cast.requests[1].results)
    assert "offset" in cast.requests[2].results[0] and "too long" in cast.requests[2].results[1]


def test_replies_that_keep_breaking_off_are_charged_until_the_budget_stops_them(burnish):
    cast = burnish.cast(notes=Reply([write("big.txt", "x" * 120_000)], breaks="drops"))
    assert burnish.edit("--budget", 0.5)["status"] == "paused" and len(cast.requests) == 2


def test_status_says_why_and_until_when_a_run_waits_out_an_outage(burnish):
    cast = burnish.cast(notes=HttpError(529, "overloaded_error", "Overloaded", {"retry-after": "7200"}))
    run = burnish.edit("--detach")["run"]
    [delay] = wait_for(lambda: burnish.json("status", run)["delays"])
    assert "529 overloaded_error" in delay and "(attempt 2) at " in delay
    assert burnish.json("cancel", run)["status"] == "cancelled" and len(cast.requests) == 1


def test_unusable_replies_are_explained_and_a_cut_off_write_is_never_run(burnish, repo):
    cut = Reply([write("cut.txt", "x" * 200)], "max_tokens")
    cast = burnish.cast(
        notes=turns(cut, Reply([text("Shall I?")], "end_turn"), Reply([], "end_turn"), write("new.txt", "new"), notes())
    )
    result = burnish.edit()
    assert result.code == 0 and "cut.txt" not in repo.files(result["branch"])
    assert "output limit" in cast.requests[1].results[0] and "submit_notes" in cast.requests[2].results[0]


@pytest.mark.parametrize(
    ("reply", "words", "calls"),
    [
        (Reply([text("Looks good to me!")], "end_turn"), "no usable tool call", 4),
        (Reply([gaps()], "refusal"), "refused", 1),
        (TOO_LONG, "context window", 1),
        (HttpError(404, "not_found_error", "model: no-such"), "model: no-such", 1),
    ],
)
def test_a_reviewer_that_gives_no_verdict_is_never_an_approval(burnish, reply, words, calls):
    cast = burnish.cast(spec_verdict=reply)
    result = burnish.edit()
    assert (result.code, len(cast.of("spec_verdict"))) == (3, calls) and words in result["summary"]


@pytest.mark.parametrize("full", [Reply([READ], usage={"input_tokens": 900_000}), TOO_LONG])
def test_an_implementer_hands_over_near_the_end_of_its_window(burnish, repo, full):
    def implement(request):
        if "taking this work over" in request.prompt:
            return turns(write("second.txt", "2"), notes())
        return turns([text("MY REMARK"), write("first.txt", "1")], full)

    cast = burnish.cast(notes=implement)
    result = burnish.edit()
    assert result.code == 0 and {"first.txt", "second.txt"} <= set(repo.files(result["branch"]))
    assert all(words in cast.agents("notes")[1].prompt for words in ("THE TASK", "first.txt", "MY REMARK"))
    assert "MY REMARK\n\n--- assistant calls write_file" in burnish("transcript", result["run"], "implement").out


def test_a_run_that_is_cancelled_in_an_outage_delivers_the_edits_before_it(burnish, repo):
    outage = HttpError(529, "overloaded_error", headers={"retry-after": "7200"})
    burnish.cast(notes=turns(write("new.txt", "new"), outage))
    run = burnish.edit("--detach")["run"]
    wait_for(lambda: burnish.json("status", run)["delays"])
    assert "new.txt" in repo.files(burnish.json("cancel", run)["branch"])
