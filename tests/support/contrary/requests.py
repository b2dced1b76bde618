"""What the start commands would send, for each kind of run."""

import json
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

from adapters.recipes.catalogue import SHIPPED, read_source
from client.starting.continuing import Sequel
from domain.deliver import DeliverRequest
from domain.edit.request import EditRequest
from domain.plan.request import PlanRequest
from domain.recipe.compiler import Written, compile_recipe
from domain.recipe.facts import Mission
from domain.recipe.request import RecipeRequest
from domain.recipe.source import Source
from domain.review.request import ReviewRequest
from domain.review.standard import Standard, built_in_lenses
from domain.run.settings import Settings
from tests.support.contrary.activities import FORMAT
from tests.support.contrary.world import VERIFY
from tests.support.recipes import BAD, OK, action, command, requiring, workflow_text

_WORK_UNTIL_GREEN = (
    action("work", routes={"done": "check", "stuck": "bad"}, max_runs=3),
    command("check", VERIFY, on_success="then", on_failure="work"),
)
_RECIPES = {
    "gated recipe": (
        *_WORK_UNTIL_GREEN,
        action("then", "reviewer", routes={"approve": "ship", "object": "work"}),
        "{type: ask, name: ship, question: Ship it?, options: {ship: ok, format: format, more: work}}",
        command("format", FORMAT),
        requiring("check", "then=approve"),
    ),
    "ungated recipe": (*_WORK_UNTIL_GREEN, action("then", max_runs=2), OK),
    "staged recipe": (
        "{type: workflow, name: edit, workflow: reviewed-edit, on_success: loop, on_failure: work}",
        "{type: workflow, name: loop, workflow: review-loop, on_success: ok, on_failure: work, max_runs: 3}",
        action("work", routes={"done": "loop", "stuck": "bad"}, max_runs=3),
        requiring("loop"),
    ),
}
PLAN = PlanRequest(
    **dict.fromkeys(["plan", "ticket", "named_paths", "slug", "ticket_source", "plan_path", "out"], "Greet."),
    draft=json.dumps({"plan": "Greet.", "companion": None}),
    companion=None,
    orchestration=False,
)
EDIT = EditRequest(title="Add the feature", task="Add the feature.", criteria="It is there.", verify=VERIFY)


def review(settings, base, **more):
    return ReviewRequest(base=base, standard=Standard(lenses=built_in_lenses(settings["lenses"])), **more)


def first_request(kind, settings, base):
    """The workflow's type too."""
    if kind in _RECIPES:
        written, recipe = _compiled(kind)
        return "Recipe", RecipeRequest(
            recipe=recipe,
            written=written.model_dump_json(),
            title=EDIT.title,
            mission=Mission(task=EDIT.task),
            prompts=dict.fromkeys(recipe.actors, ""),
            instructions={step.name: "" for step in recipe.steps},
            edits={step.name: EDIT for step in recipe.stages("reviewed-edit")},
            reviews={step.name: review(settings, base, must_be_green=True) for step in recipe.stages("review-loop")},
        )
    return {
        "refine-plan": ("RefinePlan", PLAN),
        "reviewed-edit": ("ReviewedEdit", EDIT),
        "deliver": ("Deliver", DeliverRequest(plan=PLAN, edit=EDIT, review=review(settings, base))),
    }[kind]


class _Sequel(Sequel):
    def _plan(self, old):
        """The real one reads the plan from the disk."""
        return old


def continuation(run, outcome, settings, notes):
    """The product's own, given a start command and a store that do nothing."""
    texts = SimpleNamespace(get=str, put=str)
    launch = SimpleNamespace(
        workflow=run.workflow,
        title=EDIT.title,
        settings=Settings(**settings),
        origin=SimpleNamespace(tree=run.first_tree),
        notes_read=outcome.notes_read,
        store=texts,
        shown={},
        rules=SimpleNamespace(holding_for=dict),
        tell=lambda *_: None,
    )
    edit = outcome.sections.get("reviewed_edit")
    earlier = SimpleNamespace(
        outcome=outcome,
        record=SimpleNamespace(starting_tree=run.tree, id="earlier", settings=launch.settings),
        store=texts,
        request=lambda model: model.model_validate_json(run.request.model_dump_json()),
        edit_request=edit and EditRequest.model_validate(edit["request"]),
    )
    found = {"return_value": review(settings, run.first_tree).standard}
    with (
        patch("client.starting.continuing.find_standard", **found),
        patch("client.starting.continuing.dismissals_for", return_value=[]),
        patch("client.starting.recipe.find_standard", **found),
        patch("client.starting.recipe.dismissals_for", return_value=[]),
    ):
        return _Sequel(launch, earlier, [SimpleNamespace(text="More.")] * notes, None).request()


@cache
def _compiled(kind):
    actors = {name: read_source(SHIPPED / "actors" / f"{name}.md", "actor") for name in ("worker", "reviewer")}
    source = Source("sample.md", workflow_text(*_RECIPES[kind], BAD))
    return Written(workflow=source, values={}, actors=actors), compile_recipe(source, {}, actors)
