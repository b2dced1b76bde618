import pytest

from domain.recipe.trail import Result, Trail
from domain.run.evidence import decide
from tests.support.recipes import OK, action, command, compiled, requiring, workflow_text

STEPS = (
    action("work", routes={"done": "check"}, max_runs=10_000),
    command("check", "x", on_success="review", on_failure="check"),
    action("review", "reviewer", routes={"object": "work", "approve": "tidy"}),
    command("tidy", "x"),
)


def walk(terminal, story):
    """Each word of the story is a step, its route, and the tree that it leaves."""
    recipe = compiled(workflow_text(*STEPS, terminal))
    trail, evidence, tree = Trail(recipe), [], "0"
    for name, route, left in (word.split(":") for word in story.split()):
        visit = trail.add(recipe.step(name), tree, Result(route=route, tree=left, headline="", text=""))
        evidence += map(visit.evidence, recipe.step(name).routes)
        tree = left
    return recipe, trail, evidence, tree


@pytest.mark.parametrize(
    ("terminal", "story", "passes", "repeats"),
    [
        (OK, "work:done:1", True, []),
        (OK, "work:done:1 check:success:1", True, []),
        (OK, "check:success:0 work:done:1", False, ["check"]),
        (OK, "check:success:0 work:done:0", True, []),
        (OK, "check:success:0 tidy:success:1", True, []),
        (OK, "check:success:0 tidy:failure:1", False, ["check"]),
        (OK, "check:success:0 work:done:1 check:failure:1", False, []),
        (requiring(), "check:success:0 work:done:1", True, []),
        (requiring("check"), "check:success:1", False, ["check"]),
        (requiring("check"), "check:failure:0 tidy:success:0", False, []),
        (requiring("check", "review"), "check:success:0 review:approve:0", True, []),
        (requiring("check", "review"), "check:success:0 review:approve:0 tidy:success:1", False, ["check"]),
        (requiring("review"), "review:approve:0 tidy:success:1", False, []),
        (requiring("review"), "review:approve:0 review:object:0", False, []),
    ],
)
def test_a_gate_holds_only_for_the_tree_that_is_delivered(terminal, story, passes, repeats):
    recipe, trail, evidence, tree = walk(terminal, story)
    decision = decide(list(trail.gates(recipe.step("ok"), tree).values()), evidence)
    again = [step.name for step in trail.checks_to_repeat(recipe.step("ok"), tree, evidence)]
    assert (decision.is_pass, again) == (passes, repeats)


@pytest.mark.parametrize(
    ("story", "is_capped"),
    [
        ("check:failure:0 " * 9, False),
        ("check:failure:0 " * 10, True),
        ("check:failure:0 work:done:0 " * 50, False),
        ("check:failure:0 work:done:0 " * 250, True),
    ],
    ids=["nine", "ten", "with an action", "the run's limit"],
)
def test_a_loop_of_commands_has_a_cap(story, is_capped):
    recipe, trail, *_ = walk(OK, story)
    assert bool(trail.cap_reached(recipe.step("check"))) == is_capped


def test_a_check_that_passed_in_an_earlier_run_still_binds():
    recipe, earlier, *_ = walk(OK, "check:success:0 work:done:1")
    trail = Trail(recipe, earlier.visits)
    assert trail.checks_to_repeat(recipe.step("ok"), "1", trail.earlier_verdicts) == [recipe.step("check")]


@pytest.mark.parametrize(("tree", "notes", "stands"), [("1", 0, True), ("2", 0, False), ("1", 1, False)])
def test_an_earlier_runs_approval_stands_for_the_same_tree_and_task(tree, notes, stands):
    recipe, earlier, *_ = walk(requiring("review"), "work:done:1 review:approve:1")
    trail = Trail(recipe, earlier.visits)
    assert decide(list(trail.gates(recipe.step("ok"), tree, notes).values()), trail.earlier_verdicts).is_pass == stands
