"""The durable tool loop, and a run's agents: how many work at once, and how they pause and go on."""

import asyncio
from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import ActivityError

from burnish.activities.opening import open_conversation
from burnish.activities.tools.dispatch import ToolUse, use_tool
from burnish.activities.turn import Turn, call_model
from burnish.content.ids import Ref
from burnish.content.text import slugify
from burnish.core.agent import AgentJob, AgentState, Brief, TurnResult
from burnish.core.record import RunContext
from burnish.core.spend import Limits, Pause
from burnish.workflows.runtime.calls import (
    RETRY_THROUGH_OUTAGES,
    Calls,
    Cancelled,
    Incomplete,
    InstallWanted,
    LockedOut,
    Versioned,
    start_activity,
    start_child,
)
from burnish.workflows.runtime.saving import save_limits


@workflow.defn(name="Agent")
class Agent(Versioned):
    takes_many_turns = True
    """In one activity."""

    @workflow.init
    def __init__(self, job: AgentJob) -> None:
        self.job = job
        self.calls = Calls()
        self.state = job.state or AgentState(head=Ref(""), tree=job.brief.tree)
        self.settled = self.state
        """As the turn began. From there it can be taken again, with its stored reply."""

    @workflow.run
    async def run(self, job: AgentJob) -> TurnResult:
        try:
            return await self.calls.shield(self.converse())
        except Cancelled:
            return TurnResult(state=self.state, failure="it was cancelled")
        except LockedOut as refusal:
            return TurnResult(state=self.settled, pause=refusal.pause)
        except InstallWanted as wanted:
            return TurnResult(state=self.settled, install=wanted.install)
        except Incomplete as fault:
            return TurnResult(state=self.state, failure=str(fault))

    async def converse(self) -> TurnResult:
        if not self.state.head:
            self.state = await self.calls.activity(open_conversation, self.job, "write the prompt")
        while not (failure := self.state.exhausted(self.job.max_turns)):
            if workflow.info().is_continue_as_new_suggested() and not self.calls.cancelled:
                workflow.continue_as_new(self.job.model_copy(update={"state": self.state}))
            if (result := await self.take_turn()).is_final:
                return result
        return TurnResult(state=self.state, failure=failure)

    async def take_turn(self) -> TurnResult:
        self.settled = self.state
        result = await self.call_model()
        self.state = result.state
        while call := result.pending:
            use = ToolUse(state=self.state, reply=call.reply, index=call.index)
            result = await self.calls.activity(use_tool, use, call.summary)
            self.state = result.state
        return result

    async def call_model(self) -> TurnResult:
        """It takes as many turns as it can without a command, in a few seconds."""
        self.calls.stop_if_cancelled()
        turn = Turn(state=self.state, limits=self.job.limits, goes_on=self.takes_many_turns)
        title = f"model, turn {turn.state.turn + 1}"
        try:
            return await self.calls.activity(call_model, turn, title, RETRY_THROUGH_OUTAGES)
        except (Cancelled, Incomplete) as ending:
            if turn.goes_on and not isinstance(ending, LockedOut):
                with suppress(ActivityError):
                    stored = turn.model_copy(update={"only_stored": True})
                    self.state = (await start_activity(call_model, stored, "collect its last edits")).state
            raise


class AgentPool:
    def __init__(self, context: RunContext, calls: Calls) -> None:
        self.limits = context.limits
        self._settings, self._release = context.settings, context.release
        self._calls = calls
        # An agent has one call in flight at most, so this caps the calls across every worker of a pool.
        self._places = asyncio.Semaphore(context.settings.max_concurrent_calls)
        self._pause: Pause | None = None
        self.fault: Incomplete | None = None
        self._working = 0
        self._resumptions = 0
        self._saving: asyncio.Task[None] | None = None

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

    async def wait_for_resume(self, pause: Pause) -> None:
        self._pause = pause
        await self._calls.until(lambda: self._pause is None)

    def give_up(self, fault: Incomplete) -> Incomplete:
        """The run can have no verdict now, so no more agents are started. Returns the fault that came first."""
        self.fault, self._pause = self.fault or fault, None
        return self.fault

    async def work(self, name: str, title: str, brief: Brief, max_turns: int) -> TurnResult:
        """One agent's last result, however often it stops for the user. A name is used once in a workflow."""
        max_turns = self._settings.for_role(brief.role).max_turns or max_turns
        job = AgentJob(title=title, brief=brief, max_turns=max_turns, limits=self.limits, release=self._release)
        async with self._places:
            result = await self._run_child(name, job)
            while result.pause or result.install:
                if result.install and self._calls.ask_to_install:
                    try:
                        await self._calls.ask_to_install(result.install)
                    except (Cancelled, Incomplete) as ending:  # The edits of the turn that was to be repeated stay.
                        return TurnResult(state=result.state.but(tree=result.install.tree), failure=str(ending))
                job.state = result.state
                try:
                    result = await self._run_child(name, job)
                except Cancelled:
                    return TurnResult(state=result.state, failure="it was cancelled")
            return result

    async def _run_child(self, name: str, job: AgentJob) -> TurnResult:
        await self._calls.until(lambda: self._pause is None and (self._saving is None or self._saving.done()))
        if self.fault:
            raise self.fault
        job.limits, resumptions = self.limits, self._resumptions
        self._working += 1
        try:
            # The id stays the same after a pause, because stored replies are found by it.
            child = await start_child(Agent.run, slugify(name, 80), job.title, job)
            result: TurnResult = await self._calls.finish(child, job.title)
        finally:
            self._working -= 1
        # An agent that stopped at limits which have been raised since need not wait for another resume.
        if result.pause and resumptions == self._resumptions and not self.fault:
            self._pause = result.pause
        return result
