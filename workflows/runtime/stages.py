"""Other workflows as stages of a run. The user talks to the run, and the stage that is running does the work."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel
from temporalio import workflow
from temporalio.exceptions import FailureError

from burnish.core.progress import Outcome, Progress
from burnish.core.record import RunContext
from burnish.core.signals import WORKFLOW_TASK_TIMEOUT
from burnish.workflows.runtime.calls import REPLACE_AFTER_A_RESET, Calls


class Stages:
    def __init__(self, calls: Calls) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.reports = 0
        self._calls = calls
        self._is_running = False
        self._progress: Progress | None = None
        self._mail: list[tuple[str, Sequence[Any]]] = []
        self._forwarded = 0

    async def run(self, workflow_type: str, name: str, context: RunContext, request: BaseModel) -> Outcome:
        self._calls.stop_if_cancelled()
        self._forwarded, self._is_running = 0, True
        child = await workflow.start_child_workflow(
            workflow_type,
            args=[context, request],
            id=f"{workflow.info().workflow_id}/{name}",
            id_reuse_policy=REPLACE_AFTER_A_RESET,
            result_type=Outcome,
            static_summary=name,
            task_timeout=WORKFLOW_TASK_TIMEOUT,
        )
        courier = asyncio.create_task(self._carry_mail(child))
        try:
            self.outcomes[name] = await self._calls.finish(child, name)
        finally:
            await courier
            self._progress, self._is_running = None, False
        return self.outcomes[name]

    def forward(self, signal: str, payloads: Sequence[Any]) -> bool:
        """Whether a stage will get it."""
        if is_taken := self.takes(signal):
            self._mail.append((signal, payloads))
        return is_taken

    def takes(self, signal: str) -> bool:
        return self._is_running

    def latest(self) -> list[Outcome]:
        """One of each kind, since their keys in the JSON and their sections in the report are the same."""
        return list({tuple(stage.sections): stage for stage in self.outcomes.values()}.values())

    def hear(self, progress: Progress) -> None:
        if self._is_running:
            self._progress = progress
            self.reports += 1

    def combined_with(self, own: Progress) -> Progress:
        if (stage := self._progress) is None:
            return own
        # What a stage said before it heard the user's last signal may no longer be true.
        is_current = not self._mail and stage.signals_seen >= self._forwarded and not self._calls.cancelled
        return (stage if is_current else own).model_copy(
            update={
                "steps": own.steps + stage.steps,
                "ignored": own.ignored + stage.ignored,
                "signals_seen": own.signals_seen,
                "spent": stage.spent or own.spent,
                "waits": own.waits + stage.waits,
                "details": own.details | stage.details,
            }
        )

    async def _carry_mail(self, child: "workflow.ChildWorkflowHandle[Any, Outcome]") -> None:
        while True:
            await workflow.wait_condition(lambda: bool(self._mail) or child.done())
            if child.done():
                return
            name, payloads = self._mail.pop(0)
            self._forwarded += 1
            with suppress(FailureError):  # The stage has just ended.
                await child.signal(name, args=payloads)
