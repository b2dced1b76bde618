"""How far a run is, how it ends, and what it suggests next."""

import shlex
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import BaseModel, SerializeAsAny

from burnish.content.ids import Ref, TreeId
from burnish.core.evidence import Decision, Evidence
from burnish.core.spend import Total


class Details(BaseModel, extra="allow"):
    """Each workflow has a subclass, whose fields are top-level keys of the run's JSON. A run with stages has several.

    In transit they are all this class, and a reader asks for the one that it knows with `within`.
    """

    @classmethod
    def within(cls, details: "Details") -> Self | None:
        given = details.model_dump()
        required = [name for name, field in cls.model_fields.items() if field.is_required()]
        return cls.model_validate(given) if all(name in given for name in required) else None

    def __or__(self, other: "Details") -> "Details":
        return Details(**self.model_dump(mode="json") | other.model_dump(mode="json"))


class Next(StrEnum):
    ANSWER = "answer"
    APPLY = "apply"
    ATTACH = "attach"
    CONTINUE = "continue"
    DECIDE = "decide"
    DIFF = "diff"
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


class Progress(Conclusion, frozen=True):
    """A run's memo: all that `status` can show without a worker."""

    tree: TreeId
    steps: list[Step] = []
    ignored: list[str] = []
    signals_seen: int = 0
    waits: int = 0
    notes_read: int = 0
    """By agents that finished, and whose work was kept."""
    spent: Total | None = None
    """For the Web UI. It lags while an agent is at work."""
    details: SerializeAsAny[Details] = Details()


class Outcome(Progress, frozen=True):
    """A workflow's result."""

    grounds: list[Evidence] = []
    """The evidence that the status was decided on."""
    commits: list[Commit] = []
    sections: dict[str, dict[str, Any]] = {}
    """The report templates that tell `details`, each with what more it needs."""
    product: Ref | None = None
    """A document for the next stage to work from."""
    branch: str | None = None
    branch_warning: str | None = None
    undelivered: Conclusion | None = None
    """How it would have ended, had its branch been delivered."""
    finished: datetime | None = None
    execution: str | None = None
    """Temporal's id for the execution that ended so. A reset begins another."""
    ending: int = 1
