"""The workflows that there are, and the one view of a run, to which each adds its part.

A folder is imported only when it is asked for, so that `status` stays quick. Each has workflow.py, report.md and, if
it has agents of its own, agents.py with their ROLES.
"""

from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from burnish.content.text import storable
from burnish.core.progress import Outcome, Progress
from burnish.core.settings import Settings
from burnish.core.spend import usage_of
from burnish.core.view import Description, Details, RunView
from burnish.providers.choice import ModelChoice, choose_model
from burnish.store.runs import REPORT, RunStore

if TYPE_CHECKING:
    from burnish.activities.agent_scope import Role


class Registered(NamedTuple):
    name: str
    """Temporal's name for it, which histories hold."""
    word: str
    """With which the ids of its runs begin."""
    folder: str
    story_at: str
    details_at: str
    changes_code: bool = True
    """Otherwise it runs no commands, and has no branch."""

    @property
    def definition(self) -> type:
        return cast("type", self._load(self.story_at))

    @property
    def details(self) -> type[Details]:
        return cast("type[Details]", self._load(self.details_at))

    @property
    def roles(self) -> "tuple[Role[Any], ...]":
        return self._load("agents:ROLES") if find_spec(f"burnish.workflows.{self.folder}.agents") else ()

    def _load(self, name: str) -> Any:
        return resolve_name(f"burnish.workflows.{self.folder}.{name}")


# A workflow comes after those that it has as stages, so that it has the last word in the view of a run.
_ALL = (
    PLAN := Registered("RefinePlan", "plan", "refine_plan", "workflow:RefinePlan", "models:PlanResult", False),
    EDIT := Registered("ReviewedEdit", "edit", "reviewed_edit", "workflow:ReviewedEdit", "models:EditResult"),
    REVIEW := Registered("ReviewLoop", "review", "review_loop", "workflow:ReviewLoop", "record:ReviewResult"),
    DELIVER := Registered("Deliver", "deliver", "deliver", "workflow:Deliver", "models:DeliverResult"),
    MARKDOWN := Registered("Recipe", "run", "markdown", "workflow:MarkdownWorkflow", "request:MarkdownResult"),
)
WORKFLOWS = {one.name: one for one in _ALL}


def workflows_in(state: Progress) -> list[Registered]:
    """Those that have a part in it: the run's own, and its stages."""
    return [one for one in WORKFLOWS.values() if state.private and one.details.key in state.private]


@cache
def all_roles() -> "dict[str, Role[Any]]":
    return {role.name: role for one in WORKFLOWS.values() for role in one.roles}


def choices_for(
    settings: Settings, workflow: str | None = None, roles: Iterable[str] | None = None
) -> dict[str, ModelChoice]:
    """By role, for the roles of a workflow. One that has none of its own, and does not say, may use any."""
    if roles is None:
        own = [role.name for role in WORKFLOWS[workflow].roles] if workflow in WORKFLOWS else []
        roles = own or [*all_roles(), *settings.roles]
    return {role: choose_model(settings, role) for role in roles}


def stored_view(store: RunStore, state: Progress) -> RunView:
    """What the terminal, the JSON, the report and the Web UI all show."""
    record = store.record
    has_ended = isinstance(state, Outcome)
    view = RunView(
        **{name: value for name, value in state if name in RunView.model_fields},
        run=record.id,
        workflow=record.workflow,
        title=record.title,
        repo=storable(str(record.starters_root)),
        step="done" if has_ended else state.steps[-1].title if state.steps else "starting",
        report=store.address(REPORT) if has_ended and store.read(REPORT) is not None else None,
        usage=usage_of(store.spending().charges),
        ui_url=record.ui_url,
        continues=[link.run for link in record.chain],
        assumptions=[line for link in record.chain for line in link.assumptions],
        about=Description(questions=record.chain[-1].questions if record.chain else []),
        notes=store.notes.all(),
        started=record.started,
    )
    for workflow in workflows_in(state):
        if details := workflow.details.of(state):
            details.describe(view)
    view.yours = list(dict.fromkeys([*view.yours, *view.about.questions]))
    view.assumptions = list(dict.fromkeys(view.assumptions))
    return view
