"""Whoever can reach Temporal can start a workflow on any queue."""

import asyncio
import json

import pytest
from temporalio.client import Client

from tests.support.cast import plan_review, question

REFUSED = "no run that was started with this input"


def start_of(rig, workflow_id):
    start = rig.history(workflow_id).events[0].workflow_execution_started_event_attributes
    return start.workflow_type.name, [json.loads(payload.data) for payload in start.input.payloads]


def execute(rig, workflow, arguments, workflow_id):
    async def run():
        client = await Client.connect(rig.address)
        return await client.execute_workflow(workflow, args=arguments, id=workflow_id, task_queue="pool")

    return json.dumps(asyncio.run(run()))


def as_if_the_release_had_started(rig, run):
    (rig.home / "runs" / run / "start").unlink()


@pytest.mark.parametrize("suffix", ["", "/again", "-other"])
def test_a_runs_input_with_another_verify_does_nothing(burnish, tmp_path, suffix):
    done = burnish.edit("--sandbox", "off")
    workflow, (context, request) = start_of(burnish, done["run"])
    cast, mark = burnish.cast(), tmp_path / "it-ran"

    result = execute(burnish, workflow, [context, request | {"verify": f"touch {mark}"}], done["run"] + suffix)

    assert REFUSED in result and not mark.exists() and not cast.requests
    assert burnish.json("status", done["run"]).json == done.json


def test_so_does_a_copy_of_its_very_input(burnish):
    done = burnish.edit()
    assert REFUSED in execute(burnish, *start_of(burnish, done["run"]), done["run"])
    assert burnish.json("status", done["run"]).json == done.json


def test_an_agent_or_a_stage_without_an_admitted_parent_does_nothing(burnish):
    run = burnish.json("deliver", "plan.md", "ticket.md", "--verify", "true", "--lenses", "tests")["run"]
    _, stage, agent, *_ = burnish.workflow_ids(run)
    cast = burnish.cast()
    for name in (stage, agent):
        assert REFUSED in execute(burnish, *start_of(burnish, name), name)
    assert not cast.requests


def test_of_a_run_with_no_stored_input_only_the_first_execution_is_served(burnish):
    cast = burnish.cast(plan_review=plan_review(question("layout")))
    run = burnish.json("refine-plan", "plan.md", "ticket.md")["run"]
    as_if_the_release_had_started(burnish, run)
    burnish.temporal("workflow", "terminate", "--workflow-id", run)

    assert REFUSED in execute(burnish, *start_of(burnish, run), run)
    assert len(cast.requests) == 1
