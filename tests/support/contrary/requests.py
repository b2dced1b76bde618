"""What the start commands would send, for each kind of run."""

import json
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

from burnish.core.settings import Settings
from burnish.runs.start.continuing import Continuation
from burnish.runs.start.previous_run import PresentState
from burnish.workflows.deliver.models import DeliverRequest
from burnish.workflows.markdown.catalogue import SHIPPED, read_source
from burnish.workflows.markdown.compiler import WorkflowSources, compile_workflow
from burnish.workflows.markdown.request import MarkdownRequest, Mission
from burnish.workflows.markdown.source import Source
from burnish.workflows.refine_plan.models import PlanRequest
from burnish.workflows.registry import WORKFLOWS
from burnish.workflows.review_loop.record import ReviewRequest
from burnish.workflows.review_loop.standard import Standard, built_in_lenses
from burnish.workflows.reviewed_edit.models import EditRequest
from tests.support.contrary.activities import FORMAT, TIDY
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
    "careless recipe": (
        action("work", routes={"done": "check", "stuck": "bad"}),
        command("check", VERIFY, on_success="tidy"),
        command("tidy", TIDY),
        OK,
    ),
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
        written, graph = _compiled(kind)
        return "Recipe", MarkdownRequest(
            graph=graph,
            written=written.model_dump_json(),
            title=EDIT.title,
            mission=Mission(task=EDIT.task),
            prompts=dict.fromkeys(graph.actors, ""),
            instructions={step.name: "" for step in graph.steps},
            edits={step.name: EDIT for step in graph.stages("reviewed-edit")},
            reviews={step.name: review(settings, base, must_be_green=True) for step in graph.stages("review-loop")},
        )
    return {
        "refine-plan": ("RefinePlan", PLAN),
        "reviewed-edit": ("ReviewedEdit", EDIT),
        "deliver": ("Deliver", DeliverRequest(plan=PLAN, edit=EDIT, review=review(settings, base))),
    }[kind]


class _Continuation(Continuation):
    def _plan(self, old):
        """The real one reads the plan from the disk."""
        return old


def continuation(run, outcome, settings, notes):
    """The product's own, given a start command and a store that do nothing."""
    sent = [SimpleNamespace(text="More.")] * notes
    texts = SimpleNamespace(get=str, put=str, notes=SimpleNamespace(all=lambda: sent))
    launch = SimpleNamespace(
        workflow=WORKFLOWS[run.workflow],
        title=EDIT.title,
        settings=Settings(**settings),
        origin=SimpleNamespace(tree=run.first_tree),
        notes_read=outcome.notes_read,
        store=texts,
        shown={},
        rules=SimpleNamespace(holding_for=dict),
        tell=lambda *_: None,
    )
    base = getattr(run.request, "base", None) or run.first_tree
    now = PresentState(SimpleNamespace(starting_tree=outcome.tree, first_tree=run.first_tree), base, False, False)
    earlier = SimpleNamespace(
        outcome=outcome,
        view=SimpleNamespace(assumptions=[], about=SimpleNamespace(notes="")),
        base=base,
        record=SimpleNamespace(
            starting_tree=run.tree,
            first_tree=run.first_tree,
            id="earlier",
            settings=launch.settings,
            path_here=str,
            may_read=lambda _: False,
        ),
        store=texts,
        request=lambda model: model.model_validate_json(run.request.model_dump_json()),
    )
    found = {"return_value": review(settings, run.first_tree).standard}
    with (
        patch("burnish.runs.start.continuing.find_standard", **found),
        patch("burnish.runs.start.continuing.dismissals_for", return_value=[]),
        patch("burnish.runs.start.markdown.find_standard", **found),
        patch("burnish.runs.start.markdown.dismissals_for", return_value=[]),
    ):
        return _Continuation(launch, earlier, now, None).request()


@cache
def _compiled(kind):
    actors = {name: read_source(SHIPPED / "actors" / f"{name}.md", "actor") for name in ("worker", "reviewer")}
    source = Source("sample.md", workflow_text(*_RECIPES[kind], BAD))
    return WorkflowSources(workflow=source, values={}, actors=actors), compile_workflow(source, {}, actors)
