"""reviewed-edit's agents, and what they are told."""

from burnish.activities.agent_scope import Role
from burnish.activities.checks import TEST_REVIEWER
from burnish.activities.tools.editing import WRITING, RunInScratch
from burnish.activities.tools.reading import REVIEWING
from burnish.content.ids import Ref
from burnish.core.agent import Facts, ShownPart
from burnish.workflows.reviewed_edit.models import EditRequest, Notes, QualityVerdict, SpecVerdict, Version


class TaskFacts(Facts):
    request: EditRequest
    is_begun: bool = False
    assumed: list[str] = []


class ObjectionFacts(TaskFacts):
    version: Version


class SpecFacts(TaskFacts, ShownPart):
    notes: str


class QualityFacts(ShownPart):
    rules: dict[str, Ref]
    notes: str


IMPLEMENTER = Role("implementer", WRITING, Notes, 150, TaskFacts, learns_of_start=True)
_REVIEWING = (*REVIEWING, RunInScratch)
SPEC_REVIEWER = Role("spec_reviewer", _REVIEWING, SpecVerdict, 40, SpecFacts, heeds_notes=True)
QUALITY_REVIEWER = Role("quality_reviewer", _REVIEWING, QualityVerdict, 40, QualityFacts, judges_by_rules=True)
EDIT_FIXER = Role("edit_fixer", WRITING, Notes, 100, ObjectionFacts)
ROLES = (IMPLEMENTER, SPEC_REVIEWER, QUALITY_REVIEWER, EDIT_FIXER, TEST_REVIEWER)
