"""A run that works on code: its setup, its verify command, new dependencies, and other workflows as its stages."""

import asyncio
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from pydantic import BaseModel
from temporalio import workflow

from burnish.activities import checks
from burnish.activities.checks import TEST_REVIEWER, ChangeGoal, Check, LossFacts, RulingsOn, TreePair
from burnish.content.diffs import Change
from burnish.content.ids import TreeId
from burnish.content.text import listing, one_line
from burnish.core.commands import CommandResult, Install, Installation
from burnish.core.progress import Outcome, Step
from burnish.core.questions import INSTALL, Question
from burnish.core.record import RunContext
from burnish.workflows.runtime.calls import Calls, Cancelled, Incomplete, together
from burnish.workflows.runtime.run import NotBegun, Run

START_STEP = "verify the starting tree"


class CodeRun(Run):
    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        self.calls.ask_to_install = self.ask_to_install
        self.first_tree = context.first_tree or context.tree
        """What the change is measured from, which in a chain is where its first run began."""
        self.verify_at_start = context.verify_at_start
        self._is_verifying_the_start = False
        self._start_calls = Calls()
        self._start_task: asyncio.Task[Incomplete | None] | None = None

    @property
    def goal(self) -> ChangeGoal:
        raise NotImplementedError

    @property
    def versions(self) -> list[TreeId]:
        return [*self.context.versions, self.context.tree, *(commit.tree for commit in self.commits)]

    async def set_up(self) -> None:
        if command := self.settings.setup:
            self.begin_step("setup")
            await self.calls.activity(checks.run_setup, command, f"setup: {command}")
            self.end_step("done")
        if self._needs_green_start:
            await self.verify_the_start(self.settings.verify)

    async def change_since(self, base: TreeId) -> Change:
        comparison = TreePair(base=base, tree=self.tree)
        return await self.calls.activity(checks.prepare_change, comparison, "prepare the diff")

    async def check(self, title: str, command: str, tree: TreeId) -> CommandResult:
        return await self.calls.activity(checks.run_check, Check(command=command, tree=tree), f"{title}: {command}")

    async def verify(self, title: str, command: str, tree: TreeId) -> CommandResult:
        self.begin_step(title)
        result = await self.calls.activity(checks.run_check, self.verification_of(command, tree), f"{title}: {command}")
        if tree == self.tree:
            result = await self.review_lost_tests(result)
        self.end_step(result.ending, ok=result.passed)
        return result

    def verification_of(self, command: str, tree: TreeId) -> Check:
        history = [self.goal.base, self.first_tree, *self.versions]
        earlier = history if (is_own := tree == self.tree) else [*takewhile(tree.__ne__, history), tree]
        return Check(command=command, tree=tree, earlier=earlier, is_for_verdict=is_own)

    async def review_lost_tests(self, result: CommandResult) -> CommandResult:
        if not (result.tests and result.tests.to_review):
            return result
        name, goal = f"lost-tests-{len(self.last_states)}", self.goal
        reviews = await together(
            self.agent(TEST_REVIEWER, f"{name}-{n}", LossFacts(**dict(goal), lost=lost), "lost tests", base=goal.base)
            for n, lost in enumerate(result.tests.to_review, start=1)
        )
        ruled = RulingsOn(result=result, rulings=[one for of in reviews for one in of.rulings])
        return await self.calls.activity(checks.rule_on_lost_tests, ruled, "note the rulings on lost tests")

    async def ask_to_install(self, install: Install) -> None:
        if not install.command:
            refusal = "there is no `setup` command to install them with"
        elif self.settings.install != "ask":
            refusal = "the user's settings allow no install" if self.settings.install == "never" else ""
        elif await self.choice(Question.about(install, self.next_question)) == INSTALL:
            refusal = ""
        else:
            refusal = f"the user refused{self.sheet.text and f', saying: {self.sheet.text}'}"
        install.state, install.remark = Installation.REFUSED if refusal else Installation.APPROVED, refusal
        title = one_line(f"install for {listing(install.manifests)}", 100)
        done = await self.calls.activity(checks.install_dependencies, install, title)
        ok = {Installation.APPROVED: True, Installation.FAILED: False}.get(done.state)
        self.steps.insert(-1, Step(title=title, result=one_line(done.remark or done.command, 400), ok=ok))

    async def stage(self, story: Callable[..., Any], name: str, request: BaseModel) -> Outcome:
        """Run another workflow on this run's tree and budget, and take over its work and its evidence."""
        now = {"tree": self.tree, "limits": self.agents.limits, "notes_read": self.notes_read, "choices": self.choices}
        # Its verdict counts for the whole tree, so it must judge all that the run has changed.
        now |= {"first_tree": self.first_tree, "versions": self.versions, "verify_at_start": self.verify_at_start}
        outcome = await self.stages.run(story, name, self.context.model_copy(update=now), request)
        self.notes_sent = self.notes_read = outcome.notes_read
        self.tree = outcome.tree
        self.choices |= outcome.choices
        self.commits += outcome.commits
        self.steps += outcome.steps
        self.ignored += outcome.ignored
        self.evidence += outcome.grounds
        return outcome

    # Verify on the starting tree. It only informs, so its faults and slowness hold up no run that does not wait for it.

    @property
    def _needs_green_start(self) -> bool:
        """A stage's start is its run's own work, which may be red on purpose."""
        return self.settings.green_start and not self.is_stage

    async def verify_the_start(self, command: str | None) -> None:
        """It goes on beside what follows, unless the start must be green."""
        if not command:
            return
        if not ((known := self.verify_at_start) and (known.command, known.tree) == (command, self.first_tree)):
            self.verify_at_start, self._is_verifying_the_start = None, True
            self.begin_step(START_STEP)
            self._start_task = asyncio.create_task(self._verify_the_start(command, len(self.steps) - 1))
        if self._needs_green_start:
            result = await self.wait_for_the_start()
            if self._start_task and (fault := self._start_task.result()):
                raise fault
            if result and not result.passed:
                why = f"Verify does not pass on the starting tree ({result.ending}), so nothing was spent."
                raise NotBegun(f"{why} {result.last_words}", result.evidence())

    async def _verify_the_start(self, command: str, step: int) -> Incomplete | None:
        check, fault = Check(command=command, tree=self.first_tree), None
        try:
            result = await self._start_calls.activity(checks.verify_start, check, f"{START_STEP}: {command}")
            self.verify_at_start = result
            told, ok = "; ".join([result.ending, *result.likely_causes()]), True if result.passed else None
        except Cancelled:
            told, ok = "not finished when the run ended", None
        except Incomplete as error:
            fault, told, ok = error, str(error), False
        self.steps[step] = Step(title=START_STEP, result=one_line(told, 400), ok=ok)
        self._is_verifying_the_start = False
        return fault

    async def wait_for_the_start(self) -> CommandResult | None:
        if self._is_verifying_the_start:  # Even a wait that is over at once would change old runs' order of commands.
            await self.calls.until(lambda: not self._is_verifying_the_start)
        return self.verify_at_start

    async def wind_up(self) -> None:
        self._start_calls.cancelled = True
        if self._start_task:
            await workflow.wait_condition(self._start_task.done)

    def events(self) -> object:
        return super().events(), self._is_verifying_the_start
