import pytest

from burnish.workflows.markdown.trail import change_made
from tests.support.recipes import OK, action, ask, command, requiring, stage, walk

STEPS = (
    action("work", routes={"done": "review"}),
    action("review", "reviewer", routes={"approve": "lint", "object": "work"}),
    command("lint", "x", on_success="test"),
    command("test", "x", on_failure="fix"),
    action("fix"),
)


@pytest.mark.parametrize(
    ("story", "said"),
    [
        ("work:done:1 review:object:1 work:done:2 review:approve:2 test:success:2", []),
        ("review:approve:0", []),
        ("work:done:0", ["nothing was changed"]),
        ("work:done:1 fix:done:0", ["nothing was changed"]),
        ("work:done:1 lint:success:1 test:failure:1 fix:done:1", ["test failed on the delivered tree: failure"]),
        ("test:failure:0 fix:done:1", ["test failed on an earlier tree, and was not run again: failure"]),
        (
            "work:done:1 review:object:1 work:done:1 review:object:1 work:done:1 review:approve:1",
            ["review took the route object 2 times on this very tree, and then approve"],
        ),
    ],
)
def test_what_speaks_against_a_pass_is_said(story, said):
    trail, tree = walk([*STEPS, requiring()], story)
    assert list(trail.reservations(trail.graph.step("ok"), "0", tree)) == said


def test_a_built_in_workflows_evidence_is_shown_though_it_is_no_gate():
    trail, tree = walk([stage("loop", "review-loop", on_failure="ok"), OK], "loop:success:1")
    trail.visits[0].caveats = ["a warning"]
    assert list(trail.reservations(trail.graph.step("ok"), "0", tree)) == ["a warning"]


def test_a_change_is_measured_from_the_first_tree():
    assert (change_made("0", "0").holds, change_made("0", "1").holds) == (False, True)


def test_the_step_that_voided_an_approval_is_named_with_its_files():
    trail, tree = walk([*STEPS, requiring("review")], "work:done:1 review:approve:1 lint:success:1 test:success:2")
    trail.visits[-1].changed = "junit.xml"
    (line,) = trail.void_approvals(trail.graph.step("ok"), tree, 0)
    assert line.startswith('"test" changed junit.xml after "review"') and "keep_changes: false" in line


@pytest.mark.parametrize(("story", "lost"), [("sure:no:0", 1), ("sure:yes:0 work:done:1", 0)])
def test_words_that_reached_no_agent_are_owned_up_to(story, lost):
    trail, _ = walk([ask("sure", yes="work", no="ok"), action("work"), OK], story)
    trail.visits[0].has_users_words = True
    assert len(list(trail.lost_words())) == lost
