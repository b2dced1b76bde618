"""The durable tool loop: model call, tools, model call, until the agent submits."""

from temporalio import workflow

from activities.agent.opening import open_conversation
from activities.agent.tools.dispatch import ToolUse, use_tool
from activities.agent.turn import Turn, call_model
from domain.agent.job import AgentJob, AgentState, Move
from domain.run import Ref
from workflows.runtime.calls import RETRY_THROUGH_OUTAGES, Calls, Cancelled, Incomplete, Refused

MAX_STRIKES = 4
MAX_REJECTIONS = 4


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
        while not (failure := self.limit_reached()):
            if workflow.info().is_continue_as_new_suggested() and not self.calls.cancelled:
                workflow.continue_as_new(self.job.model_copy(update={"state": self.state}))
            move = await self.take_turn()
            if move.is_final:
                return move
        return Move(state=self.state, failure=failure)

    async def take_turn(self) -> Move:
        self.settled = self.state
        turn = Turn(state=self.state, limits=self.job.limits)
        move = await self.calls.activity(call_model, turn, f"model, turn {self.state.turn + 1}", RETRY_THROUGH_OUTAGES)
        self.state = move.state
        while call := move.pending:
            use = ToolUse(state=self.state, reply=call.reply, index=call.index)
            move = await self.calls.activity(use_tool, use, call.summary)
            self.state = move.state
        return move

    def limit_reached(self) -> str | None:
        if self.state.rejections >= MAX_REJECTIONS:
            return f"its submission was invalid {MAX_REJECTIONS} times"
        if self.state.strikes >= MAX_STRIKES:
            return f"{MAX_STRIKES} replies in a row had no usable tool call"
        if self.state.turn >= self.job.max_turns:
            return f"it ran out of turns ({self.job.max_turns})"
        return None
