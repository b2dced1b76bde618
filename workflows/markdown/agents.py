"""An actor as an agent: the tools that its file names, and its role."""

from typing import Any

from burnish.activities.agent_scope import Role, Tool
from burnish.activities.tools.editing import DeleteFile, EditFile, WriteFile
from burnish.activities.tools.reading import ListFiles, ReadDiff, ReadFile, Search
from burnish.activities.tools.running import RunCommand
from burnish.core.agent import Brief
from burnish.workflows.markdown.actors import Actor, StepResult, ToolName
from burnish.workflows.markdown.request import ActorFacts, StepFacts
from burnish.workflows.registry import all_roles

ROLES = ()
"""Actors take their place."""

_TOOLS: dict[ToolName, tuple[type[Tool], ...]] = {
    "read": (ReadFile, ReadDiff),
    "find": (ListFiles,),
    "ls": (ListFiles,),
    "grep": (Search,),
    "edit": (EditFile,),
    "write": (WriteFile, DeleteFile),
    "bash": (RunCommand,),
}


def tools_of(actor: Actor) -> tuple[type[Tool], ...]:
    return tuple(dict.fromkeys(tool for name, given in _TOOLS.items() if name in actor.tools for tool in given))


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
    """Of any agent, built in or not."""
    actor = ActorFacts.model_validate(brief.facts.model_dump(include={"actor"})).actor
    return actor_role(actor) if actor else all_roles()[brief.role]
