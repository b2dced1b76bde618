"""A run as people and programs see it: the object that `--json` prints, and each workflow's part in it."""

from datetime import datetime
from typing import Any, ClassVar, Self

from pydantic import BaseModel, Field

from burnish.content.ids import Ref, TreeId
from burnish.content.text import one_line
from burnish.core.commands import CommandResult
from burnish.core.progress import Progress, Status, Step
from burnish.core.questions import Asking
from burnish.core.record import Note
from burnish.core.spend import Usage
from burnish.core.suite import SuiteSummary


class AgentStatus(BaseModel):
    """Where an agent is. Written to the run's folder each turn."""

    name: str
    title: str
    started: datetime
    turn: int
    action: str
    head: Ref
    tree: TreeId


class Description(BaseModel):
    """What a run's workflows say of its change, in terms that are the same for all of them."""

    task: Ref | None = None
    notes: str = ""
    """By its author."""
    unlisted_assumptions: str = ""
    """The notes of an author that gave no list of assumptions, if they may hold some."""
    fixed: dict[str, str] = {}
    """The faults that a review found, by their ids."""
    checked: list[str] = []
    """How it was tested and reviewed. This and the next two are for people who know nothing of Burnish."""
    open: list[str] = []
    questions: list[str] = []
    listed: list[str] = []
    """Pieces of the summary that a display with room for lists and output need not repeat."""
    verify: CommandResult | None = None
    """On the tree that is delivered."""
    commands: list[str] = []
    """Those that checked it, besides the settings' own."""


class RunView(BaseModel):
    run: str
    workflow: str
    title: str
    repo: str
    status: Status
    step: str
    summary: str
    evidence: list[str]
    yours: list[str]
    next: str | None
    branch: str | None = None
    branch_warning: str | None = None
    tree: TreeId
    changes: str = ""
    tests: SuiteSummary | None = None
    """Of verify on that tree."""
    report: str | None
    usage: Usage
    ui_url: str | None
    started: datetime
    finished: datetime | None = None
    steps: list[Step]
    ignored: list[str]
    refusal: str = Field(exclude=True)
    continues: list[str] = []
    assumptions: list[str] = []
    notes: list[Note] = []
    agents: list[AgentStatus] = []
    delays: list[str] = []
    """Why an open run is not moving."""
    choices: dict[str, str] = Field({}, exclude=True)
    details: dict[str, Any] = Field(exclude=True)
    private: dict[str, dict[str, Any]] = Field(exclude=True)
    about: Description = Field(default_factory=Description, exclude=True)

    @property
    def asking(self) -> Asking:
        return Asking.model_validate(self.details | {"answers": self.details.get("answers", {}) | self.choices})

    @property
    def left(self) -> list[str]:
        """`yours`, less what is among the assumptions too."""
        assumed = self.asking.assumption_lines
        return [line for line in self.yours if line not in assumed]

    @property
    def failed_verify(self) -> CommandResult | None:
        return self.about.verify if self.about.verify and not self.about.verify.passed else None

    @property
    def verdict(self) -> str:
        """The summary, for a display that goes on to show `left` and the output of a verify that failed."""
        failed, summary = self.failed_verify, self.summary
        for piece in [*self.about.listed, *([failed.last_words] if failed and failed.tail.strip() else [])]:
            summary = summary.replace(piece, "")
        return one_line(summary)

    def note_verify(self, result: CommandResult | None) -> None:
        if result and result.tree == self.tree:
            self.about.verify, self.tests = result, result.tests

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"agents": {"__all__": {"head", "tree"}}}) | self.details


class Details(BaseModel):
    """All that one workflow has found. Its fields are keys of the run's JSON, and variables of its report."""

    key: ClassVar[str]
    """What stored runs call it."""
    live: ClassVar[set[str]] = set()
    """The fields that `status` shows while the run is open. They go into the memo at every step: keep them small."""
    private: ClassVar[set[str]] = set()
    """The fields that are left out of the JSON."""

    @classmethod
    def of(cls, state: Progress | RunView) -> Self | None:
        """None if the workflow has no part in that run, or had saved nothing yet."""
        return cls.model_validate(state.details | state.private[cls.key]) if cls.key in state.private else None

    @classmethod
    def recover(cls, state: Progress, request: bytes) -> Progress:
        """What the workflow would have said, had it not been terminated in this state."""
        return state

    def as_state(self) -> Progress:
        own = {self.key: self.model_dump(mode="json", include=self.private)}
        return Progress(details=self.model_dump(mode="json", exclude=self.private), private=own)

    def describe(self, view: RunView) -> None:
        """Add what it has to say in the terms that all workflows share."""
