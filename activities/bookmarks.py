"""Keeping a recipe's place in the store, so that a run that was terminated can be continued from there."""

from pydantic_core import to_jsonable_python

from adapters.storage.runs import REQUEST, RunStore
from domain.edit.request import EditRequest
from domain.recipe.request import Bookmark, RecipeDetails, RecipeRequest, RecipeResult, Verdicts
from domain.recipe.visit import Occasion, Result, Visit
from domain.run import Outcome

_BOOKMARK = "bookmark.json"


def note_visit(store: RunStore, occasion: Occasion, result: Result, verdicts: Verdicts | None = None) -> Result:
    """A retry, or a reset in Temporal, writes over the visits from its place on."""
    old = store.read_model(_BOOKMARK, Bookmark) or Bookmark()
    visits = [*old.visits[: occasion.place - 1], Visit.of(occasion, result)]
    store.write(_BOOKMARK, Bookmark(visits=visits, verdicts=verdicts or old.verdicts).model_dump_json())
    return result


def recipe_request(store: RunStore) -> RecipeRequest | None:
    return store.read_model(REQUEST, RecipeRequest) if store.record.workflow == "Recipe" else None


def with_its_visits(store: RunStore, outcome: Outcome) -> Outcome:
    """What a terminated recipe would have said of itself."""
    if not (request := recipe_request(store)):
        return outcome
    bookmark, recipe, step = store.read_model(_BOOKMARK, Bookmark) or Bookmark(), request.recipe, request.first_step
    for last in bookmark.visits[-1:]:
        step = recipe.step(recipe.step(last.step).routes[last.route])
    request.verdicts = bookmark.verdicts or request.verdicts
    edit = outcome.sections.get("reviewed_edit")
    request.verdicts.keep(outcome.details, EditRequest.model_validate(edit["request"]) if edit else None)
    details = RecipeDetails.within(outcome.details) or RecipeDetails(recipe=recipe.name, questions=[])
    result = RecipeResult.at(step, bookmark.visits, details)
    of_stages = {name: facts for name, facts in outcome.sections.items() if name != "recipe"}
    sections = {"recipe": to_jsonable_python(request.section())} | of_stages
    return outcome.model_copy(update={"details": outcome.details | result, "sections": sections})
