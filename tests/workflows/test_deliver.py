import pytest

from tests.support.cast import (
    Gate,
    finding,
    fixes,
    gaps,
    notes,
    once,
    turns,
    write,
)
from tests.support.messages import Reply, call
from tests.support.rig import wait_for

pytestmark = pytest.mark.usefixtures("unconfined")
DELIVER = ("deliver", "plan.md", "ticket.md", "--lenses", "correctness")


def test_a_malformed_resume_does_not_wake_a_paused_stage(burnish, repo):
    burnish.cast(plan_review=turns(Reply([call("read_file", path="plan.md")], usage={"output_tokens": 100_000})))
    run = burnish.json(*DELIVER, "--verify", "true", "--budget", 1)["run"]
    burnish.signal(run, "resume", {"budget": "more"})
    status = burnish.json("attach", run)
    assert status["status"] == "paused" and "malformed resume" in status["ignored"][0]
    assert burnish.signals_to(f"{run}/refine-plan") == []


def test_the_loops_fixer_is_named_for_altering_a_test_that_the_implementer_added(burnish, repo):
    burnish.cast(
        notes=turns(write("test_app.py", "assert True\n"), notes()),
        findings=once(finding("bug")),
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
    with gate:
        [agent] = wait_for(lambda: burnish.json("status", run)["agents"])
        result = burnish.json("cancel", run)
    assert agent["name"] == "reviewed-edit/implement"
    assert result["status"] == "cancelled" and "kept.txt" in repo.files(result["branch"])
