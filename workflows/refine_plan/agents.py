"""refine-plan's agents, what they are told, and the tools that edit a plan."""

from typing import Literal

from burnish.activities.agent_scope import AgentScope, Role, Tool
from burnish.activities.tools.reading import READING, Paged
from burnish.content.edits import replace_once
from burnish.content.ids import Ref
from burnish.core.agent import AgentState, Facts
from burnish.core.questions import AnswerSheet
from burnish.errors import ToolError
from burnish.workflows.refine_plan.models import Coverage, Draft, PlanFinding, PlanRequest, PlanReview, Revision


class PlanFacts(Facts):
    request: PlanRequest


class RevisionFacts(PlanFacts):
    findings: dict[str, PlanFinding]
    sheet: AnswerSheet
    coverage: list[Coverage] = []


class ReadPlan(Paged):
    """Read your copy of the plan, or of its companion, as it stands now."""

    tool = "read_plan"
    file: Literal["plan", "companion"] = "plan"

    def use(self, scope: AgentScope, state: AgentState) -> str:
        return self.numbered_page(_open(scope, state, self.file)[1])


class EditPlan(Tool):
    """Replace one piece of your copy of the plan, or of its JSON companion. `old` must match exactly once."""

    tool = "edit_plan"
    old: str
    new: str
    file: Literal["plan", "companion"] = "plan"

    def use(self, scope: AgentScope, state: AgentState) -> tuple[str, AgentState]:
        draft, text = _open(scope, state, self.file)
        edited = draft.model_copy(update={self.file: replace_once(text.encode(), self.old, self.new).decode()})
        return f"Edited the {self.file}.", state.but(draft=scope.store.put(edited.model_dump_json()))


def _open(scope: AgentScope, state: AgentState, file: str) -> tuple[Draft, str]:
    draft = Draft.model_validate_json(scope.store.get(Ref(str(state.draft))))
    text = draft.plan if file == "plan" else draft.companion
    if text is None:
        raise ToolError("this plan has no companion")
    return draft, text


_REVISING = (*READING, ReadPlan, EditPlan)
PLAN_REVIEWER = Role("plan_reviewer", READING, PlanReview, 30, PlanFacts, reads_dependencies=True, heeds_notes=True)
PLAN_REVISER = Role("plan_reviser", _REVISING, Revision, 30, RevisionFacts, reads_dependencies=True, heeds_notes=True)
ROLES = (PLAN_REVIEWER, PLAN_REVISER)
