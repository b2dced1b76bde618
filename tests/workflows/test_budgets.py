import threading
import time
import uuid
from datetime import date

import pytest

from tests.support.cast import findings, notes, turns, write
from tests.support.messages import Reply, call

pytestmark = pytest.mark.usefixtures("unconfined")
READ = call("read_file", path="app.py")


def costs_a_dollar(block):
    return Reply([block], usage={"output_tokens": 100_000})


def test_one_budget_covers_parallel_agents_and_resume_redoes_nothing(burnish, repo):
    repo.branch({"app.py": "changed\n"})
    cast = burnish.cast(findings=turns(*map(costs_a_dollar, (READ, READ, findings()))))

    paused = burnish.json("review-loop", "--no-fix", "--budget", 2)
    assert (paused.code, paused["status"]) == (4, "paused") and "--budget" in paused["next"]
    assert 2 <= len(cast.requests) == paused["usage"]["calls"] <= 1 + 5
    assert burnish.json("resume", paused["run"]).code == 4 and len(cast.requests) == paused["usage"]["calls"]

    done = burnish.json("resume", paused["run"], "--budget", 20)
    assert done.code == 0 and len(cast.requests) == len({request.raw for request in cast.requests}) == 15


def test_tokens_guard_a_model_whose_price_is_unknown_until_one_is_set(burnish):
    burnish.cast(notes=turns(write("new.txt", "new"), Reply([notes()], usage={"output_tokens": 6_000_000})))
    paused = burnish.edit("--model", "unpriced")
    assert paused.code == 4 and "price of unpriced is unknown" in paused.err
    assert paused["usage"]["cost_usd"] is None and "--max-tokens" in paused["next"]
    assert burnish.json("resume", paused["run"], "--max-tokens", 7_000_000).code == 0

    priced = burnish.edit("--model", "unpriced", env={"BURNISH_PRICES": '{"unpriced": {"input": 0, "output": 1}}'})
    assert priced.code == 0 and 6 <= priced["usage"]["cost_usd"] < 6.01


def test_concurrent_calls_are_capped_and_a_shared_prefix_is_written_once(burnish, repo):
    repo.branch({"app.py": f"# {uuid.uuid4()}\n" + "x = 1\n" * 4000})
    now, most, pair = [], [], threading.Barrier(2, timeout=60)

    def review(request):
        now.append(request)
        most.append(len(now))
        if len(most) > 1:  # The first goes alone, to write the prefix.
            pair.wait()
            time.sleep(0.3)
        now.remove(request)
        return findings()

    burnish.cast(findings=review)
    usage = burnish.json("review-loop", "--no-fix", env={"BURNISH_MAX_CONCURRENT_CALLS": "2"})["usage"]
    assert max(most) == 2
    assert usage["cache_read_tokens"] > 0.75 * usage["input_tokens"]


def test_a_daily_budget_holds_across_runs_and_spend_adds_them_up(burnish, repo):
    burnish.cast(notes=turns(costs_a_dollar(write("a", "a")), notes()))
    first, second = burnish.edit(env={"BURNISH_DAILY_BUDGET": "1.5"}), burnish.edit("--budget", 0.5)
    second = burnish.json("resume", second["run"], "--budget", 9, env={"BURNISH_DAILY_BUDGET": "1.5"})
    assert (first.code, second.code) == (0, 4) and "daily_budget is $1.50" in second["summary"]
    second = burnish.json("resume", second["run"], env={"BURNISH_DAILY_BUDGET": "5"})
    assert burnish.edit(env={"BURNISH_DAILY_BUDGET": "1.5"})["usage"]["calls"] == 0
    spend = burnish.json("spend", "--since", "7d")
    assert second.code == 0 and spend["cost_usd"] == pytest.approx(
        sum(one["usage"]["cost_usd"] for one in (first, second))
    )
    groups = [[*spend[f"by_{by}"]] for by in ("day", "repository", "workflow", "model")]
    assert groups == [[str(date.today())], [str(repo.path)], ["ReviewedEdit"], ["claude-sonnet-5-5"]]
    assert "█" in burnish("spend").out and burnish.json("spend", "--since", "2999-01-01")["cost_usd"] == 0
    assert burnish("spend", "--since", "soon").is_refusal("7d")
