import pytest

from burnish.core.progress import Outcome
from burnish.core.questions import Asking
from burnish.core.settings import Settings
from burnish.workflows.markdown.request import MarkdownRequest, MarkdownResult, Mission
from burnish.workflows.reviewed_edit.models import EditRequest, EditResult, SpecVerdict, Version
from tests.support.recipes import BAD, OK, action, command, requiring, stage, walk

EDIT = EditRequest(title="", task="task", criteria="criteria", verify="make")
STAGES = (
    stage("edit", "reviewed-edit", on_success="loop"),
    stage("loop", "review-loop", on_failure="edit"),
    requiring("edit", "loop"),
    BAD,
)
UNGATED = (*STAGES[:2], OK, BAD)
CHANGELOG = (
    action("work", routes={"done": "review"}),
    action("review", "reviewer", routes={"approve": "log", "object": "work"}),
    action("log"),
    requiring("review"),
)
EXPLAINED = (
    action("work", routes={"done": "check"}),
    command("check", "x", on_failure="explain"),
    action("explain", routes={"done": "bad"}),
    OK,
    BAD,
)
UNJUDGED_FIX = (
    action("review", "reviewer", routes={"approve": "ok", "object": "fix"}),
    action("fix"),
    requiring("review"),
)


def request_for(graph):
    return MarkdownRequest(graph=graph, title="", mission=Mission(task=""), edits={"edit": EDIT})


def continued(old, visits, step, **ended):
    result = MarkdownResult.at(old.graph.step(step), visits, old, Asking())
    outcome = Outcome(**ended).over(result.as_state())
    request = request_for(old.graph)
    request.go_on_after(old, Outcome.model_validate_json(outcome.model_dump_json()), Settings())
    return request


@pytest.mark.parametrize(
    ("steps", "story", "end", "status", "begins_at", "only_asks"),
    [
        (STAGES, "edit:success:1 loop:success:2", "ok", "incomplete", "edit", True),
        (STAGES, "edit:success:1 loop:success:1", "ok", "passed", "edit", False),
        (STAGES, "edit:success:1", "loop", "cancelled", "loop", False),
        (UNGATED, "edit:success:1 loop:success:1", "ok", "passed", "edit", False),
        (UNGATED, "edit:success:1 loop:failure:1", "bad", "failed", "loop", False),
        (CHANGELOG, "work:done:1 review:approve:1 log:done:2", "ok", "incomplete", "work", True),
        (EXPLAINED, "work:done:1 check:failure:1 explain:done:1", "bad", "failed", "work", False),
        (UNJUDGED_FIX, "review:object:0 fix:done:1", "ok", "incomplete", "fix", True),
        (UNJUDGED_FIX, "review:object:0 fix:done:0", "ok", "failed", "fix", False),
    ],
)
def test_a_run_goes_on_from_where_it_can_still_pass(steps, story, end, status, begins_at, only_asks):
    trail, tree = walk(steps, story)
    request = continued(request_for(trail.graph), trail.visits, end, status=status, tree=tree)
    assert (request.begins_at, bool(request.returns_to)) == (begins_at, only_asks)


@pytest.mark.parametrize(
    ("gaps", "only_judges", "goes_on"), [(["a gap"], False, True), ([], False, False), ([], True, True)]
)
def test_an_edits_objections_outlast_its_visit_and_its_run(gaps, only_judges, goes_on):
    trail, tree = walk(STAGES, "edit:failure:1")
    old = request_for(trail.graph)
    judged = Version(tree=tree, notes="", spec=SpecVerdict(compliant=not gaps, gaps=gaps))
    old.verdicts.keep(
        EditResult(request=EDIT, versions=[judged, Version(tree=tree, notes="Nothing to fix.")]).as_state()
    )
    for request in (old, continued(old, trail.visits, "bad", status="failed", tree=tree)):
        assert request.edit_of(trail.graph.entry, only_judges=only_judges).goes_on_from == (judged if goes_on else None)
