"""What an actor is told."""

from pydantic import BaseModel

from domain.agent.facts import Facts
from domain.content.ids import Ref
from domain.recipe.actors import Actor
from domain.recipe.format import Artifact
from domain.recipe.visit import Visit


class Mission(BaseModel):
    """What every step of a run works towards."""

    task: Ref
    criteria: Ref | None = None
    rules: dict[str, Ref] = {}


class Value(BaseModel):
    author: str
    text: Ref


class Reading(BaseModel):
    artifact: Artifact
    values: list[Value]


class ActorFacts(Facts):
    """An actor is no built-in role, so each of its briefs carries its definition."""

    actor: Actor | None = None


class StepFacts(ActorFacts):
    mission: Mission
    prompt: Ref
    instruction: Ref
    step: str
    visit: int
    max_runs: int
    routes: dict[str, str]
    reads: list[Reading]
    writes: list[Artifact]
    news: list[Visit]
    cwd: str | None
