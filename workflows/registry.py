"""The workflows that there are. A folder is imported only when it is asked for, so that `status` stays quick.

Each folder has workflow.py, report.md and, if it has agents of its own, agents.py with their ROLES.
"""

from collections.abc import Iterable
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from burnish.core.progress import Progress
from burnish.core.settings import Settings
from burnish.core.view import Details
from burnish.providers.choice import ModelChoice, choose_model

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
        found: type = self._load(self.story_at)
        return found

    @property
    def details(self) -> type[Details]:
        found: type[Details] = self._load(self.details_at)
        return found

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
