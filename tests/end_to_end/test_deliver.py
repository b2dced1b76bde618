import json

from burnish.cli.demo.messages import Reply, call
from tests.support.cast import (
    Gate,
    attempts,
    finding,
    findings,
    fixes,
    gaps,
    notes,
    plan_review,
    question,
    turns,
    write,
)
from tests.support.rig import wait_for

DELIVER = ("deliver", "plan.md", "ticket.md", "--lenses", "correctness")


def test_three_stages_share_one_budget_one_branch_and_one_report(burnish, repo, tmp_path):
    cast = burnish.cast(
        plan_review=plan_review(question("layout")),
        notes=turns(Reply([write("new.txt", "new\n")], usage={"output_tokens": 100_000}), notes()),
        findings=attempts(findings(finding("bug")), findings()),
    )
    told = tmp_path / "told.jsonl"

    waiting = burnish.json(*DELIVER, "--verify", "cat new.txt", "--budget", 1, env={"BURNISH_NOTIFY": f"cat >> {told}"})
    run = waiting["run"]
    assert (waiting.code, waiting["questions"][0]["id"]) == (4, "C1")
    assert burnish.json("answer", run, "C1=1")["status"] == "paused"
    burnish.temporal("workflow", "signal", "--workflow-id", run, "--name", "answer", "--input", "{}")
    assert burnish.json("attach", run)["status"] == "paused"
    done = burnish.json("resume", run, "--budget", 5)

    assert done.code == 0 and [stage["status"] for stage in done["stages"]] == ["passed"] * 3
    assert "Greet warmly." in cast.of("notes")[0].prompt and "+new" in cast.of("findings")[0].prompt
    assert repo.git("branch", "--list", "burnish/*").split() == [done["branch"]]
    assert repo.subjects(f"main..{done['branch']}") == ["Greeting", "Fix: bug"]
    assert done["final_verify"]["tree"] == done["tree"] == repo.git("rev-parse", f"{done['branch']}^{{tree}}")
    assert done["usage"]["calls"] == len(cast.requests)
    assert all(
        heading in done.report for heading in ("## Plan", "## Version 1", "## Ledger", "Verify on the final tree")
    )
    assert {f"{run}/refine-plan", f"{run}/reviewed-edit/implement", f"{run}/review-loop"} <= set(
        burnish.workflow_ids(run)
    )
    assert [one["run"] for one in burnish.json("list").json] == [run]
    notices = [json.loads(line) for line in told.read_text().splitlines()]
    assert [(one["run"], one["status"]) for one in notices] == [(run, "waiting"), (run, "paused"), (run, "passed")]
    assert notices[-1]["report"] == done["report"]


def test_a_malformed_resume_does_not_wake_a_paused_stage(burnish, repo):
    burnish.cast(plan_review=turns(Reply([call("read_file", path="plan.md")], usage={"output_tokens": 100_000})))
    run = burnish.json(*DELIVER, "--verify", "true", "--budget", 1)["run"]
    burnish.temporal("workflow", "signal", "--workflow-id", run, "--name", "resume", "--input", '{"budget": "more"}')
    status = burnish.json("attach", run)
    assert status["status"] == "paused" and "malformed resume" in status["ignored"][0]
    events = burnish.history(f"{run}/refine-plan").events
    assert not any(event.HasField("workflow_execution_signaled_event_attributes") for event in events)


def test_the_loops_fixer_is_named_for_altering_a_test_that_the_implementer_added(burnish, repo):
    burnish.cast(
        notes=turns(write("test_app.py", "assert True\n"), notes()),
        findings=attempts(findings(finding("bug")), findings()),
        fixes=turns(write("test_app.py", "\n"), fixes),
    )
    result = burnish.json(*DELIVER, "--verify", "true")
    assert any("changed or removed tests" in line and "test_app.py" in line for line in result["evidence"])


def test_it_stops_at_the_first_stage_that_does_not_pass(burnish, repo):
    cast = burnish.cast(spec_verdict=gaps("THE GAP"))
    result = burnish.json(*DELIVER, "--verify", "true")
    assert result.code == 1 and result["summary"].startswith("Stopped at reviewed-edit") and not cast.of("findings")
    assert "new.txt" in repo.files(result["branch"])


def test_cancel_reaches_the_stage_and_keeps_its_work(burnish, repo):
    gate = Gate(notes())
    burnish.cast(notes=turns(write("kept.txt", "kept"), gate))
    run = burnish.json(*DELIVER, "--verify", "true", "--detach")["run"]
    gate.wait()
    [agent] = wait_for(lambda: burnish.json("status", run)["agents"])
    result = burnish.json("cancel", run)
    gate.opened.set()
    assert agent["name"] == "reviewed-edit/implement"
    assert result["status"] == "cancelled" and "kept.txt" in repo.files(result["branch"])
