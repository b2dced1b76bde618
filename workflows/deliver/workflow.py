"""deliver: refine-plan, reviewed-edit and review-loop as stages of one run, and a last look at the final tree."""

from functools import reduce
from operator import or_
from typing import Any

from pydantic import BaseModel
from temporalio import workflow

from burnish.content.ids import Ref
from burnish.core.commands import CommandResult
from burnish.core.evidence import VERIFY, Gate, decide, verification
from burnish.core.progress import Conclusion, Details, Outcome, Status
from burnish.core.record import RunContext
from burnish.workflows.deliver.models import DeliverDetails, DeliverRequest, DeliverResult, Stage, conclude, stopped_at
from burnish.workflows.reviewed_edit.models import SPEC, EditRequest, EditResult, Version
from burnish.workflows.reviewed_edit.reviews import Approving, spec_gate
from burnish.workflows.runtime.run import Run

PLAN, EDIT, LOOP = "refine-plan", "reviewed-edit", "review-loop"


@workflow.defn(name="Deliver")
class Deliver(Run):
    @workflow.init
    def __init__(self, context: RunContext, request: DeliverRequest) -> None:
        super().__init__(context)
        self.request = request
        self.outcomes = self.stages.outcomes
        self.refined_plan: Ref | None = None
        self.final_verify: CommandResult | None = None
        self.rejected: Version | None = None
        """The final tree, if its spec review found gaps. A later run's fixer starts from those."""

    @workflow.run
    async def run(self, context: RunContext, request: DeliverRequest) -> Outcome:
        return await self.run_and_save(self.deliver)

    async def deliver(self) -> Conclusion:
        edit = self.request.edit
        await self.verify_the_start(edit.verify)
        if not self.request.is_planned:
            if not await self.passes("RefinePlan", PLAN, self.request.plan):
                return stopped_at(self.outcomes)
            self.refined_plan = self.outcomes[PLAN].product
            edit = edit.model_copy(update={"task": self.refined_plan})
            await self.keep_standing()
        await self.start_check.finished(self.calls)
        if not await self.passes("ReviewedEdit", EDIT, edit):
            return stopped_at(self.outcomes)
        self.record_evidence(SPEC, f"{SPEC}: compliant", holds=True)
        await self.keep_standing()
        review = self.request.review.model_copy(update={"intent": edit.criteria, "must_be_green": True})
        if not await self.passes("ReviewLoop", LOOP, review):
            return stopped_at(self.outcomes)

        self.final_verify = await self.verify("verify the final tree", edit.verify, self.tree)
        self.evidence.append(verification(self.final_verify))
        gaps = await self.gaps_after_the_loop(edit) if self.final_verify.passed and self.may_gather_evidence() else []
        return conclude(self.outcomes, self.final_verify, gaps, self.id)

    def gates(self) -> list[Gate]:
        return [Gate(name=LOOP, subject=self.tree), spec_gate(self), Gate(name=VERIFY, subject=self.tree)]

    async def passes(self, workflow_type: str, name: str, request: BaseModel) -> bool:
        outcome = await self.stage(workflow_type, name, request)
        lines = [line for one in outcome.grounds if one.gate.name != VERIFY for line in one.lines]
        self.record_evidence(name, *lines, holds=outcome.status is Status.PASSED)
        return outcome.status is Status.PASSED

    async def gaps_after_the_loop(self, edit: EditRequest) -> list[str]:
        """Its fixes void the edit's approval, and so does a later note."""
        await self.has_unread_notes()
        if decide([spec_gate(self)], self.evidence).is_pass:
            return []
        edited, start = EditResult.within(self.outcomes[EDIT].details), self.first_tree
        notes = edited.versions[-1].notes if edited else ""
        approving = Approving(self, edit, start, await self.change_since(start), notes)
        verdict = await approving.spec_review("final-spec-review")
        if not verdict.gaps:
            verdict = await approving.review_for_late_notes("final-spec-review") or verdict
        self.rejected = Version(tree=self.tree, notes=notes, spec=verdict) if verdict.gaps else None
        return verdict.gaps

    def live_details(self) -> DeliverDetails:
        stages = [Stage(name=name, status=one.status, summary=one.summary) for name, one in self.outcomes.items()]
        return DeliverDetails(stages=stages)

    def details(self) -> Details:
        own = DeliverResult(stages=self.live_details().stages, final_verify=self.final_verify)
        details = reduce(or_, [*(stage.details for stage in self.outcomes.values()), own])
        if self.rejected and (edited := EditResult.within(details)):
            edited.versions.append(self.rejected)
            return details | edited
        return details

    def report_sections(self) -> dict[str, dict[str, Any]]:
        of_stages = {name: facts for one in self.outcomes.values() for name, facts in one.sections.items()}
        return {"deliver": {"refined_plan": self.refined_plan}} | of_stages
