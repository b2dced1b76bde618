"""refine-plan: review a plan, wait for the user's answers, write plan-v2."""

from pathlib import Path
from typing import Any

from temporalio import workflow

from activities.artifacts import ReviewedPlan, RevisedPlan, WrittenPlan, write_review, write_revision
from domain.content.text import count
from domain.plan.answers import AnswerSheet
from domain.plan.details import NamedPlanFinding, PlanDetails, PlanResult
from domain.plan.facts import PlanFacts, RevisionFacts
from domain.plan.request import PlanRequest
from domain.plan.submissions import PlanFinding, PlanReview
from domain.roles import PLAN_REVIEWER, PLAN_REVISER
from domain.run import Conclusion, Outcome, RunContext, Status
from domain.run.next_steps import Next
from workflows.runtime.run import Run


@workflow.defn(name="RefinePlan")
class RefinePlan(Run):
    @workflow.init
    def __init__(self, context: RunContext, request: PlanRequest) -> None:
        super().__init__(context)
        self.request = request
        self.product = request.plan
        self.findings: dict[str, PlanFinding] = {}
        self.sheet = AnswerSheet(questions={})
        self.is_asking = False
        self.written_review: Path | None = None
        self.written_plan: WrittenPlan | None = None

    @workflow.run
    async def run(self, context: RunContext, request: PlanRequest) -> Outcome:
        return await self.conduct(self.refine)

    async def refine(self) -> Conclusion:
        review = await self.review()
        if not review.findings:
            return self.ready("The review found nothing to change: the original plan is ready.")
        if self.sheet.questions:
            await self.ask()
        left_open = await self.revise(review)
        still = f" {count(len(left_open), 'question')} left open." if left_open else ""
        return self.ready(f"The plan was revised for {count(len(review.findings), 'finding')}.{still}", *left_open)

    async def review(self) -> PlanReview:
        self.begin_step("review the plan")
        review = await self.agent(PLAN_REVIEWER, "plan-review", PlanFacts(request=self.request))
        reviewed = ReviewedPlan(request=self.request, review=review, moment=workflow.now())
        self.written_review = await self.calls.activity(write_review, reviewed, "write the plan review")
        self.findings, self.sheet = review.by_id(), AnswerSheet.for_review(review)
        self.end_step(f"{count(len(self.findings), 'finding')}, {len(self.sheet.questions)} for you")
        return review

    async def ask(self) -> None:
        self.begin_step("your answers")
        self.is_asking = True
        try:
            await self.calls.until(lambda: self.sheet.is_complete)
        finally:
            self.is_asking = False
        self.end_step(f"{len(self.sheet.answers)} answered{', and free text' if self.sheet.text else ''}")

    @workflow.signal(name="answer")
    def answer(self, *payloads: Any) -> None:
        self.signals_seen += 1
        if not self.is_asking:
            self.ignore("an answer that came when no question was open")
            return
        for fault in self.sheet.record(payloads[0] if len(payloads) == 1 else payloads or {}):
            self.ignore(fault)

    async def revise(self, review: PlanReview) -> list[str]:
        self.begin_step("revise the plan")
        facts = RevisionFacts(request=self.request, findings=self.findings, sheet=self.sheet)
        revision, state = await self.agent_and_state(
            PLAN_REVISER, "plan-revision", facts, draft=self.request.draft, context={"findings": list(self.findings)}
        )
        revised = RevisedPlan(
            request=self.request,
            review=review,
            moment=workflow.now(),
            sheet=self.sheet,
            revision=revision,
            draft=state.draft or self.request.draft,
        )
        self.written_plan = await self.calls.activity(write_revision, revised, "write plan-v2")
        self.product = self.written_plan.text
        self.end_step(self.written_plan.path.name)
        return [f"{question.id} is open: {question.question}" for question in self.sheet.left_open(revision)]

    def ready(self, summary: str, *yours: str) -> Conclusion:
        plan = self.written_plan.path if self.written_plan else self.request.plan_path
        verify = self.settings.verify or "YOUR_TEST_COMMAND"
        assumed = [f"{name} is an assumption: {self.sheet.answers[name]}" for name in self.sheet.assumed]
        return Conclusion(
            status=Status.PASSED,
            summary=summary,
            yours=[*yours, *assumed],
            next=Next.REVIEWED_EDIT.of("--plan", plan, "--ticket", self.request.ticket_source, "--verify", verify),
        )

    def standing(self) -> Conclusion:
        if not self.is_asking:
            return super().standing()
        summary = f"Waiting for your answers to {count(len(self.sheet.unanswered), 'question')}."
        return Conclusion(status=Status.WAITING, summary=summary, next=Next.ANSWER.of(self.id))

    def live_details(self) -> PlanDetails:
        return PlanDetails(
            plan=self.request.plan_path,
            review=self.written_review,
            revised=self.written_plan.path if self.written_plan else None,
            revised_companion=self.written_plan.companion if self.written_plan else None,
            questions=self.sheet.unanswered if self.is_asking else [],
            answers=self.sheet.answers,
            assumed=self.sheet.assumed,
            answer_text=self.sheet.text,
        )

    def details(self) -> PlanResult:
        findings = [NamedPlanFinding(id=name, **dict(one)) for name, one in self.findings.items()]
        return PlanResult(**dict(self.live_details()), plan_findings=findings)

    def report_sections(self) -> dict[str, dict[str, Any]]:
        return {"refine_plan": {}}
