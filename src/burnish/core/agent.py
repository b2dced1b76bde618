"""What an agent is given, what it carries from turn to turn, and what it hands in."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, Union, get_args, get_origin

from pydantic import BaseModel, Field, StringConstraints, model_validator
from pydantic_core import from_json

from burnish.content.ids import Ref, TreeId
from burnish.core.commands import Install
from burnish.core.record import WorkflowInput
from burnish.core.spend import Limits, Pause
from burnish.errors import ToolError


class Facts(BaseModel, extra="allow"):
    """Each role has a subclass. In transit they are all this class, and a new field needs a default."""


class ShownPart(Facts):
    """One part of a change, for a prompt that includes parts/change.md."""

    overview: Ref
    diff: Ref
    part: int
    parts: int
    order: int = 0
    """The seed for the order of its files. It is never shown."""


MAX_STRIKES = 4
MAX_REJECTIONS = 4
MAX_REPEATS = 3
"""An agent is told when it has made one call so often, and is stopped if so many more turns bring nothing new."""
_CALLS_REMEMBERED = 24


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
    dependencies: str = ""
    """The key of the install that it last heard of."""
    draft: Ref | None = None
    notes: int = 0
    """How many of the user's notes it had when it last replied."""
    recent: str = ""
    """A digest of each of its last calls, with the result and the tree."""
    circling: tuple[int, str] | None = None
    """The turn at which it was told that it repeats itself, and the call."""

    def after_call(self, digest: str, call: str) -> "AgentState":
        recent = [*self.recent.split(), digest][-_CALLS_REMEMBERED:]
        times = recent.count(digest)
        circling = None if times == 1 else self.circling or ((self.turn, call) if times >= MAX_REPEATS else None)
        return self.but(recent=" ".join(recent), circling=circling)

    def but(self, **changes: object) -> "AgentState":
        return self.model_copy(update=changes)

    def exhausted(self, max_turns: int) -> str | None:
        """Why the agent gets no more turns."""
        if self.rejections >= MAX_REJECTIONS:
            return f"its submission was invalid {MAX_REJECTIONS} times"
        if self.strikes >= MAX_STRIKES:
            return f"{MAX_STRIKES} replies in a row had no usable tool call"
        if self.circling and self.turn >= self.circling[0] + MAX_REPEATS:
            return f"it kept repeating the same calls with the same results, also when told ({self.circling[1]})"
        if self.turn >= max_turns:
            return f"it ran out of turns ({max_turns})"
        return None


class AgentJob(WorkflowInput):
    title: str
    brief: Brief
    max_turns: int
    limits: Limits
    state: AgentState | None = None
    """Set when the agent goes on after a pause, or as a new execution."""
    started: datetime | None = None
    """Set in the stored copy."""


class PendingCall(BaseModel):
    """A command, which cannot be repeated for free, and so gets an activity of its own."""

    reply: Ref
    index: int
    summary: str


class TurnResult(BaseModel):
    """The result of one step of an agent. The last one is the agent's result."""

    submission: dict[str, Any] | None = None
    failure: str | None = None
    is_hopeless: bool = False
    """Another agent with the same brief would fail in the same way."""
    pause: Pause | None = None
    install: Install | None = None
    """Once the user has decided on it, the agent goes on."""
    pending: PendingCall | None = None
    state: AgentState

    @property
    def is_final(self) -> bool:
        return self.submission is not None or self.pause is not None or self.failure is not None


class ScratchFile(BaseModel):
    """It travels as text, so that a report can show it and a later run can use it."""

    path: str
    text: str
    is_executable: bool = False


Said = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _is_list(annotation: Any) -> bool:
    kinds = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return str not in kinds and any(get_origin(kind) is list for kind in kinds)


class ModelInput(BaseModel):
    """Something a model wrote. Models send null for what they mean to leave out, and a list as a string of JSON."""

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given = {key: value for key, value in data.items() if value is not None}
        for name, value in given.items():
            known = cls.model_fields.get(name)
            if known and isinstance(value, str) and _is_list(known.annotation):
                with suppress(ValueError, TypeError):
                    given[name] = from_json(value)
        return given

    @classmethod
    def from_call(cls, arguments: Any) -> Self:
        """An argument that went unheard would leave the model believing in what did not happen."""
        names = [one.alias or name for name, one in cls.model_fields.items()]
        given = arguments if isinstance(arguments, dict) else {}
        if unknown := [name for name, value in given.items() if name not in names and value is not None]:
            raise ToolError(f"there is no argument {', '.join(unknown)}; this tool takes {', '.join(names)}")
        return cls.model_validate(arguments)


@dataclass(frozen=True)
class SubmissionContext:
    """What a submission is checked against."""

    ids: Mapping[str, Any] = field(default_factory=dict)
    """The brief's context, such as the ids of the findings that the agent was shown."""
    has_path: Callable[[str], bool] = bool
    """Whether the agent's tree, or the one that it is compared with, has this path."""
    first_draft: str | None = None
    draft: str | None = None
    was_sent_back: bool = False
    take_from_scratch: Callable[[str, list[str]], list[ScratchFile]] = lambda command, paths: []
    """The files that a command needs, of those at these paths. It raises a ToolError if they will not do."""

    def require_known(self, ids: Iterable[str], key: str = "findings") -> None:
        if unknown := sorted(set(ids) - set(self.ids[key])):
            raise ToolError(f"unknown ids: {', '.join(unknown)}; use only {', '.join(self.ids[key])}")


class Submission(ModelInput):
    """The input of an agent's one `submit_*` tool. A subclass's docstring is the tool's description.

    Its fields are parsed again whenever a history is replayed, so they never become stricter: checks go in `accept`.
    """

    tool: ClassVar[str]

    def accept(self, context: SubmissionContext) -> Self:
        """Called once, when the model submits. Returns what is stored, or raises a ToolError to send it back."""
        return self


class Authored(Submission):
    """That of an agent which may have changed files."""

    commit_message: str = Field("", description="If you changed files: a subject line, a blank line and a body.")
