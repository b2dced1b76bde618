"""A change to review, and the faults that are known to be in it."""

import hashlib
import json
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from domain.errors import BurnishError, explain
from domain.run.settings import Text

MAX_CASES = 10_000
MAX_FAULTS = 200
CASES_BYTES = 32 * 1024 * 1024
"""A file of cases, or one of a benchmark's files."""

CommitId = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]


class Fault(BaseModel, frozen=True, extra="forbid"):
    text: Text
    path: str | None = None
    line: int | None = None
    fix: CommitId | None = None
    """The commit that it was mined from."""


class Case(BaseModel, frozen=True, extra="forbid"):
    id: Text
    repo: Annotated[Text, StringConstraints(pattern=r"^[^\x00]*$")]
    """A folder, or a URL that git can fetch."""
    base: CommitId
    head: CommitId
    expected: list[Fault] = Field(max_length=MAX_FAULTS)
    patch: str | None = None
    """Makes it a control: this is applied to `head` and mends what is `expected`, which must then not be found."""

    @property
    def is_control(self) -> bool:
        return self.patch is not None

    @property
    def change_key(self) -> str:
        """What a review depends on. Moving the repository or rewording a fault is no reason to pay for another."""
        return digest(self.id, self.base, self.head, self.patch)

    def as_line(self) -> str:
        return json.dumps(self.model_dump(exclude_none=True))


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def parse_cases(text: str, name: str) -> list[Case]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip()]
    if len(lines) > MAX_CASES:
        raise BurnishError(f"{name} has over {MAX_CASES:,} cases; split it")
    cases: dict[str, Case] = {}
    for number, line in lines:
        try:
            case = Case.model_validate_json(line)
        except ValidationError as error:
            raise BurnishError(f"line {number} of {name} is not a case ({explain(error)}); mend that line") from error
        if cases.setdefault(case.id, case) is not case:
            raise BurnishError(f'line {number} of {name} repeats the id "{case.id}"; give each case its own')
    return list(cases.values())
