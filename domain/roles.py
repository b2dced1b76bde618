"""Agent roles. A role is data: its prompt is activities/templates/prompts/<name>.md."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from domain.agent.facts import Facts
from domain.agent.job import Brief
from domain.agent.submission import Submission
from domain.agent.tools import (
    Blame,
    DeleteFile,
    EditFile,
    EditPlan,
    ListFiles,
    ReadDiff,
    ReadFile,
    ReadLog,
    ReadPlan,
    RunCommand,
    Search,
    Tool,
    WriteFile,
)
from domain.edit.facts import ObjectionFacts, QualityFacts, SpecFacts, TaskFacts
from domain.edit.verdicts import Notes, QualityVerdict, SpecVerdict
from domain.plan.facts import PlanFacts, RevisionFacts
from domain.plan.submissions import PlanReview, Revision
from domain.recipe.actors import Actor, StepResult, tools_of
from domain.recipe.facts import ActorFacts, StepFacts
from domain.review.facts import ClaimFacts, FixFacts, LensFacts, MatchFacts
from domain.review.findings import Findings, Fixes, Matches, Ruling

S = TypeVar("S", bound=Submission)


@dataclass(frozen=True)
class Role(Generic[S]):
    name: str
    tools: tuple[type[Tool], ...]
    submission: type[S]
    max_turns: int
    reads_dependencies: bool = False
    facts: type[Facts] = Facts
    judges_by_rules: bool = False
    """Its tools show the rules as they were before the change."""
    prompt: str = ""
    """The name of its template, if that is not its own."""
    runs_only_in_sandbox: bool = False
    heeds_notes: bool = False
    """It gets the user's notes, as every writer does."""

    @property
    def writes(self) -> bool:
        return WriteFile in self.tools or EditFile in self.tools


_READING = (ReadFile, ListFiles, Search)
_REVIEWING = (*_READING, ReadDiff)
_INVESTIGATING = (*_REVIEWING, ReadLog, Blame)
_WRITING = (*_REVIEWING, EditFile, WriteFile, DeleteFile, RunCommand)

IMPLEMENTER = Role("implementer", _WRITING, Notes, 150, facts=TaskFacts)
SPEC_REVIEWER = Role("spec_reviewer", _REVIEWING, SpecVerdict, 40, facts=SpecFacts, heeds_notes=True)
QUALITY_REVIEWER = Role("quality_reviewer", _REVIEWING, QualityVerdict, 40, facts=QualityFacts, judges_by_rules=True)
EDIT_FIXER = Role("edit_fixer", _WRITING, Notes, 100, facts=ObjectionFacts)

PLAN_REVIEWER = Role(
    "plan_reviewer", _READING, PlanReview, 30, reads_dependencies=True, facts=PlanFacts, heeds_notes=True
)
PLAN_REVISER = Role(
    "plan_reviser",
    (*_READING, ReadPlan, EditPlan),
    Revision,
    30,
    reads_dependencies=True,
    facts=RevisionFacts,
    heeds_notes=True,
)

REVIEWER = Role(
    "reviewer", _INVESTIGATING, Findings, 40, reads_dependencies=True, facts=LensFacts, judges_by_rules=True
)
MATCHER = Role("matcher", _READING, Matches, 10, facts=MatchFacts)
SKEPTIC = Role(
    "skeptic",
    (*_INVESTIGATING, RunCommand),
    Ruling,
    25,
    reads_dependencies=True,
    facts=ClaimFacts,
    judges_by_rules=True,
    runs_only_in_sandbox=True,
)
FIXER = Role("fixer", _WRITING, Fixes, 100, facts=FixFacts)

ROLES: dict[str, Role[Any]] = {role.name: role for role in list(globals().values()) if isinstance(role, Role)}


def actor_role(actor: Actor) -> Role[StepResult]:
    return Role(
        actor.name,
        tools_of(actor),
        StepResult,
        150 if actor.writes else 40,
        facts=StepFacts,
        prompt="actor",
        heeds_notes=True,
    )


def role_of(brief: Brief) -> Role[Any]:
    actor = ActorFacts.model_validate(brief.facts.model_dump(include={"actor"})).actor
    return actor_role(actor) if actor else ROLES[brief.role]
