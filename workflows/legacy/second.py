"""The steps that the second release took otherwise."""

from contextlib import suppress

from pydantic import ValidationError
from temporalio import workflow

from burnish.content.diffs import Change
from burnish.content.ids import TreeId
from burnish.core.commands import CommandResult
from burnish.core.evidence import Gate
from burnish.core.progress import Status
from burnish.core.questions import RacingAnswerSignal
from burnish.core.record import Release, RunContext
from burnish.workflows.markdown.format import SUCCESS
from burnish.workflows.markdown.request import MarkdownRequest
from burnish.workflows.markdown.trail import Trail, gate_of
from burnish.workflows.markdown.workflow import MarkdownWorkflow
from burnish.workflows.refine_plan.workflow import FINDINGS, REVIEW, RefinePlan
from burnish.workflows.review_loop.fixing import Checking
from burnish.workflows.review_loop.workflow import ReviewLoop
from burnish.workflows.runtime.run import Run
from burnish.workflows.runtime.steering import Stages


class SecondChecking(Checking):
    async def verified(self, name: str, tree: TreeId) -> CommandResult:
        if (at_start := self.run.verify_at_start) and at_start.passed and at_start.tree == tree:
            self.record.checks.setdefault(tree, at_start)
        return await super().verified(name, tree)

    async def check_the_notes(self, change: Change) -> int:
        return 0


class SecondLoop(ReviewLoop, stands_in_for=ReviewLoop, until=Release.SECOND):
    checking_type = SecondChecking

    def needs_a_matcher(self, *_: object) -> bool:
        return True

    async def look_again(self, name: str) -> None:
        pass


class SecondTrail(Trail):
    def gates_by_default(self, tree: TreeId) -> dict[str, Gate]:
        """The last command that succeeded, which was not run again for its own changes."""
        last = [visit for visit in self.whole if visit.type == "command" and visit.route == SUCCESS][-1:]
        return {one.step: gate_of(one.step, SUCCESS, one.subject if one.tree == tree else tree) for one in last}


class SecondAskingRun(Run):
    def take_answer(self, payload: object) -> None:
        """It took what was sound of a signal. That holds only for the signals that it has taken already."""
        with suppress(ValidationError):
            signal = RacingAnswerSignal.model_validate(payload)
            if self.sheet.refusal(signal) and not workflow.patched(f"whole-answer-{self.signals_seen}"):
                sound = {name: text for name, text in signal.by_id.items() if not self.sheet.objection_to(name, text)}
                payload = signal.model_copy(update={"answers": sound})
        super().take_answer(payload)


class SecondPlan(SecondAskingRun, RefinePlan, stands_in_for=RefinePlan, until=Release.SECOND):
    async def take_in_edits(self) -> bool:
        return workflow.patched("plan-read-again") and await super().take_in_edits()

    async def follow_late_edits(self) -> None:
        pass

    async def settle_findings(self, name: str) -> None:
        await super().settle_findings(name)
        if name == "plan-revision":
            await self.make_up_for_omissions()

    async def make_up_for_omissions(self) -> None:
        """Once, for a review that skipped a requirement or a revision a finding, which are now sent back."""
        if self.holds(REVIEW, FINDINGS):
            return
        if not self.holds(REVIEW):
            await self.review_plan("plan-review-again")
        await self.settle_findings("plan-revision-again")


class SecondStages(Stages):
    def takes(self, signal: str) -> bool:
        """It passed on no answer, as none of its stages could wait for one."""
        is_asked_for = self.current is not None and self.current.status is Status.WAITING
        return super().takes(signal) and (signal != "answer" or is_asked_for)


class SecondMarkdown(SecondAskingRun, MarkdownWorkflow, stands_in_for=MarkdownWorkflow, until=Release.SECOND):
    trail_type = SecondTrail

    def __init__(self, context: RunContext, request: MarkdownRequest) -> None:
        super().__init__(context, request)
        self.stages = SecondStages(self.calls)
