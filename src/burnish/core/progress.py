"""How far a run is, how it ends, and what it suggests next."""

import shlex
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import BaseModel, Field

from burnish.content.ids import Ref, TreeId
from burnish.core.evidence import Decision, Evidence
from burnish.core.spend import Total

STATUS_ATTRIBUTE = "BurnishStatus"


class Next(StrEnum):
    ANSWER = "answer"
    APPLY = "apply"
    ATTACH = "attach"
    CONTINUE = "continue"
    DECIDE = "decide"
    REPORT = "report"
    RESUME = "resume"
    REVIEWED_EDIT = "reviewed-edit"

    def of(self, *arguments: object) -> str:
        return shlex.join(["burnish", self.value, *map(str, arguments)])


def in_turn(*commands: str) -> str:
    return " && ".join(commands)


class Status(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    PAUSED = "paused"
    PASSED = "passed"
    FAILED = "failed"
    INCOMPLETE = "incomplete"
    CANCELLED = "cancelled"

    @property
    def needs_user(self) -> bool:
        return self in (Status.WAITING, Status.PAUSED)

    @property
    def is_open(self) -> bool:
        return self is Status.RUNNING or self.needs_user

    @property
    def exit_code(self) -> int:
        return {"failed": 1, "incomplete": 3, "waiting": 4, "paused": 4, "cancelled": 5}.get(self, 0)


class Commit(BaseModel, frozen=True):
    """One commit of the delivered branch."""

    tree: TreeId
    message: str
    proposal: str = ""
    """The message that its author wrote for the user's own commit."""
    covers_all: bool = False
    """Its author was to describe the whole change, and not only this step of it."""


class Step(BaseModel, frozen=True):
    title: str
    result: str = ""
    ok: bool | None = None


class Conclusion(BaseModel, frozen=True):
    """What the user is told: when a run ends, and when it needs them."""

    status: Status
    summary: str = ""
    evidence: list[str] = []
    yours: list[str] = []
    next: str | None = None

    def held_to(self, decision: Decision, run: str) -> "Conclusion":
        """What a process proposes, as far as the evidence bears it out."""
        if self.status is not Status.PASSED or decision.is_pass:
            evidence = list(dict.fromkeys([*self.evidence, *decision.lines]))
            following = self.next if self.status is Status.PASSED else Next.CONTINUE.of(run)
            return self.model_copy(update={"evidence": evidence, "next": following})
        return Conclusion(
            status=Status.FAILED if decision.failed else Status.INCOMPLETE,
            summary=decision.reason,
            evidence=list(dict.fromkeys(decision.lines)),
            yours=self.yours,
            next=Next.CONTINUE.of(run),
        )


class Progress(Conclusion, frozen=True, serialize_by_alias=True, validate_by_name=True):
    """A run's state. The store has it whole, and the memo the little that `status` needs of an open run."""

    status: Status = Status.RUNNING
    tree: TreeId = TreeId("")
    changes: str = ""
    """Its diff in one line, once it has ended."""
    steps: list[Step] = []
    ignored: list[str] = []
    refusal: str = ""
    """What was ignored of the last signal."""
    signals_seen: int = 0
    waits: int = 0
    notes_read: int = 0
    """By agents that finished, and whose work was kept."""
    choices: dict[str, str] = {}
    """The answers to Q1, Q2 and so on. A run and its stages number those together."""
    details: dict[str, Any] = {}
    """What its workflow and its stages have found, as keys of the run's JSON."""
    private: dict[str, dict[str, Any]] = Field(default={}, alias="sections")
    """The rest of that, under the key of each."""

    def over(self, *earlier: "Progress") -> Self:
        """With what those have found, where this has not found otherwise."""
        states: list[Progress] = [*earlier, self]
        details = {key: value for one in states for key, value in one.details.items()}
        private = {key: value for one in states for key, value in one.private.items()}
        return self.model_copy(update={"details": details, "private": private})


class Outcome(Progress, frozen=True):
    """A run's last state, and its workflow's result."""

    grounds: list[Evidence] = []
    """The evidence that the status was decided on."""
    commits: list[Commit] = []
    spent: Total | None = None
    product: Ref | None = None
    """A document for the next stage to work from."""
    branch: str | None = None
    branch_warning: str | None = None
    finished: datetime | None = None
    execution: str | None = None
    """Temporal's id for the execution that ended so. A reset begins another."""
    ending: int = 1
    format: int = 1
    """The store's, when it was saved."""
