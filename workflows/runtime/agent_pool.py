"""A run's agents: how many work at once, and how they pause and go on."""

import asyncio

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.limits import save_limits
from domain.agent.job import AgentJob, Brief, Move
from domain.content.text import slugify
from domain.roles import role_of
from domain.run import RunContext
from domain.run.spend import Limits, Pause, Total
from domain.run.timing import WORKFLOW_TASK_TIMEOUT
from workflows.runtime.agent import Agent
from workflows.runtime.calls import REPLACE_AFTER_A_RESET, Calls, Cancelled, Incomplete, label, start_activity


class AgentPool:
    def __init__(self, context: RunContext, calls: Calls) -> None:
        self.limits = context.limits
        self._settings, self._rules = context.settings, context.rules
        self._calls = calls
        # An agent has one call in flight at most, so this caps the calls across every worker of a pool.
        self._places = asyncio.Semaphore(context.settings.max_concurrent_calls)
        self._pause: Pause | None = None
        self.fault: Incomplete | None = None
        self._working = 0
        self._resumptions = 0
        self._saving: asyncio.Task[None] | None = None
        self.spent: Total | None = None

    @property
    def pause(self) -> Pause | None:
        """Set only once every agent has stopped, so that the worker may leave."""
        return None if self._working else self._pause

    def resume(self, limits: Limits) -> None:
        self.limits, self._pause = limits, None
        self._resumptions += 1

    def tell_working_agents(self) -> None:
        """Of the new limits. Their calls read them from the store."""
        self._saving = asyncio.create_task(self._save(self.limits, after=self._saving))

    async def _save(self, limits: Limits, after: asyncio.Task[None] | None) -> None:
        if after:
            await after
        try:
            await start_activity(save_limits, limits, "save the new limits")
        except ActivityError as error:
            self._pause = Pause(reason=f"The new limits could not be saved ({error.cause}). Give them again.")

    def _may_start(self) -> bool:
        return self._pause is None and (self._saving is None or self._saving.done())

    async def wait_for_resume(self, pause: Pause) -> None:
        self._pause = pause
        await self._calls.until(lambda: self._pause is None)

    def give_up(self, fault: Incomplete) -> Incomplete:
        """The run can have no verdict now, so no more agents are started. Returns the fault that came first."""
        self.fault, self._pause = self.fault or fault, None
        return self.fault

    async def work(self, name: str, title: str, brief: Brief) -> Move:
        """One agent's last move, however often it pauses on the way. A name is used once in a workflow."""
        max_turns = self._settings.for_role(brief.role).max_turns or role_of(brief).max_turns
        async with self._places:
            move: Move | None = None
            while move is None or move.pause:
                try:
                    await self._calls.until(self._may_start)
                    if self.fault:
                        raise self.fault
                    state = move.state if move else None
                    job = AgentJob(
                        title=title,
                        brief=brief,
                        max_turns=max_turns,
                        limits=self.limits,
                        rules=self._rules,
                        state=state,
                    )
                    move = await self._run_child(name, job)
                except Cancelled:
                    if move is None:
                        raise
                    return Move(state=move.state, failure="it was cancelled")
            return move

    async def _run_child(self, name: str, job: AgentJob) -> Move:
        resumptions = self._resumptions
        self._working += 1
        try:
            # The id stays the same after a pause, because stored replies are found by it.
            child_id = f"{workflow.info().workflow_id}/{slugify(name, 80)}"
            child = await workflow.start_child_workflow(
                Agent.run,
                job,
                id=child_id,
                id_reuse_policy=REPLACE_AFTER_A_RESET,
                static_summary=label(job.title),
                task_timeout=WORKFLOW_TASK_TIMEOUT,
            )
            move: Move = await self._calls.finish(child, job.title)
        finally:
            self._working -= 1
        # An agent that stopped at limits which have been raised since need not wait for another resume.
        if move.pause and resumptions == self._resumptions and not self.fault:
            self._pause = move.pause
        return move
