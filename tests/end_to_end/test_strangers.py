"""Whoever can reach Temporal can start a workflow on any queue."""

import asyncio
import json
from functools import partial

from temporalio.client import Client
from temporalio.common import RawValue

from burnish.sandbox.supervisor import REFUSE, filter_call
from tests.support.cast import plan_review, question
from tests.support.rig import wait_for
from tests.workflows.record import ONE_ROUND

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


def test_a_copy_of_a_runs_input_does_nothing_with_another_verify_or_the_same(burnish, tmp_path):
    done = burnish.edit("--sandbox", "off")
    workflow, (context, request) = start_of(burnish, done["run"])
    cast, mark = burnish.cast(), tmp_path / "it-ran"
    changed = request | {"verify": f"touch {mark}"}

    for copy, suffix in ((changed, ""), (changed, "/again"), (changed, "-other"), (request, "")):
        result = execute(burnish, workflow, [context, copy], done["run"] + suffix)

        assert REFUSED in result and not mark.exists() and not cast.requests
        assert burnish.json("status", done["run"]).json == done.json


def test_an_agent_or_a_stage_without_an_admitted_parent_does_nothing(burnish):
    run = burnish.json("deliver", "plan.md", "ticket.md", "--verify", "true", *ONE_ROUND)["run"]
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


def test_where_the_server_admits_everyone_they_read_no_payload_and_no_signal_of_theirs_counts(alone):
    assert alone("up", preexec_fn=partial(filter_call, "seccomp", REFUSE)).code == 0
    alone.cast(plan_review=plan_review(question("PRIVATE one"), question("PRIVATE two")))
    run = alone.json("deliver", "plan.md", "ticket.md", "--verify", "echo PRIVATE", *ONE_ROUND)["run"]
    assert list(alone.json("answer", run, "C1=PRIVATE")["answers"]) == ["C1"]

    signals = (event.workflow_execution_signaled_event_attributes for event in alone.history(run).events)
    *_, stamp = next(one for one in signals if one.signal_name == "answer").input.payloads
    for to in (run, f"{run}/refine-plan"):
        for name, args in [
            ("cancel", []),
            ("cancel", [RawValue(stamp)]),
            ("answer", [{"text": "Theirs"}]),
            ("answer", [{"text": "Theirs"}, f"stamp {to} 1"]),
        ]:
            alone.ask_temporal(to, lambda handle, name=name, args=args: handle.signal(name, args=args))
    wait_for(lambda: alone.json("status", run)["status"] == "waiting", pause=0.5)

    done = alone.json("answer", run, "C2=2")
    assert (done["status"], done["answer_text"], done["ignored"]) == ("passed", "", [])
    events = (event for name in alone.workflow_ids(run) for event in alone.history(name).events)
    assert not [event for event in events if b"PRIVATE" in event.SerializeToString()]
