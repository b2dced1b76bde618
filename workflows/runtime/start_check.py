"""Verify on the starting tree, beside whatever the run does first."""

import asyncio

from temporalio import workflow

from burnish.activities.checks import Check, verify_start
from burnish.content.ids import TreeId
from burnish.content.text import one_line
from burnish.core.commands import CommandResult
from burnish.core.progress import Step
from burnish.workflows.runtime.calls import Calls, Cancelled, Incomplete

START_STEP = "verify the starting tree"


class RedStart(Exception):
    """The user asked for a green start."""

    def __init__(self, result: CommandResult) -> None:
        super().__init__(f"Verify does not pass on the starting tree ({result.ending}), so nothing was spent.")
        self.result = result


class StartCheck:
    """It only informs, so neither its faults nor its slowness hold up a run that does not wait for it."""

    def __init__(self, steps: list[Step], known: CommandResult | None) -> None:
        self.result = known
        self.is_running = False
        self._fault: Incomplete | None = None
        self._steps, self._calls = steps, Calls()
        self._task: asyncio.Task[None] | None = None

    def begin(self, command: str, tree: TreeId) -> None:
        if self.result and (self.result.command, self.result.tree) == (command, tree):
            return
        self.result, self.is_running = None, True
        self._steps.append(Step(title=START_STEP))
        self._task = asyncio.create_task(self._run(Check(command=command, tree=tree), len(self._steps) - 1))

    async def finished(self, calls: Calls) -> CommandResult | None:
        if self.is_running:  # Even a wait that is over at once would change the first rules' order of commands.
            await calls.until(lambda: not self.is_running)
        return self.result

    async def require_green(self, calls: Calls) -> None:
        result = await self.finished(calls)
        if self._fault:
            raise self._fault
        if result and not result.passed:
            raise RedStart(result)

    async def stop(self) -> None:
        self._calls.cancelled = True
        if self._task:
            await workflow.wait_condition(self._task.done)

    async def _run(self, check: Check, place: int) -> None:
        ok: bool | None
        try:
            result = self.result = await self._calls.activity(verify_start, check, f"{START_STEP}: {check.command}")
            told, ok = "; ".join([result.ending, *result.likely_causes()]), result.passed or None
        except Cancelled:
            told, ok = "not finished when the run ended", None
        except Incomplete as fault:
            self._fault, told, ok = fault, str(fault), False
        self._steps[place] = Step(title=START_STEP, result=one_line(told, 400), ok=ok)
        self.is_running = False
