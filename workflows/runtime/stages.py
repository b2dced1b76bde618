"""Other workflows as stages of a run. The user talks to the run, and the stage that is running does the work."""

import asyncio
from collections.abc import Callable, Sequence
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

    async def run(self, story: Callable[..., Any], name: str, context: RunContext, request: BaseModel) -> Outcome:
        self._calls.stop_if_cancelled()
        self._forwarded, self._is_running = 0, True
        child = await workflow.start_child_workflow(
            story,
            args=[context, request],
            id=f"{workflow.info().workflow_id}/{name}",
            id_reuse_policy=REPLACE_AFTER_A_RESET,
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
        """One of each kind, since a later one takes the place of an earlier in the run's state."""
        return list({tuple(stage.private): stage for stage in self.outcomes.values()}.values())

    def hear(self, progress: Progress) -> None:
        if self._is_running:
            self._progress = progress
            self.reports += 1

    @property
    def current(self) -> Progress | None:
        """What a stage said before it heard the user's last signal may no longer be true."""
        stage, is_behind = self._progress, self._mail or self._calls.cancelled
        return stage if stage and stage.signals_seen >= self._forwarded and not is_behind else None

    def combined_with(self, own: Progress) -> Progress:
        if (stage := self._progress) is None:
            return own
        both = {name: getattr(own, name) + getattr(stage, name) for name in ("steps", "ignored", "waits")}
        both |= {"signals_seen": own.signals_seen, "details": stage.over(own).details, "choices": stage.choices}
        return (self.current or own).model_copy(update=both)

    async def _carry_mail(self, child: "workflow.ChildWorkflowHandle[Any, Outcome]") -> None:
        while True:
            await workflow.wait_condition(lambda: bool(self._mail) or child.done())
            if child.done():
                return
            name, payloads = self._mail.pop(0)
            self._forwarded += 1
            with suppress(FailureError):  # The stage has just ended.
                await child.signal(name, args=payloads)
