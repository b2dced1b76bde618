"""deliver: refine-plan, reviewed-edit and review-loop as stages of one run, and a last verify."""

from typing import Any

from pydantic import BaseModel
from temporalio import workflow

from domain.deliver import DeliverRequest
from domain.review.record import NO_CHECKS
from domain.run import Conclusion, Outcome, RunContext, Status
from domain.run.commands import CommandResult
from workflows.runtime.run import Run


@workflow.defn(name="Deliver")
class Deliver(Run):
    @workflow.init
    def __init__(self, context: RunContext, request: DeliverRequest) -> None:
        super().__init__(context)
        self.request = request
        self.final_verify: CommandResult | None = None

    @workflow.run
    async def run(self, context: RunContext, request: DeliverRequest) -> Outcome:
        return await self.conduct(self.deliver)

    async def deliver(self) -> Conclusion:
        if not await self.passes("RefinePlan", "refine-plan", self.request.plan):
            return self.stopped()
        edit = self.request.edit.model_copy(update={"task": self.stages.outcomes["refine-plan"].product})
        if not await self.passes("ReviewedEdit", "reviewed-edit", edit):
            return self.stopped()
        if not await self.passes("ReviewLoop", "review-loop", self.request.review):
            return self.stopped()

        verify = self.final_verify = await self.verify("verify the final tree", edit.verify, self.tree)
        reviews = [line for line in self.stages.outcomes["review-loop"].evidence if line != NO_CHECKS]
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
        return (await self.stage(workflow_type, name, request)).status is Status.PASSED

    def stopped(self) -> Conclusion:
        name, stage = list(self.stages.outcomes.items())[-1]
        summary = f"Stopped at {name}. {stage.summary}"
        return Conclusion(
            status=stage.status, summary=summary, evidence=stage.evidence, yours=self.yours(), next=stage.next
        )

    def yours(self) -> list[str]:
        return [line for stage in self.stages.outcomes.values() for line in stage.yours]

    def live_details(self) -> dict[str, Any]:
        stages = [
            {"name": name, "status": one.status, "summary": one.summary} for name, one in self.stages.outcomes.items()
        ]
        return {"stages": stages}

    def details(self) -> dict[str, Any]:
        merged = {key: value for stage in self.stages.outcomes.values() for key, value in stage.details}
        return merged | self.live_details() | {"final_verify": self.final_verify}

    def report_sections(self) -> dict[str, dict[str, Any]]:
        return {"deliver": {}} | {
            name: facts for stage in self.stages.outcomes.values() for name, facts in stage.sections.items()
        }
