"""A change to review with the faults that are known to be in it, and one review of it."""

import hashlib
import json
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from burnish.core.agent import ModelInput, Said, Submission, SubmissionContext
from burnish.core.settings import Text
from burnish.core.spend import Charge
from burnish.errors import BurnishError, explain
from burnish.workflows.review_loop.finding import Entry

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


JUDGE_MODEL = "claude-sonnet-5-5"
"""Figures hold only for one judge, so this does not follow the default model."""


class Pair(ModelInput):
    fault: Said = Field(description="The id of a known fault, such as K1.")
    finding: Said = Field(description="The id of a finding that reports it, such as F1.")


class Pairs(Submission):
    """Name each finding that reports a known fault. An empty list is a good answer when it is true."""

    tool = "submit_pairs"
    pairs: list[Pair]

    def accept(self, context: SubmissionContext) -> Self:
        context.require_known((pair.fault for pair in self.pairs), "faults")
        context.require_known(pair.finding for pair in self.pairs)
        return self


class Configuration(BaseModel, frozen=True):
    name: str
    flags: dict[str, Any]
    key: str
    """Stands for the settings that can change what a review finds."""


class Trial(BaseModel):
    """What is kept, so that a restart goes on from it."""

    run: str | None = None
    findings: list[Entry] | None = None
    """None until the run has given a verdict."""
    failure: str = ""
    """Why there is no verdict."""
    has_ended: bool = False
    review_usd: float = 0
    judge_charges: list[Charge] = []
    judgements: dict[str, list[Pair]] = {}
    """By the judge, and the faults that it was shown."""

    def note_findings(self, ledger: list[Entry]) -> None:
        """A verify command that fails is no reviewer's catch, nor a reviewer's mistake."""
        self.findings = [entry for entry in ledger if entry.is_arguable]

    @property
    def judge_usd(self) -> float:
        return sum(charge.cost_usd or 0 for charge in self.judge_charges)

    @property
    def cost_usd(self) -> float:
        return self.review_usd + self.judge_usd


class Seat(BaseModel, frozen=True):
    """The place of one trial in an evaluation."""

    case: Case
    configuration: Configuration
    repeat: int
    judge: str

    @property
    def key(self) -> str:
        return digest(self.case.change_key, self.configuration.key, self.repeat)

    @property
    def judgement_key(self) -> str:
        return digest(self.judge, [fault.model_dump() for fault in self.case.expected])

    def pairs_in(self, trial: Trial) -> list[Pair] | None:
        """None if there is no verdict, or none that this judge has labelled."""
        return trial.judgements.get(self.judgement_key)

    def is_settled(self, trial: Trial) -> bool:
        """A review that ended with no verdict is not tried again, which would pay twice and count only the luckier."""
        return trial.has_ended and (trial.findings is None or self.pairs_in(trial) is not None)


class Plan(BaseModel, frozen=True):
    cases: list[Case]
    configurations: list[Configuration]
    repeats: int
    judge: str

    @property
    def seats(self) -> list[Seat]:
        """Case by case, so that configurations can be compared wherever the money runs out.

        They take turns to go first, because the first pays for a prompt cache that the others may read.
        """
        seats: list[Seat] = []
        order = self.configurations
        for case in self.cases:
            order = order if case.is_control or not seats else [*order[1:], order[0]]
            for repeat in range(self.repeats):
                seats += [Seat(case=case, configuration=one, repeat=repeat, judge=self.judge) for one in order]
        return seats
