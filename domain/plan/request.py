"""Plans, their JSON companions, and refine-plan's request."""

import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from domain.content.outline import sections
from domain.errors import explain
from domain.run import Ref

_ORCHESTRATION_SECTIONS = {"overview", "steps", "dependencies", "risks", "questions"}
# Web frameworks name folders and files (group), (.)intercepted, [id], [[...slug]], +page and $id.
_BRACKETED = r"\[\[?[\w.=-]+\]\]?|\([\w.-]+\)(?=/|\w)"
_FIRST_NAME = rf"(?:[\w.@-]+|(?:{_BRACKETED})(?=/))"
_PATH = re.compile(rf"(?<![\w/.:@~-])(/?{_FIRST_NAME}(?:/(?:[\w.@+$-]|{_BRACKETED})+)*/?)")
_FILE_NAME = re.compile(r"/[^/]*\.[a-z][a-z0-9]{0,9}$|[\w-]{2}\.[a-z]$|\w\.[a-z][a-z0-9]{1,4}$")


class PlanRequest(BaseModel):
    plan_path: Path
    plan: Ref
    companion: Ref | None
    draft: Ref
    orchestration: bool
    ticket_source: str
    ticket: Ref
    out: Path
    slug: str
    named_paths: Ref
    """Which of the paths that the plan names exist, as a list for the reviewer."""
    rules: dict[str, Ref] = {}


class Draft(BaseModel):
    """The reviser's copy."""

    plan: str
    companion: str | None

    def reads_like(self, other: "Draft") -> bool:
        return f"{self.plan} {self.companion}".split() == f"{other.plan} {other.companion}".split()


class PlanStep(BaseModel, coerce_numbers_to_str=True):
    id: str = Field(min_length=1)
    title: str
    description: str = ""
    files: list[Any] = []
    acceptance_criteria: list[Any] | str = Field([], alias="acceptanceCriteria")
    depends_on: list[str] = Field([], alias="dependsOn")


class Companion(BaseModel):
    overview: Any = ""
    steps: list[PlanStep]
    risks: list[Any] = []
    questions: list[Any] = []

    @model_validator(mode="after")
    def _steps_can_be_ordered(self) -> Self:
        ids = Counter(step.id for step in self.steps)
        if repeated := [name for name, times in ids.items() if times > 1]:
            raise ValueError(f"step ids are not unique: {', '.join(repeated)}")
        if unknown := [name for step in self.steps for name in step.depends_on if name not in ids]:
            raise ValueError(f"dependsOn names unknown steps: {', '.join(unknown)}")
        try:
            TopologicalSorter({step.id: step.depends_on for step in self.steps}).prepare()
        except CycleError as error:
            raise ValueError(f"the steps depend on each other in a cycle: {' -> '.join(error.args[1])}") from error
        return self


def companion_fault(text: str) -> str | None:
    try:
        Companion.model_validate_json(text)
    except ValidationError as error:
        return explain(error)
    return None


def is_orchestration_plan(name: str, text: str) -> bool:
    words = {word for section in sections(text) for word in re.findall("[a-z]+", section.title.lower())[:3]}
    return name.lower().endswith("orchestration-plan.md") or words >= _ORCHESTRATION_SECTIONS


def named_paths(text: str) -> list[str]:
    """What looks like a path: a file name with an ending, a folder with its slash, or a slashed name set as code."""
    in_code = set(re.findall(r"`([^`\n]+)`", text))
    spaced = [span for span in sorted(in_code) if re.fullmatch(r"[\w.-]+/[\w ./-]+\.\w+", span)]
    words = (word.rstrip(".") for word in _PATH.findall(text.replace("](", "] (")))
    paths = [
        word for word in words if _FILE_NAME.search(word) or word.endswith("/") or ("/" in word and word in in_code)
    ]
    return list(dict.fromkeys([*paths, *spaced]))
