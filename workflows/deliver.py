"""deliver: refine-plan, reviewed-edit and review-loop as stages of one run, and a last verify."""

import asyncio
from contextlib import suppress
from typing import Any

from pydantic import BaseModel
from temporalio import workflow
from temporalio.exceptions import FailureError

from domain.deliver import DeliverRequest
from domain.review.record import NO_CHECKS
from domain.run import Conclusion, Outcome, Progress, RunContext, Status
from domain.run.commands import CommandResult
from domain.run.timing import WORKFLOW_TASK_TIMEOUT
from workflows.runtime.publishing import STAGE_PROGRESS
from workflows.runtime.run import Run


@workflow.defn
class Deliver(Run):
    @workflow.init
    def __init__(self, context: RunContext, request: DeliverRequest) -> None:
        super().__init__(context)
        self.request = request
        self.stages: dict[str, Outcome] = {}
        self.final_verify: CommandResult | None = None
        self.stage: Progress | None = None
        self.mail: list[tuple[str, tuple[Any, ...]]] = []
        self.forwarded = 0

    @workflow.run
    async def run(self, context: RunContext, request: DeliverRequest) -> Outcome:
        return await self.conduct(self.deliver)

    async def deliver(self) -> Conclusion:
        if not await self.passes("RefinePlan", "refine-plan", self.request.plan):
            return self.stopped()
        edit = self.request.edit.model_copy(update={"task": self.stages["refine-plan"].product})
        if not await self.passes("ReviewedEdit", "reviewed-edit", edit):
            return self.stopped()
        if not await self.passes("ReviewLoop", "review-loop", self.request.review):
            return self.stopped()

        verify = self.final_verify = await self.verify("verify the final tree", edit.verify, self.tree)
        reviews = [line for line in self.stages["review-loop"].evidence if line != NO_CHECKS]
        evidence = [*reviews, f"verified tree {verify.tree[:12]}", *verify.evidence()]
        if verify.passed:
            summary = (
                "The plan was refined, the edit approved, the review converged, and verify passed on the final tree."
            )
        else:
            summary = (
                f"Every stage passed, but verify did not pass on the final tree ({verify.ending}). {verify.last_words}"
            )
        return Conclusion(
            status=Status.PASSED if verify.passed else Status.FAILED,
            summary=summary,
            evidence=list(dict.fromkeys(evidence)),
            yours=self.yours(),
            next=f"burnish {'apply' if verify.passed else 'report'} {self.id}",
        )

    async def passes(self, workflow_type: str, name: str, request: BaseModel) -> bool:
        self.calls.stop_if_cancelled()
        context = self.context.model_copy(update={"tree": self.tree, "limits": self.agents.limits})
        self.forwarded = 0
        child = await workflow.start_child_workflow(
            workflow_type,
            args=[context, request],
            id=f"{self.id}/{name}",
            result_type=Outcome,
            static_summary=name,
            task_timeout=WORKFLOW_TASK_TIMEOUT,
        )
        courier = asyncio.create_task(self.forward_signals(child))
        try:
            outcome: Outcome = await self.calls.finish(child, name)
        finally:
            await courier
            self.stage = None
        self.stages[name], self.tree = outcome, outcome.tree
        self.commits += outcome.commits
        self.steps += outcome.steps
        self.ignored += outcome.ignored
        return outcome.status is Status.PASSED

    def stopped(self) -> Conclusion:
        name, stage = list(self.stages.items())[-1]
        summary = f"Stopped at {name}. {stage.summary}"
        return Conclusion(
            status=stage.status, summary=summary, evidence=stage.evidence, yours=self.yours(), next=stage.next
        )

    def yours(self) -> list[str]:
        return [line for stage in self.stages.values() for line in stage.yours]

    # The user talks to this run, and the stage that is running does the work.

    @workflow.signal
    def answer(self, *payloads: Any) -> None:
        self.signals_seen += 1
        self.mail.append(("answer", payloads))

    @workflow.signal
    def resume(self, *payloads: Any) -> None:
        super().resume(*payloads)
        self.mail.append(("resume", (self.agents.limits,)))

    @workflow.signal(name=STAGE_PROGRESS)
    def stage_progress(self, progress: Progress) -> None:
        self.stage = progress

    async def forward_signals(self, child: "workflow.ChildWorkflowHandle[Any, Outcome]") -> None:
        while True:
            await workflow.wait_condition(lambda: bool(self.mail) or child.done())
            if child.done():
                return
            name, payloads = self.mail.pop(0)
            self.forwarded += 1
            with suppress(FailureError):  # The stage has just ended.
                await child.signal(name, args=payloads)

    def progress(self) -> Progress:
        own, stage = super().progress(), self.stage
        if stage is None:
            return own
        # What a stage said before it heard the user's last signal may no longer be true.
        is_current = not self.mail and stage.signals_seen >= self.forwarded and not self.calls.cancelled
        return (stage if is_current else own).model_copy(
            update={
                "steps": own.steps + stage.steps,
                "ignored": own.ignored + stage.ignored,
                "signals_seen": own.signals_seen,
                "details": own.details | stage.details,
            }
        )

    def live_details(self) -> dict[str, Any]:
        stages = [{"name": name, "status": one.status, "summary": one.summary} for name, one in self.stages.items()]
        return {"stages": stages}

    def details(self) -> dict[str, Any]:
        merged = {key: value for stage in self.stages.values() for key, value in stage.details}
        return merged | self.live_details() | {"final_verify": self.final_verify}

    def report_sections(self) -> dict[str, dict[str, Any]]:
        return {"deliver": {}} | {
            name: facts for stage in self.stages.values() for name, facts in stage.sections.items()
        }
