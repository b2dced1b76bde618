"""Temporal's Reset: a run goes on from an earlier point, as a new execution."""

import json
import shutil

import pytest

from tests.support.cast import Gate, gaps, notes, plan_review, question, turns, write
from tests.support.rig import wait_for


def reset(rig, run, *where):
    where = where or ("--type", "FirstWorkflowTask")
    rig.temporal("workflow", "reset", "--workflow-id", run, *where, "--reason", "a test", "--reapply-exclude", "All")


@pytest.mark.parametrize("from_the_release", [False, True])
def test_a_run_that_is_reset_while_an_agent_works_goes_on(burnish, from_the_release):
    gate = Gate(notes())
    burnish.cast(notes=turns(write("new.txt", "new"), gate))
    run = burnish.edit("--detach")["run"]
    gate.wait()
    if from_the_release:  # Which stored no input.
        (burnish.home / "runs" / run / "start").unlink()
    reset(burnish, run)
    gate.opened.set()
    assert burnish.json("attach", run)["status"] == "passed"


def test_a_cancelled_run_that_is_reset_wakes_by_itself_delivers_anew_and_keeps_its_first_ending(unpooled, repo):
    gate = Gate(write("work.txt", "whole"))
    unpooled.cast(notes=turns(write("work.txt", "half"), gate, notes()))
    run = unpooled.edit("--detach")["run"]
    gate.wait()
    cancelled, folder = unpooled.json("cancel", run), unpooled.home / "runs" / run
    first_report = cancelled.report
    gate.opened.set()
    wait_for(lambda: not unpooled.own_worker(run))

    reset(unpooled, run)
    wait_for(lambda: json.loads((folder / "outcome.json").read_text())["status"] == "passed")

    passed = unpooled.json("attach", run)
    assert (passed["status"], passed["branch"]) == ("passed", f"burnish/{run}-2")
    assert [repo.show(one["branch"], "work.txt") for one in (cancelled, passed)] == [b"half", b"whole"]
    assert (folder / "endings/1/report.md").read_text() == first_report != passed.report


def test_an_approval_from_before_a_reset_does_not_pass_another_tree(burnish):
    burnish.cast(notes=turns(write("work.txt", "good"), notes()))
    run = burnish.edit("--max-fixes", 1)["run"]
    shutil.rmtree(burnish.home / "runs" / run / "agents/implement/replies")  # So that it writes something else.
    cast = burnish.cast(notes=turns(write("work.txt", "bad"), notes()), spec_verdict=gaps("It is bad."))

    reset(burnish, run)

    assert burnish.json("attach", run)["status"] == "failed" and "+bad" in cast.agents("spec_verdict")[0].prompt


def test_a_plan_that_is_answered_differently_after_a_reset_is_revised_by_the_model_again(burnish):
    cast = burnish.cast(plan_review=plan_review(question("layout")))
    run = burnish.json("refine-plan", "plan.md", "ticket.md")["run"]
    began_to_wait = [
        one for one in burnish.history(run).events if one.HasField("workflow_task_completed_event_attributes")
    ]
    assert burnish("answer", run, "C1=Left").code == 0

    reset(burnish, run, "--event-id", str(began_to_wait[-1].event_id))

    assert burnish.json("attach", run)["status"] == "waiting"
    assert burnish.json("answer", run, "C1=Upside down")["status"] == "passed"
    assert ["Upside down" in request.prompt for request in cast.agents("revision")] == [False, True]
    assert len(cast.of("plan_review")) == 1


def test_a_cleaned_run_that_is_reset_keeps_its_result_and_says_why(burnish, repo):
    run = burnish.edit()["run"]
    assert burnish("clean", run).code == 0
    reset(burnish, run)
    result = burnish.json("attach", run)
    assert result["status"] == "passed" and "burnish clean" in result["ignored"][0]
    assert burnish("apply", run).code == 0 and (repo.path / "new.txt").exists()
