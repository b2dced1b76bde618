import signal
import threading
import time
import uuid

from cli.demo.messages import Reply, call
from tests.support.cast import Gate, findings, notes, plan_review, question, run, turns, write
from tests.support.rig import processes_with, wait_for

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
    lock, now, most = threading.Lock(), [], []

    def review(request):
        with lock:
            now.append(request)
            most.append(len(now))
        time.sleep(0.5)
        now.remove(request)
        return findings()

    burnish.cast(findings=review)
    usage = burnish.json("review-loop", "--no-fix", env={"BURNISH_MAX_CONCURRENT_CALLS": "2"})["usage"]
    assert max(most) == 2
    assert usage["cache_read_tokens"] > 0.75 * usage["input_tokens"]


def test_cancel_ends_a_command_and_delivers_the_work_so_far(burnish, repo):
    marker = uuid.uuid4().hex
    cast = burnish.cast(
        notes=turns(write("kept.txt", "kept"), run(f"trap '' TERM; (exec -a {marker}-child sleep 300) & wait"))
    )
    started = burnish.edit("--detach")["run"]
    wait_for(lambda: any(one.info["cmdline"][0].startswith(marker) for one in processes_with(marker)))
    assert "+kept" in burnish("diff").out

    result = burnish.json("cancel", started)

    assert (result.code, result["status"]) == (0, "cancelled") and not processes_with(marker)
    assert repo.show(result["branch"], "kept.txt") == b"kept" and len(cast.requests) == 2
    assert burnish("attach", started).code == 5


def test_ctrl_c_detaches_and_temporals_own_cancel_and_terminate_lose_no_work(burnish, repo):
    for verb, agent, status in (
        ("cancel", "", "cancelled"),
        ("terminate", "", "incomplete"),
        ("terminate", "/implement", "incomplete"),
    ):
        gate = Gate(notes())
        burnish.cast(notes=turns(write("kept.txt", verb), gate))
        following = burnish.spawn("reviewed-edit", "t", "--criteria", "c", "--verify", "true", "--json")
        gate.wait()
        while "implement" not in following.stderr.readline():
            pass
        following.send_signal(signal.SIGINT)
        detached = burnish.finish(following)
        assert (detached.code, detached["status"]) == (130, "running")

        burnish.temporal("workflow", verb, "--workflow-id", detached["run"] + agent)
        result = burnish.json("attach", detached["run"])
        gate.opened.set()
        assert result["status"] == status and repo.show(result["branch"], "kept.txt") == verb.encode()


def test_a_waiting_run_and_a_paused_run_can_be_cancelled(burnish, repo):
    burnish.cast(plan_review=plan_review(question("layout")), notes=costs_a_dollar(write("kept.txt", "kept")))
    waiting = burnish.json("refine-plan", "plan.md", "ticket.md")
    assert burnish.json("cancel", waiting["run"])["status"] == "cancelled"

    paused = burnish.edit("--budget", 1, "--task-queue", "")
    cancelled = burnish.json("cancel", paused["run"], env={"ANTHROPIC_API_KEY": None})
    assert (paused["status"], cancelled["status"]) == ("paused", "cancelled")
    assert "kept.txt" in repo.files(cancelled["branch"])
