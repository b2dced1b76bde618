"""What a run starts from, and the notes that the user adds to it."""

from datetime import datetime, timedelta
from enum import IntEnum
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, Field, StringConstraints

from burnish.content.ids import TreeId
from burnish.content.paths import is_within
from burnish.content.text import storable
from burnish.core.commands import CommandResult
from burnish.core.progress import Commit, Status
from burnish.core.settings import Settings
from burnish.core.spend import Limits
from burnish.errors import BurnishError

Configuration = dict[str, dict[str, str]]
"""What each source of settings says, highest rank first: {"burnish.toml": {"roles.skeptic.effort": "high"}}."""


class Place(NamedTuple):
    root: Path
    git_dir: Path
    inode: int | None


def repository_name(git_dir: Path) -> str:
    """One for all of its worktrees."""
    return str(git_dir.parent if git_dir.name == ".git" else git_dir)


class Origin(BaseModel):
    """The user's repository as the run found it."""

    root: Path
    git_dir: Path
    inode: int | None = None
    """Of the git folder, which a rename does not change."""
    worktree: str | None = None
    """Git's name for it, if it is a linked one. That stays when it is moved."""
    branch: str | None = None
    """What it started from, by a name that later commits move: a branch or a pull request. Or else a commit."""
    head: str | None
    """The commit that the run's branch grows from. None in a repository without commits."""
    tree: TreeId
    """The first checkpoint."""
    setup_tree: TreeId | None = None
    """The only tree on which `setup` has the network, where the first checkpoint holds code that is not the user's."""
    checkout_tree: TreeId | None = None
    """What the checkout held, and so what its dependencies were installed for, where that is not `tree`."""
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

    @property
    def place(self) -> Place:
        return Place(self.root, self.git_dir, self.inode)

    @property
    def tree_for_setup(self) -> TreeId:
        return self.setup_tree or self.tree

    def lends(self, path: str) -> bool:
        """Whether the path is the checkout's own, and so must never enter a checkpoint."""
        return is_within(path, [*self.dependencies, *self.copied])


class Shipment(BaseModel):
    """What was uploaded for a run in a bucket."""

    root: Path
    """The checkout, on the machine that started the run."""
    repository: Annotated[str, StringConstraints(pattern="^[0-9a-f]{32}$")]
    parcels: list[str]
    shallow: str = ""
    landmarks: list[str] = []
    """Commits by which another clone of the repository is known."""


class Link(BaseModel):
    """A closed run that a later one goes on from."""

    run: str
    started: datetime
    status: Status
    summary: str
    tree: TreeId
    commits: list[Commit]
    users_tip: str | None = None
    """Its branch, if the user had committed there. The last of `commits` stands in where that is not at hand."""
    assumptions: list[str] = []
    questions: list[str] = []
    """Those that its plan left open."""


def own_queue(run: str) -> str:
    return f"burnish-{run}"


class RunRecord(BaseModel):
    """What the start command froze. Activities read it from the run's folder."""

    id: str
    workflow: str
    title: str
    started: datetime
    origin: Origin
    settings: Settings
    configuration: Configuration | None = None
    """What variables and files said, so that a later run can tell which of them the user has changed."""
    roles: list[str] | None = None
    """Those that it can call, where the workflow's name does not tell."""
    server: str | None = None
    """The external Temporal server and namespace. None is the embedded one."""
    ui_url: str | None = None
    shipment: Shipment | None = None
    chain: list[Link] = []
    """The runs that this one continues, oldest first, with their work as it lies on `origin`."""
    notes_read: int = 0
    """By the earlier runs of its chain."""
    before_the_chain: TreeId | None = None
    """`origin` without the earlier runs' change, if the user had applied that."""
    by_agent: bool = False
    """It was started through MCP."""
    format: int = 1
    """The store's, when the run started."""

    @property
    def starting_tree(self) -> TreeId:
        return self.chain[-1].tree if self.chain else self.origin.tree

    @property
    def first_tree(self) -> TreeId:
        """What its reviewers compare with."""
        return self.before_the_chain or self.origin.tree

    @property
    def earlier_trees(self) -> list[TreeId]:
        """From `first_tree` to `starting_tree`, by each result that the user may have applied."""
        return [*filter(None, [self.before_the_chain]), self.origin.tree, *(link.tree for link in self.chain)]

    def moved_to(self, place: Place) -> Self:
        origin = self.origin.model_copy(update=place._asdict())
        return self.model_copy(update={"origin": origin, "first_place": self.first_place or self.origin.place})

    @property
    def first_root(self) -> Path | None:
        return self.first_place.root if self.first_place else None

    def path_here(self, path: Path) -> Path:
        """A path in the checkout that the run started in, as it is in this one."""
        root = self.first_root
        return self.origin.root / path.relative_to(root) if root and path.is_relative_to(root) else path

    @property
    def starters_root(self) -> Path:
        """The checkout, as the one who started the run knows it."""
        return (self.shipment or self.origin).root

    @property
    def could_be_forged(self) -> bool:
        """By whoever can write to its bucket."""
        return self.shipment is not None

    def may_read(self, path: Path) -> bool:
        return not self.could_be_forged or path.resolve().is_relative_to(self.origin.root)

    first_place: Place | None = Field(default=None, exclude=True)
    """Where it started, if `origin` is elsewhere."""

    ending: int = Field(default=1, exclude=True)
    """A run that is reset in Temporal ends again, on a branch of its own."""

    @property
    def task_queue(self) -> str:
        return self.settings.task_queue or own_queue(self.id)

    @property
    def branch(self) -> str:
        return f"burnish/{self.id}" + (f"-{self.ending}" if self.ending > 1 else "")

    def for_ending(self, ending: int) -> "RunRecord":
        return self.model_copy(update={"ending": ending})


class Release(IntEnum):
    """A history is replayed, so a run keeps the steps of the release that started it: see workflows/legacy/."""

    FIRST = 1
    SECOND = 2
    THIRD = 3


THIS_RELEASE = Release.THIRD
WORKFLOW_TASK_TIMEOUT = timedelta(seconds=6)


class WorkflowInput(BaseModel, serialize_by_alias=True, validate_by_name=True):
    release: Release = Field(default=Release.FIRST, alias="rules")


class RunContext(WorkflowInput):
    """A workflow's first argument."""

    id: str
    settings: Settings
    limits: Limits
    tree: TreeId
    verify_at_start: CommandResult | None = None
    """For a stage, what its run has found already."""
    first_tree: TreeId | None = None
    """Of the chain, in a run that continues another."""
    versions: list[TreeId] = []
    """For a stage, the trees that its run has had."""
    choices: dict[str, str] = {}
    notes_read: int = 0
    """How many of the user's notes earlier runs and stages have dealt with."""


MOST_NOTES = 50
LONGEST_NOTE = 20_000


class Note(BaseModel):
    text: str
    sent: datetime
    read: bool = False
    gist: str | None = Field(default=None, exclude_if=lambda gist: gist is None)
    """What people are shown, where the text also quotes others at length."""


def note_text(text: str) -> str:
    if not text.strip():
        raise BurnishError("the text is empty; say what to do")
    if len(text) > LONGEST_NOTE:
        raise BurnishError(f"the text has {len(text):,} characters, and the limit is {LONGEST_NOTE:,}; shorten it")
    return storable(text).strip()
