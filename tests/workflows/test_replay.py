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


def replay(text):
    recorded = json.loads(text)
    history = WorkflowHistory.from_json(recorded.pop("id"), recorded)
    replayer = Replayer(workflows=DEFINITIONS, workflow_runner=RUNNER, data_converter=CONVERTER)
    return asyncio.run(replayer.replay_workflow(history))


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: str(path.relative_to(HISTORIES)))
def test_a_recorded_history_replays(path):
    assert replay(path.read_text()).replay_failure is None


def test_every_workflow_has_a_history():
    starts = [json.loads(path.read_text())["events"][0]["workflowExecutionStartedEventAttributes"] for path in RECORDED]
    names = {workflow._Definition.must_from_class(one).name for one in DEFINITIONS}
    assert {start["workflowType"]["name"] for start in starts} == names


def test_a_history_of_other_steps_does_not_replay():
    with pytest.raises(NondeterminismError):
        replay((HISTORIES / "refine_plan_waiting.json").read_text().replace('"write_review"', '"another_step"'))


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
    assert replay(json.dumps(recorded)).replay_failure is None
