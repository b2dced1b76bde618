"""How a run goes on from submissions that the first release let through, which no activity would now."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

import pytest
from temporalio import workflow

from burnish.core.agent import AgentState, TurnResult
from burnish.core.evidence import decide
from burnish.core.record import RunContext
from burnish.core.settings import Settings
from burnish.core.spend import Limits
from burnish.workflows.legacy.first import FirstPlan
from burnish.workflows.refine_plan.files import WrittenPlan, write_review
from burnish.workflows.refine_plan.models import PlanRequest
from burnish.workflows.runtime.saving import count_notes
from tests.support.cast import plan_finding

ROW = {"requirement": "Greets", "step": "1", "status": "Covered"}
GAP = ROW | {"status": "Gap"}
FOUND = plan_finding("a")


def review(findings, *coverage):
    return {"summary": "s", "findings": findings, "coverage": list(coverage)}, None


def revision(*ids, draft="edited"):
    return {"changes": [{"finding": name, "resolution": "r"} for name in ids]}, draft


CLEAN = review([], ROW | {"finding": ""})


def holds_after(stored, monkeypatch, *, has_ended=False):
    """Whether the gates hold once the agents have answered with each of these, in order."""
    refs = dict.fromkeys(["plan", "draft", "ticket", "named_paths", "slug", "ticket_source", "plan_path", "out"], "x")
    context = RunContext(id="r", settings=Settings(), limits=Limits(budget=1), tree="t")
    run, left = FirstPlan(context, PlanRequest(**refs, companion=None, orchestration=False)), list(stored)

    async def work(*_):
        submission, draft = left.pop(0)
        return TurnResult(submission=submission, state=AgentState(head="h", tree="t", draft=draft))

    async def activity(function, *_):
        if function is count_notes:
            return 0
        return Path("review") if function is write_review else WrittenPlan(path="v2", text=f"plan {len(left)}")

    monkeypatch.setattr(workflow, "now", lambda: datetime.now(UTC))
    monkeypatch.setattr(workflow, "patched", lambda _: False)
    run.agents.work, run.calls.activity, run.has_caught_up = work, activity, lambda: not has_ended
    asyncio.run(run.refine())
    assert not left
    return decide(run.gates(), run.evidence).is_pass


@pytest.mark.parametrize(
    ("before", "gathered"),
    [
        ([review([])], [CLEAN]),
        ([review([], ROW)], [review([FOUND], ROW), revision("X1")]),
        ([review([FOUND]), revision("X1")], [CLEAN]),
        ([review([FOUND]), revision("X1")], [review([FOUND], ROW), revision("X1", "X2")]),
        ([review([FOUND], GAP), revision("X1")], [revision("X1", "X2")]),
        ([review([FOUND], ROW), revision("X1", draft="x")], [revision("X1")]),
    ],
)
def test_it_passes_only_with_the_evidence_that_it_lacked(before, gathered, monkeypatch):
    assert not holds_after(before, monkeypatch, has_ended=True)
    assert holds_after(before + gathered, monkeypatch)


@pytest.mark.parametrize("stored", [[CLEAN], [review([FOUND], ROW), revision("X1")]])
def test_a_run_that_lacks_nothing_asks_no_further_agent(stored, monkeypatch):
    assert holds_after(stored, monkeypatch)
