"""What a workflow's or an actor's file can say. The keys are pi-relay's, with two step types and a few keys added."""

import re
from posixpath import normpath
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from burnish.core.settings import Effort, RoleSettings, Text

SUCCESS, FAILURE = "success", "failure"
"""The routes of a step that nobody chooses a route for."""

DEFAULT_RUNS = 10


def require_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_][\w.:-]{0,127}", name, re.ASCII):
        raise ValueError("a name has at most 128 letters, digits and _ . : - and no spaces")
    return name


def _inside(path: str) -> str:
    if path.startswith("/") or ".." in normpath(path).split("/"):
        raise ValueError("a path is relative, and stays inside the repository")
    return normpath(path)


Name = Annotated[str, AfterValidator(require_name)]
InsidePath = Annotated[Text, AfterValidator(_inside)]
Runs = Annotated[int, Field(ge=1, le=10_000)]


class Parameter(BaseModel):
    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_-]*$")]
    description: str = ""
    default: str | None = None
    required: bool = Field(True, exclude=True)
    """Older files have it. As in pi-relay, only `default` counts."""


class FrontMatter(BaseModel):
    name: Name
    description: Text
    parameters: list[Parameter] = []


ToolName = Literal["read", "edit", "write", "grep", "find", "ls", "bash"]


def _between_commas(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _as_effort(thinking: object) -> object:
    return "low" if thinking in ("off", "minimal") else thinking


class Actor(BaseModel, frozen=True):
    """The front matter of an actor's file. The body is its prompt."""

    name: Name
    description: Text
    tools: Annotated[tuple[ToolName, ...], BeforeValidator(_between_commas)] = ("read", "edit", "write", "bash")
    model: Annotated[Text, Field(pattern="[^/]$")] | None = None
    thinking: Annotated[Effort | None, BeforeValidator(_as_effort)] = None

    @property
    def writes(self) -> bool:
        return "edit" in self.tools or "write" in self.tools

    @property
    def settings(self) -> RoleSettings:
        """pi-relay's files can name a provider before the model. Here the provider is the user's to choose."""
        return RoleSettings(model=self.model and self.model.removeprefix("anthropic/"), effort=self.thinking)


class Artifact(BaseModel, serialize_by_alias=True):
    name: Name
    description: str = ""
    fields: list[Text] = []
    """A guide for its writers, and no schema: real workflows ask for values with other fields."""
    is_list: bool = Field(False, alias="list")

    @property
    def is_text(self) -> bool:
        return not (self.fields or self.is_list)


class Action(BaseModel):
    type: Literal["action"]
    name: Name
    actor: Name
    instruction: Text
    routes: Annotated[dict[Name, Name], Field(min_length=1)]
    reads: list[Name] = []
    writes: list[Name] = []
    max_runs: Runs = DEFAULT_RUNS


class Ask(BaseModel):
    type: Literal["ask"]
    name: Name
    question: Annotated[Text, Field(max_length=2_000)]
    options: Annotated[dict[Annotated[Text, Field(max_length=200)], Name], Field(min_length=1, max_length=20)]
    max_runs: Runs = DEFAULT_RUNS

    @property
    def routes(self) -> dict[str, str]:
        return self.options


class _SucceedsOrFails(BaseModel):
    name: Name
    on_success: Name
    on_failure: Name

    @property
    def routes(self) -> dict[str, str]:
        return {SUCCESS: self.on_success, FAILURE: self.on_failure}


class Command(_SucceedsOrFails):
    type: Literal["command"]
    command: Text
    timeout: Annotated[float, Field(gt=0, le=12 * 60 * 60)] = 600
    reads: list[Name] = []
    writes: list[Name] = []
    keep_changes: bool = True
    max_runs: Runs | None = None


class FilesExist(_SucceedsOrFails):
    type: Literal["files_exist"]
    paths: Annotated[list[InsidePath], Field(min_length=1, max_length=100)]
    max_runs: Runs | None = None


class Workflow(_SucceedsOrFails):
    type: Literal["workflow"]
    workflow: Literal["reviewed-edit", "review-loop"]
    task: Text | None = None
    criteria: Text | None = None
    scope: Literal["run", "branch"] | None = None
    """What review-loop reads: this run's change, or with it all that the branch has added to its base."""
    max_runs: Runs = DEFAULT_RUNS


class Terminal(BaseModel):
    type: Literal["terminal"]
    name: Name
    outcome: Literal["success", "failure"]
    summary: Text
    requires: list[Text] | None = None
    must_change: bool = False

    @property
    def routes(self) -> dict[str, str]:
        return {}


CheckStep = Command | FilesExist
"""A step that needs no model and no person, and so can simply be run again."""

Work = Action | CheckStep | Ask | Workflow
Step = Work | Terminal
STEP_TYPES: dict[str, type[Step]] = {
    "action": Action,
    "command": Command,
    "files_exist": FilesExist,
    "ask": Ask,
    "workflow": Workflow,
    "terminal": Terminal,
}


class Body(BaseModel):
    task: Text
    success_criteria: str = ""
    artifacts: list[Artifact] = []
    entry_step: Name | None = None
    cwd: InsidePath | None = None
    steps: Annotated[list[Annotated[Step, Field(discriminator="type")]], Field(min_length=1)]


FILE_BYTES = 128 * 1024
"""A workflow or actor file."""

YAML_DEPTH = 12
YAML_VALUES = 10_000
"""With every alias counted as what it stands for."""

FILLED_BYTES = 768 * 1024
"""A workflow with its parameters filled in. It has to fit into one Temporal payload."""

COMMAND_BYTES = 100_000
"""Linux allows one argument of a program little more."""

STEPS = 64

VISITS = 500
"""In one run, to all steps together. Temporal ends a workflow whose history outgrows its limit."""

ARTIFACT_BYTES = 1024 * 1024
"""One value that a command writes."""

FOLDER_FILES = 500
FOLDER_BYTES = 8 * 1024 * 1024
"""A folder of workflows or actors, and the copy of one that commands see."""
