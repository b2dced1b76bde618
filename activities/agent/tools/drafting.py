"""The tools that work on the reviser's copy of a plan."""

from activities.agent.scope import AgentScope
from activities.agent.tools.reading import numbered_page
from domain.agent.job import AgentState
from domain.agent.tools import EditPlan, ReadPlan
from domain.content.replacing import replace_once
from domain.errors import ToolError
from domain.plan.draft import Draft
from domain.run import Ref


def read_plan(scope: AgentScope, state: AgentState, asked: ReadPlan) -> str:
    return numbered_page(_open(scope, state, asked.file)[1], asked)


def edit_plan(scope: AgentScope, state: AgentState, asked: EditPlan) -> tuple[str, AgentState]:
    draft, text = _open(scope, state, asked.file)
    edited = draft.model_copy(update={asked.file: replace_once(text.encode(), asked.old, asked.new).decode()})
    return f"Edited the {asked.file}.", state.but(draft=scope.store.put(edited.model_dump_json()))


def _open(scope: AgentScope, state: AgentState, file: str) -> tuple[Draft, str]:
    draft = Draft.model_validate_json(scope.store.get(Ref(str(state.draft))))
    text = draft.plan if file == "plan" else draft.companion
    if text is None:
        raise ToolError("this plan has no companion")
    return draft, text
