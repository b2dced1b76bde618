"""A run: what it starts from, how far it is, and how it ends."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import BaseModel

from domain.paths import is_within
from domain.settings import Settings
from domain.spend import Limits

Ref: TypeAlias = str
"""The hash of a blob in the run's store."""

TreeId: TypeAlias = str
"""A checkpoint: the hash of a git tree in the private clone."""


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


class Origin(BaseModel):
    """The user's repository as the run found it."""

    root: Path
    git_dir: Path
    head: str | None
    """The commit that the run's branch grows from. None in a repository without commits."""
    tree: TreeId
    """The first checkpoint."""
    other_worktrees: list[Path] = []
    dependencies: list[str] = []
    """Installed dependency folders, which commands see without their being in any tree."""
    submodules: list[str] = []
    large_files: dict[str, str] = {}
    """LFS files, whose contents only the checkout has, with the hash of each one's pointer."""
    copied: list[str] = []
    """Ignored files that each workspace gets a copy of."""
    left_out: list[str] = []
    """Untracked files that are not in the first checkpoint, each with its reason."""

    def lends(self, path: str) -> bool:
        """Whether the path is the checkout's own, and so must never enter a checkpoint."""
        return is_within(path, [*self.dependencies, *self.copied])


class RunRecord(BaseModel):
    """What the start command froze. Activities read it from the run's folder."""

    id: str
    workflow: str
    title: str
    started: datetime
    origin: Origin
    settings: Settings
    server: str | None = None
    """The external Temporal server and namespace. None is the embedded one."""
    ui_url: str | None = None

    @property
    def task_queue(self) -> str:
        return self.settings.task_queue or f"burnish-{self.id}"

    @property
    def branch(self) -> str:
        return f"burnish/{self.id}"


class RunContext(BaseModel):
    """A workflow's first argument."""

    id: str
    settings: Settings
    limits: Limits
    tree: TreeId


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


class Progress(Conclusion, frozen=True):
    """A run's memo: all that `status` can show without a worker."""

    tree: TreeId
    steps: list[Step] = []
    ignored: list[str] = []
    signals_seen: int = 0
    details: dict[str, Any] = {}
    """What is particular to one workflow. Its keys are top-level keys of the run's JSON."""


class Outcome(Progress, frozen=True):
    """A workflow's result."""

    commits: list[Commit] = []
    sections: dict[str, dict[str, Any]] = {}
    """The report templates that tell `details`, each with what more it needs."""
    product: Ref | None = None
    """A document for the next stage to work from."""
    branch: str | None = None
    finished: datetime | None = None
