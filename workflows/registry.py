"""The workflows that there are. A folder is imported only when it is asked for, so that `status` stays quick."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from burnish.core.agent import Brief
from burnish.core.settings import Settings
from burnish.providers.choice import ModelChoice, choose_model

if TYPE_CHECKING:
    from burnish.activities.agent_scope import Role


@dataclass(frozen=True)
class Registered:
    name: str
    """Temporal's name for it, which histories hold."""
    folder: str
    has_roles: bool = True
    class_name: str = ""

    @property
    def definition(self) -> type:
        found: type = getattr(import_module(f"burnish.workflows.{self.folder}.workflow"), self.class_name or self.name)
        return found

    @property
    def roles(self) -> "tuple[Role[Any], ...]":
        return import_module(f"burnish.workflows.{self.folder}.agents").ROLES if self.has_roles else ()


WORKFLOWS = {
    one.name: one
    for one in (
        Registered("ReviewedEdit", "reviewed_edit"),
        Registered("RefinePlan", "refine_plan"),
        Registered("ReviewLoop", "review_loop"),
        Registered("Deliver", "deliver", has_roles=False),
        Registered("Recipe", "markdown", has_roles=False, class_name="MarkdownWorkflow"),
    )
}


def all_roles() -> "dict[str, Role[Any]]":
    return {role.name: role for one in WORKFLOWS.values() for role in one.roles}


def role_of(brief: Brief) -> "Role[Any]":
    from burnish.workflows.markdown.agents import actor_role
    from burnish.workflows.markdown.request import ActorFacts

    actor = ActorFacts.model_validate(brief.facts.model_dump(include={"actor"})).actor
    return actor_role(actor) if actor else all_roles()[brief.role]


def role_names(workflow: str | None) -> list[str]:
    return [role.name for role in WORKFLOWS[workflow].roles] if workflow in WORKFLOWS else []


def choices_for(
    settings: Settings, workflow: str | None = None, roles: Iterable[str] | None = None
) -> dict[str, ModelChoice]:
    """By role, for the roles of a workflow. One that has none of its own, and does not say, may use any."""
    if roles is None:
        roles = role_names(workflow) or [*all_roles(), *settings.roles]
    return {role: choose_model(settings, role) for role in roles}
