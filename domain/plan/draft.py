"""A plan as its reviser edits it, and its JSON companion."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from domain.errors import explain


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
