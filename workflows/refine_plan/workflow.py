"""refine-plan: review a plan, wait for the user's answers, write plan-v2."""

from pathlib import Path

from temporalio import workflow

from burnish.content.ids import Ref
from burnish.content.text import count
from burnish.core.evidence import Gate, decide
from burnish.core.progress import Conclusion, Next, Outcome, Status
from burnish.core.questions import AnswerSheet, Question
from burnish.core.record import RunContext
from burnish.workflows.refine_plan import files
from burnish.workflows.refine_plan.agents import PLAN_REVIEWER, PLAN_REVISER, PlanFacts, RevisionFacts
from burnish.workflows.refine_plan.files import ReviewedPlan, RevisedPlan, WrittenPlan
from burnish.workflows.refine_plan.models import NamedPlanFinding, PlanRequest, PlanResult, PlanReview
from burnish.workflows.runtime.run import Run

REVIEW, FINDINGS = "plan review", "plan findings"
_MOST_LATE_EDITS = 3


@workflow.defn(name="RefinePlan")
class RefinePlan(Run):
    @workflow.init
    def __init__(self, context: RunContext, request: PlanRequest) -> None:
        super().__init__(context)
        self.sheet = AnswerSheet(questions={}, answers=request.answers, assumed=request.assumed)
        self.request = request
        self.product = request.plan
        self.reviewed = request.plan
        self.review = PlanReview(summary="Not reviewed yet.", findings=request.unsettled, coverage=[])
        self.left_open: list[Question] = []
        self.written_review: Path | None = None
        self.written_plan: WrittenPlan | None = None

    @workflow.run
    async def run(self, context: RunContext, request: PlanRequest) -> Outcome:
        return await self.run_and_save(self.refine)

    async def refine(self) -> Conclusion:
        await self.review_plan("plan-review")
        await self.settle_findings("plan-revision")
        await self.follow_late_edits()
        while await self.has_unread_notes():
            await self.review_plan(f"plan-review-note-{(note := self.notes_sent)}")
            await self.settle_findings(f"plan-revision-note-{note}")
        return self.ready()

    async def settle_findings(self, name: str) -> None:
        if not self.sheet.is_complete:
            self.begin_step("your answers")
            await self.wait_for_answers()
            self.end_step(f"{len(self.sheet.answers)} answered{', and free text' if self.sheet.text else ''}")
        if not self.holds(FINDINGS):
            await self.take_in_edits()
            await self.revise(name)

    async def follow_late_edits(self) -> None:
        for number in range(1, _MOST_LATE_EDITS + 1):
            if not await self.take_in_edits():
                return
            if self.written_plan:
                await self.revise(f"plan-revision-edit-{number}")
            else:
                self.product = self.plan
                await self.review_plan(f"plan-review-edit-{number}")
                await self.settle_findings(f"plan-revision-edit-{number}")
        if await self.take_in_edits():
            self.record_evidence(FINDINGS, "the plan is still being edited", holds=False, subject=self.plan)

    async def take_in_edits(self) -> bool:
        """The user may work on the plan at any time. Whether they have."""
        before = self.request
        self.request = await self.calls.activity(files.read_plan_again, before, "read the plan again")
        return (self.request.plan, self.request.companion) != (before.plan, before.companion)

    @property
    def plan(self) -> Ref:
        return self.written_plan.text if self.written_plan else self.request.plan

    def gates(self) -> list[Gate]:
        return [Gate(name=REVIEW, subject=self.reviewed), Gate(name=FINDINGS, subject=self.plan)]

    def holds(self, *names: str) -> bool:
        return decide([gate for gate in self.gates() if gate.name in names], self.evidence).is_pass

    async def review_plan(self, name: str) -> None:
        self.begin_step("review the plan")
        self.reviewed = self.plan
        facts = PlanFacts(request=self.request.model_copy(update={"plan": self.reviewed}))
        review = await self.agent(PLAN_REVIEWER, name, facts)
        whole = self.review.followed_by(review).with_gaps_as_findings()
        reviewed = ReviewedPlan(request=self.request, review=whole, moment=workflow.now())
        self.written_review = await self.calls.activity(files.write_review, reviewed, "write the plan review")
        self.review, self.sheet.questions = whole, whole.questions()
        checked = f"the plan was checked against {count(len(review.coverage), 'requirement')}"
        self.record_evidence(REVIEW, checked, holds=review.is_whole, subject=self.reviewed)
        if review.findings or not whole.findings:
            self.record_evidence(FINDINGS, holds=not whole.findings, subject=self.plan)
        self.end_step(f"{count(len(whole.findings), 'finding')}, {len(self.sheet.questions)} for you")
        await self.save_state()

    async def revise(self, name: str) -> None:
        self.begin_step("revise the plan")
        findings, first = self.review.by_id(), self.request.draft
        facts = RevisionFacts(request=self.request, findings=findings, sheet=self.sheet, coverage=self.review.coverage)
        revision = await self.agent(PLAN_REVISER, name, facts, draft=first, context={"findings": list(findings)})
        revised = RevisedPlan(
            request=self.request,
            review=self.review,
            moment=workflow.now(),
            sheet=self.sheet,
            revision=revision,
            draft=self.last_states[name].draft or first,
        )
        self.written_plan = await self.calls.activity(files.write_revision, revised, "write plan-v2")
        self.product, self.left_open = self.plan, revision.left_open(self.sheet)
        settled = revision.settles(findings, is_edited=revised.draft != first)
        accounted = f"plan-v2 accounts for {count(len(findings), 'finding')}"
        self.record_evidence(FINDINGS, accounted, holds=settled, subject=self.plan)
        self.end_step(self.written_plan.path.name)
        await self.save_state()

    def ready(self) -> Conclusion:
        plan, summary = self.request.plan_path, "The review found nothing to change: the original plan is ready."
        if self.written_plan:
            still = f" {count(len(self.left_open), 'question')} left open." if self.left_open else ""
            plan = self.written_plan.path
            summary = f"The plan was revised for {count(len(self.review.findings), 'finding')}.{still}"
        verify = self.settings.verify or "YOUR_TEST_COMMAND"
        left_open = [f"{question.id} is open: {question.question}" for question in self.left_open]
        return Conclusion(
            status=Status.PASSED,
            summary=summary,
            yours=[*left_open, *self.asking.assumption_lines],
            next=Next.REVIEWED_EDIT.of("--plan", plan, "--ticket", self.request.ticket_source, "--verify", verify),
        )

    def details(self) -> PlanResult:
        return PlanResult(
            **dict(self.asking),
            plan=self.request.plan_path,
            review=self.written_review,
            revised=self.written_plan.path if self.written_plan else None,
            revised_companion=self.written_plan.companion if self.written_plan else None,
            plan_findings=[NamedPlanFinding(id=name, **dict(one)) for name, one in self.review.by_id().items()],
            answered_in_words=[one.id for one in self.sheet.unanswered if one not in self.left_open],
            findings_settled=self.holds(FINDINGS),
        )
