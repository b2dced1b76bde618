"""The durable tool loop: model call, tools, model call, until the agent submits."""

from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import ActivityError

from activities.agent.opening import open_conversation
from activities.agent.tools.dispatch import ToolUse, use_tool
from activities.agent.turn import Turn, call_model
from domain.agent.job import AgentJob, AgentState, Move
from domain.run import Ref
from domain.run.rules import Rules
from workflows.runtime.calls import RETRY_THROUGH_OUTAGES, Calls, Cancelled, Incomplete, Refused, start_activity


@workflow.defn(name="Agent")
class Agent:
    @workflow.init
    def __init__(self, job: AgentJob) -> None:
        self.job = job
        self.calls = Calls()
        self.state = job.state or AgentState(head=Ref(""), tree=job.brief.tree)
        self.settled = self.state
        """As the turn began. From there it can be taken again, with its stored reply."""

    @workflow.run
    async def run(self, job: AgentJob) -> Move:
        try:
            return await self.calls.shield(self.converse())
        except Cancelled:
            return Move(state=self.state, failure="it was cancelled")
        except Refused as refusal:
            return Move(state=self.settled, pause=refusal.pause)
        except Incomplete as fault:
            return Move(state=self.state, failure=str(fault))

    async def converse(self) -> Move:
        if not self.state.head:
            self.state = await self.calls.activity(open_conversation, self.job, "write the prompt")
        while not (failure := self.state.exhausted(self.job.max_turns)):
            if workflow.info().is_continue_as_new_suggested() and not self.calls.cancelled:
                workflow.continue_as_new(self.job.model_copy(update={"state": self.state}))
            move = await self.take_turn()
            if move.is_final:
                return move
        return Move(state=self.state, failure=failure)

    async def take_turn(self) -> Move:
        self.settled = self.state
        move = await self.call_model()
        self.state = move.state
        while call := move.pending:
            use = ToolUse(state=self.state, reply=call.reply, index=call.index)
            move = await self.calls.activity(use_tool, use, call.summary)
            self.state = move.state
        return move

    async def call_model(self) -> Move:
        """It takes as many turns as it can without a command, in a few seconds."""
        self.calls.stop_if_cancelled()
        turn = Turn(state=self.state, limits=self.job.limits, goes_on=self.job.rules >= Rules.EVIDENCE)
        try:
            return await self.calls.activity(
                call_model, turn, f"model, turn {turn.state.turn + 1}", RETRY_THROUGH_OUTAGES
            )
        except (Cancelled, Incomplete) as ending:
            if turn.goes_on and not isinstance(ending, Refused):
                with suppress(ActivityError):
                    stored = turn.model_copy(update={"only_stored": True})
                    self.state = (await start_activity(call_model, stored, "collect its last edits")).state
            raise
