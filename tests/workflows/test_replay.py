import asyncio
import json
from base64 import b64decode, b64encode

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer
from temporalio.workflow import NondeterminismError

from burnish.worker.payloads import CONVERTER
from burnish.worker.serving import DEFINITIONS, RUNNER
from tests.workflows.record import HISTORIES

RECORDED = sorted(HISTORIES.rglob("*.json"))


def failures(*texts):
    """One for each history, or None. They share a worker, which is slow to make."""

    async def histories():
        for recorded in map(json.loads, texts):
            yield WorkflowHistory.from_json(recorded.pop("id"), recorded)

    async def replay():
        replayer = Replayer(workflows=DEFINITIONS, workflow_runner=RUNNER, data_converter=CONVERTER)
        async with replayer.workflow_replay_iterator(histories()) as results:
            return [result.replay_failure async for result in results]

    return asyncio.run(replay())


def test_every_recorded_history_replays():
    found = zip(RECORDED, failures(*(path.read_text() for path in RECORDED)), strict=True)
    assert {path: failure for path, failure in found if failure} == {}


def test_every_workflow_has_a_history():
    starts = [json.loads(path.read_text())["events"][0]["workflowExecutionStartedEventAttributes"] for path in RECORDED]
    names = {workflow._Definition.must_from_class(one).name for one in DEFINITIONS}
    assert {start["workflowType"]["name"] for start in starts} == names


def test_a_history_of_other_steps_does_not_replay():
    text = (HISTORIES / "refine_plan_waiting.json").read_text()
    found = failures(text.replace('"write_review"', '"another_step"'), (HISTORIES / "refine_plan.json").read_text())
    assert isinstance(found[0], NondeterminismError) and found[1] is None


@pytest.mark.parametrize("name", ["refine_plan", "second/refine_plan", "second/recipe"])
def test_an_answer_that_an_earlier_release_took_in_part_stays_taken(name):
    recorded = json.loads((HISTORIES / f"{name}.json").read_text())
    signals = [
        event[key] for event in recorded["events"] if (key := "workflowExecutionSignaledEventAttributes") in event
    ]
    [payload] = [one for one in signals if one["signalName"] == "answer"][-1]["input"]["payloads"]
    sent = json.loads(b64decode(payload["data"]))
    payload["data"] = b64encode(
        json.dumps(sent | {"answers": sent.get("answers", {}) | {"C99": "x"}}).encode()
    ).decode()
    assert failures(json.dumps(recorded)) == [None]
