"""deliver: refine-plan, reviewed-edit and review-loop as stages of one run, and a last look at the final tree."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from temporalio import workflow

from burnish.activities.checks import ChangeGoal
from burnish.content.ids import Ref
from burnish.content.text import one_line
from burnish.core.commands import CommandResult
from burnish.core.evidence import VERIFY, Gate, decide, verification
from burnish.core.progress import Conclusion, Next, Outcome, Status
from burnish.core.record import RunContext
from burnish.workflows.deliver.models import DeliverRequest, DeliverResult, Stage
from burnish.workflows.refine_plan.workflow import RefinePlan
from burnish.workflows.review_loop.workflow import ReviewLoop
from burnish.workflows.reviewed_edit.models import EditResult, Version
from burnish.workflows.reviewed_edit.workflow import SPEC, ReviewedEdit, Reviews, spec_gate
from burnish.workflows.runtime.verifying import CodeRun

PLAN, EDIT, LOOP = "refine-plan", "reviewed-edit", "review-loop"


@workflow.defn(name="Deliver")
class Deliver(CodeRun):
    @workflow.init
    def __init__(self, context: RunContext, request: DeliverRequest) -> None:
        super().__init__(context)
        self.request, self.edit = request, request.edit
        self.refined_plan: Ref | None = None
        self.final_verify: CommandResult | None = None

    @workflow.run
    async def run(self, context: RunContext, request: DeliverRequest) -> Outcome:
        return await self.run_and_save(self.deliver)

    async def deliver(self) -> Conclusion:
        await self.verify_the_start(self.edit.verify)
        if not (await self.refine_plan() and await self.reviewed_edit() and await self.review_loop()):
            return self.stopped()
        verify = self.final_verify = await self.verify("verify the final tree", self.edit.verify, self.tree)
        self.evidence.append(verification(verify))
        gaps = await self.gaps_after_the_loop() if verify.passed else []
        return self.conclude(verify, gaps)

    async def refine_plan(self) -> bool:
        if self.request.is_planned:
            return True
        if passed := await self.passes(RefinePlan.run, PLAN, self.request.plan):
            self.refined_plan = self.stages.outcomes[PLAN].product
            self.edit = self.edit.model_copy(update={"task": self.refined_plan})
            await self.save_state()
        return passed

    async def reviewed_edit(self) -> bool:
        await self.wait_for_the_start()
        if passed := await self.passes(ReviewedEdit.run, EDIT, self.edit):
            self.record_evidence(SPEC, f"{SPEC}: compliant", holds=True)
            await self.save_state()
        return passed

    async def review_loop(self) -> bool:
        review = self.request.review.model_copy(update={"intent": self.edit.criteria, "must_be_green": True})
        return await self.passes(ReviewLoop.run, LOOP, review)

    @property
    def goal(self) -> ChangeGoal:
        return ChangeGoal(base=self.first_tree, task=self.edit.task, criteria=self.edit.criteria)

    def gates(self) -> list[Gate]:
        return [Gate(name=LOOP, subject=self.tree), spec_gate(self), Gate(name=VERIFY, subject=self.tree)]

    async def passes(self, story: Callable[..., Any], name: str, request: BaseModel) -> bool:
        outcome = await self.stage(story, name, request)
        lines = [line for one in outcome.grounds if one.gate.name != VERIFY for line in one.lines]
        self.record_evidence(name, *lines, holds=outcome.status is Status.PASSED)
        return outcome.status is Status.PASSED

    async def gaps_after_the_loop(self) -> list[str]:
        """Its fixes void the edit's approval, and so does a later note."""
        await self.has_unread_notes()
        if decide([spec_gate(self)], self.evidence).is_pass:
            return []
        edited = EditResult.of(self.stages.outcomes[EDIT])
        notes = edited.versions[-1].notes if edited else ""
        reviews = Reviews(self, self.edit, await self.change_since(self.first_tree), notes)
        verdict = await reviews.spec_review("final-spec-review")
        if not verdict.gaps:
            verdict = await reviews.review_for_late_notes("final-spec-review") or verdict
        if verdict.gaps and edited:  # A later run's fixer starts from them.
            edited.versions.append(Version(tree=self.tree, notes=notes, spec=verdict))
            self.stages.outcomes[EDIT].details.update(edited.as_state().details)
        return verdict.gaps

    @property
    def yours(self) -> list[str]:
        return [line for stage in self.stages.outcomes.values() for line in stage.yours]

    def stopped(self) -> Conclusion:
        *_, (name, stage) = self.stages.outcomes.items()
        summary = f"Stopped at {name}. {stage.summary}"
        return Conclusion(status=stage.status, summary=summary, evidence=stage.evidence, yours=self.yours)

    def conclude(self, verify: CommandResult, gaps: list[str]) -> Conclusion:
        if not verify.passed:
            said = f"Every stage passed, but verify did not pass on the final tree ({verify.ending})."
            said += f" {verify.last_words}"
        elif gaps:
            said = f"After the review's fixes the change no longer meets the ticket: {one_line('; '.join(gaps), 400)}"
        else:
            said = "The plan was refined, the edit approved, the review passed, and verify passed on the final code."
        return Conclusion(
            status=Status.PASSED if verify.passed and not gaps else Status.FAILED,
            summary=said,
            evidence=[f"verified tree {verify.tree[:12]}"],
            yours=[*self.yours, *gaps],
            next=Next.APPLY.of(self.id),
        )

    def details(self) -> DeliverResult:
        stages = [Stage(name=name, **dict(outcome)) for name, outcome in self.stages.outcomes.items()]
        return DeliverResult(stages=stages, final_verify=self.final_verify, refined_plan=self.refined_plan)
