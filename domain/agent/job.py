"""What an agent is given, what it carries from turn to turn, and what it returns."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from domain.agent.facts import Facts
from domain.run import Ref, TreeId
from domain.run.rules import Rules
from domain.run.spend import Limits, Pause

MAX_STRIKES = 4
MAX_REJECTIONS = 4


class Brief(BaseModel):
    """All that an agent's first request is made of."""

    role: str
    tree: TreeId
    facts: Facts
    base: TreeId | None = None
    """What `read_diff` compares against."""
    library: dict[str, Ref] = {}
    """Frozen files that `read_file` serves in place of the tree's."""
    draft: Ref | None = None
    context: dict[str, Any] = {}
    """What the submission is validated against, such as the ids that it must account for."""


class AgentState(BaseModel, frozen=True):
    """Enough to go on from, on any worker."""

    head: Ref
    tree: TreeId
    turn: int = 0
    strikes: int = 0
    """Replies in a row that could not be used."""
    rejections: int = 0
    """Submissions that were sent back."""
    workspace: str | None = None
    """The folder of the last command that finished."""
    draft: Ref | None = None
    notes: int = 0
    """How many of the user's notes it had when it last replied."""

    def but(self, **changes: object) -> "AgentState":
        return self.model_copy(update=changes)

    def exhausted(self, max_turns: int) -> str | None:
        """Why the agent gets no more turns."""
        if self.rejections >= MAX_REJECTIONS:
            return f"its submission was invalid {MAX_REJECTIONS} times"
        if self.strikes >= MAX_STRIKES:
            return f"{MAX_STRIKES} replies in a row had no usable tool call"
        if self.turn >= max_turns:
            return f"it ran out of turns ({max_turns})"
        return None


class AgentJob(BaseModel):
    title: str
    brief: Brief
    max_turns: int
    limits: Limits
    rules: Rules = Rules.FIRST
    state: AgentState | None = None
    """Set when the agent goes on after a pause, or as a new execution."""
    started: datetime | None = None
    """Set in the stored copy."""


class PendingCall(BaseModel):
    """A command, which cannot be repeated for free, and so gets an activity of its own."""

    reply: Ref
    index: int
    summary: str


class Move(BaseModel):
    """The result of one step of an agent. The last one is the agent's result."""

    submission: dict[str, Any] | None = None
    failure: str | None = None
    is_hopeless: bool = False
    """Another agent with the same brief would fail in the same way."""
    pause: Pause | None = None
    pending: PendingCall | None = None
    state: AgentState

    @property
    def is_final(self) -> bool:
        return self.submission is not None or self.pause is not None or self.failure is not None
