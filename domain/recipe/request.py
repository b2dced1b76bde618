"""What a run of a recipe starts from, and its keys in the run's JSON."""

from pydantic import BaseModel

from domain.content.ids import Ref, TreeId
from domain.edit.request import EditRequest
from domain.plan.details import Asking
from domain.recipe.facts import Mission, Reading, StepFacts, Value
from domain.recipe.format import Action, Step
from domain.recipe.recipe import Recipe
from domain.recipe.trail import Trail, Visit
from domain.review.details import ReviewResult
from domain.review.ledger import Entry, Ledger
from domain.review.request import ReviewRequest
from domain.run.details import Details
from domain.run.settings import Severity


class KeptLedger(BaseModel):
    findings: list[Entry]
    judged_on: TreeId


class RecipeRequest(BaseModel):
    recipe: Recipe
    written: Ref = Ref("")
    """What it was compiled from."""
    title: str
    base: TreeId | None = None
    """The tree whose rules hold."""
    mission: Mission
    prompts: dict[str, Ref] = {}
    """By actor."""
    instructions: dict[str, Ref] = {}
    """By step, like the next two. Each visit's brief is in the history, so it holds only a hash."""
    edits: dict[str, EditRequest] = {}
    reviews: dict[str, ReviewRequest] = {}
    ledgers: dict[str, KeptLedger] = {}
    """By the base of the change. Without them, a tree that failed its review could pass by being sent again."""
    folder: Ref | None = None
    """The files beside the workflow's own, if a command asks for them."""
    earlier: list[Visit] = []
    """Of the runs that this one continues."""
    begins_at: str | None = None

    @property
    def first_step(self) -> Step:
        return self.recipe.step(self.begins_at) if self.begins_at else self.recipe.entry

    def keep_ledger(self, details: Details) -> None:
        if (review := ReviewResult.within(details)) and review.rounds:
            self.ledgers[review.base] = KeptLedger(findings=review.findings, judged_on=review.rounds[-1].tree_after)

    def review_of(self, step: Step, tree: TreeId, floor: Severity) -> ReviewRequest:
        review = self.reviews[step.name]
        if not (kept := self.ledgers.get(review.base)):
            return review
        ledger = Ledger(floor=floor, entries=[entry.model_copy() for entry in kept.findings])
        ledger.carry_over(tree_changed=tree != kept.judged_on)
        return review.model_copy(update={"findings": ledger.entries})

    def facts_for(self, step: Action, trail: Trail) -> StepFacts:
        def reading(name: str) -> Reading:
            values = [
                Value(
                    author=f"{visit.actor or visit.type}, in step {visit.step}, visit {visit.number}",
                    text=visit.artifacts[name],
                )
                for visit in trail.writers(name)
            ]
            return Reading(artifact=self.recipe.artifact(name), values=values)

        return StepFacts(
            actor=self.recipe.actors[step.actor],
            mission=self.mission,
            prompt=self.prompts[step.actor],
            instruction=self.instructions[step.name],
            step=step.name,
            visit=trail.next_number(step),
            max_runs=step.max_runs,
            routes=step.routes,
            reads=[reading(name) for name in step.reads],
            writes=[self.recipe.artifact(name) for name in step.writes],
            news=trail.news_for(step),
            cwd=self.recipe.cwd,
        )


class RecipeDetails(Asking):
    recipe: str


class RecipeResult(RecipeDetails):
    visits: list[Visit]
    terminal: str | None = None
    stopped_at: str | None = None
    """The step that was cut short, or had reached its cap."""
