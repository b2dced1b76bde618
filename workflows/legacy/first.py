"""A run that the first release left open ends by today's rules of evidence, once its story is over."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError
from temporalio import workflow

from burnish.activities.durable import current_store, durable_in_thread
from burnish.core.progress import Progress, Status
from burnish.core.questions import AnswerSheet
from burnish.core.record import Release, RunContext
from burnish.store.runs import RunStore
from burnish.workflows.deliver.workflow import Deliver
from burnish.workflows.legacy.second import SecondLoop, SecondPlan
from burnish.workflows.refine_plan.models import PlanRequest
from burnish.workflows.refine_plan.workflow import RefinePlan
from burnish.workflows.registry import DELIVER, EDIT
from burnish.workflows.review_loop.finding import Entry, State
from burnish.workflows.review_loop.fixing import Fixing
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import Round
from burnish.workflows.review_loop.submissions import Finding, weight
from burnish.workflows.review_loop.workflow import ReviewLoop
from burnish.workflows.reviewed_edit.models import Version
from burnish.workflows.reviewed_edit.workflow import ReviewedEdit, Reviews
from burnish.workflows.runtime.agent import Agent
from burnish.workflows.runtime.run import Run
from burnish.workflows.runtime.steering import Stages


@durable_in_thread("find_earlier_verify")
def find_earlier_verify(before_applying: list[str]) -> str | None:
    """That of the edit which the loop follows. Only its `burnish apply RUN` commands name the runs before it."""
    runs = (RunStore(command.split()[-1], current_store().shared) for command in before_applying)
    edits = (run.record for run in runs if run.exists and run.record.workflow in (EDIT.name, DELIVER.name))
    return next((edit.settings.verify for edit in edits), None)


class FirstAgent(Agent, stands_in_for=Agent, until=Release.FIRST):
    takes_many_turns = False


class FirstStages(Stages):
    def takes(self, signal: str) -> bool:
        return workflow.info().workflow_type == DELIVER.name and signal in ("answer", "resume")


class FirstRun(Run):
    is_caught_up = False

    def __init__(self, context: RunContext, *request: Any) -> None:
        super().__init__(context, *request)
        self.stages = FirstStages(self.calls)

    def has_caught_up(self) -> bool:
        """Asked when the story is over. False only on the replay of an ending that the first release ran."""
        self.is_caught_up = workflow.patched("evidence")
        return self.is_caught_up

    def events(self) -> object:
        """It went by what the progress says."""
        return super().events() if self.is_caught_up else self.progress().model_copy(update={"waits": 0})

    def news(self, progress: Progress) -> object:
        said = progress.status, progress.steps[-1:], progress.status is Status.PAUSED and progress.summary
        return super().news(progress) if self.is_caught_up else said

    def refuse_resume(self, error: ValidationError) -> None:
        super().refuse_resume(error)
        self.stages.forward("resume", [self.agents.limits])

    def save_limits(self) -> None:
        if workflow.patched(f"limits-{self.signals_seen}"):
            super().save_limits()

    async def close_notes(self) -> None:
        if self.has_caught_up():
            await super().close_notes()

    async def save_state(self) -> None:
        pass

    async def verify_the_start(self, command: str | None) -> None:
        pass


class FirstEdit(FirstRun, ReviewedEdit, stands_in_for=ReviewedEdit, until=Release.FIRST):
    async def heed_late_notes(self, version: Version, reviews: Reviews, number: int) -> None:
        if self.has_caught_up():
            await super().heed_late_notes(version, reviews, number)


class FirstDeliver(FirstRun, Deliver, stands_in_for=Deliver, until=Release.FIRST):
    async def gaps_after_the_loop(self) -> list[str]:
        return await super().gaps_after_the_loop() if self.has_caught_up() else []


class FirstSheet(AnswerSheet):
    def fault_in(self, name: str, answer: str) -> None:
        """Any answer was taken."""


class FirstPlan(FirstRun, SecondPlan, stands_in_for=RefinePlan, until=Release.FIRST):
    def __init__(self, context: RunContext, request: PlanRequest) -> None:
        super().__init__(context, request)
        self.sheet = FirstSheet(**dict(self.sheet))

    async def make_up_for_omissions(self) -> None:
        if self.has_caught_up():
            await super().make_up_for_omissions()

    async def has_unread_notes(self, *, is_last_look: bool = False) -> bool:
        return self.has_caught_up() and await super().has_unread_notes(is_last_look=is_last_look)


class FirstLedger(Ledger):
    """Findings were compared within a file, and a rejection outlived its tree."""

    def comparable(self, candidates: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
        return self.sharing_a_file(super().comparable(candidates)[0], candidates)

    def may_merge(self, original: Entry, repeat: Entry) -> bool:
        return original.file == repeat.file

    def note_repeat(self, entry: Entry, finding: Finding, sources: list[str]) -> None:
        super().note_repeat(entry, finding, sources)
        entry.severity = max(entry.severity, finding.severity, key=weight)

    def is_to_judge_again(self, repeated: Entry) -> bool:
        return repeated.status in (State.FIXED, State.BELOW_FLOOR)


class FirstFixing(Fixing):
    def doubt(self, entry: Entry) -> None:
        pass

    async def fix(self) -> list[Entry]:
        """The commands that it ran after a fix decide nothing: the run's end checks each fix."""
        fixed = await super().fix()
        for repair in [one.repair for one in fixed if one.repair and one.repair.fix.regression_command.strip()]:
            self.checking.begin_step(f"prove {repair.fix.finding}")
            baseline = await self.checking.baseline(repair)
            for tree in (baseline.tree, repair.after) if baseline.tree else ():
                key = repair.fix.regression_command.strip(), tree
                self.checking.results[key] = await self.run.check(repair.fix.finding, *key)
            self.run.end_step("tried")
        return fixed


class FirstLoop(FirstRun, SecondLoop, stands_in_for=ReviewLoop, until=Release.FIRST):
    ledger_type, fixing_type = FirstLedger, FirstFixing

    @property
    def needs_setup(self) -> bool:
        return self.request.fix

    async def begin_round(self) -> Round:
        return self.record.begin_round(self.tree)

    async def has_work_for_a_fixer(self) -> bool:
        return bool(self.ledger.to_fix())

    async def note_altered_tests(self) -> None:
        pass

    async def check_the_last_fixes(self) -> None:
        """And all that the first release left unchecked."""
        if not self.has_caught_up():
            return
        if (earlier := self.request.before_applying) and (
            verify := await self.calls.activity(find_earlier_verify, earlier, "look up the earlier run's verify")
        ):
            self.settings = self.settings.model_copy(update={"verify": self.settings.verify or verify})
            self.request.must_be_green = True
        if not self.request.fix:  # A pull request's code was not to run.
            self.request.runs_commands = bool(self.settings.verify) and not self.request.is_pull_request
            if self.request.runs_commands:
                await self.set_up()
        for entry in self.ledger.entries:
            entry.status = State.UNJUDGED if entry.lapsed else entry.status
        await super().check_the_last_fixes()
