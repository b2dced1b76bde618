import pytest

from burnish.core.evidence import decide
from burnish.core.settings import Settings
from burnish.workflows.markdown.trail import Trail
from tests.support.recipes import BAD, OK, action, ask, command, requiring, stage, walk

STEPS = (
    action("work", routes={"done": "check"}, max_runs=10_000),
    command("check", "x", on_success="review", on_failure="check"),
    action("review", "reviewer", routes={"object": "work", "approve": "tidy"}),
    command("tidy", "x"),
)


def passes_with(trail, tree, notes=0):
    return decide(list(trail.gates(trail.graph.step("ok"), tree, notes).values()), trail.evidence).is_pass


@pytest.mark.parametrize(
    ("terminal", "story", "passes", "repeats"),
    [
        (OK, "work:done:1", True, []),
        (OK, "work:done:1 check:success:1", True, []),
        (OK, "check:success:0 work:done:1", False, ["check"]),
        (OK, "check:success:0 work:done:0", True, []),
        (OK, "check:success:0 tidy:success:1", False, ["tidy"]),
        (OK, "check:success:0 tidy:failure:1", False, ["check", "tidy"]),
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
    trail, tree = walk([*STEPS, terminal], story)
    again = [step.name for step in trail.checks_to_repeat(trail.graph.step("ok"), tree)]
    assert (passes_with(trail, tree), again) == (passes, repeats)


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
    trail, _ = walk([*STEPS, OK], story)
    assert bool(trail.cap_reached(trail.graph.step("check"))) == is_capped


def test_a_check_that_passed_in_an_earlier_run_still_binds():
    earlier, _ = walk([*STEPS, OK], "check:success:0 work:done:1")
    graph = earlier.graph
    assert Trail(graph, earlier.visits, Settings()).checks_to_repeat(graph.step("ok"), "1") == [graph.step("check")]


@pytest.mark.parametrize(("tree", "notes", "stands"), [("1", 0, True), ("2", 0, False), ("1", 1, False)])
def test_an_earlier_runs_approval_stands_for_the_same_tree_and_task(tree, notes, stands):
    earlier, _ = walk([*STEPS, requiring("review")], "work:done:1 review:approve:1")
    assert passes_with(Trail(earlier.graph, earlier.visits, Settings()), tree, notes) == stands


@pytest.mark.parametrize(
    ("then", "now", "stands"),
    [
        ({"verify": "make"}, {"verify": "make", "budget": 99}, True),
        ({"verify": "make"}, {"verify": "make more"}, False),
        ({"verify": "make"}, {"verify": "make", "workdir": "other"}, False),
        ({}, {"verify": "make"}, False),
    ],
)
def test_a_built_in_workflows_verdict_stands_for_the_same_verify_in_the_same_circumstances(then, now, stands):
    earlier, tree = walk([stage("loop", "review-loop"), requiring("loop"), BAD], "loop:success:1", Settings(**then))
    assert passes_with(Trail(earlier.graph, earlier.visits, Settings(**now)), tree) == stands


@pytest.mark.parametrize(("polished", "repeats"), [("draft", []), ("another", ["check"])])
def test_a_gate_holds_only_for_the_artifacts_that_it_read(polished, repeats):
    steps = (
        action("draft", writes=["sql"], routes={"done": "check"}),
        command("check", "x", reads=["sql"], on_success="polish"),
        action("polish", writes=["sql"]),
        requiring("check"),
    )
    trail, tree = walk(steps, "draft:done:0 check:success:0 polish:done:0", artifacts=["sql"])
    trail.visits[0].artifacts, trail.visits[2].artifacts = {"sql": "draft"}, {"sql": polished}
    assert [step.name for step in trail.checks_to_repeat(trail.graph.step("ok"), tree)] == repeats


TALK = (
    action("work", routes={"done": "check"}),
    command("check", "x", on_success="loop", on_failure="sure"),
    ask("sure", yes="how"),
    ask("how", alone="work", judged="review", reviewed="edit", looped="loop"),
    action("review", "reviewer", routes={"object": "edit"}),
    stage("edit", "reviewed-edit", on_failure="edit"),
    stage("loop", "review-loop", on_failure="work"),
    OK,
)


@pytest.mark.parametrize(
    ("story", "step", "news"),
    [
        ("work:done:1 check:failure:1 sure:yes:1 how:alone:1", "work", "work check sure how"),
        ("work:done:1 check:failure:1 sure:yes:1 how:judged:1", "review", "check sure how"),
        ("sure:yes:0 how:reviewed:0", "edit", "sure how"),
        ("how:judged:0 review:object:0", "edit", "review"),
        ("how:reviewed:0 edit:failure:1", "edit", ""),
        ("how:looped:0 loop:failure:0", "work", "loop how"),
    ],
)
def test_an_agent_hears_all_that_no_agent_has_heard(story, step, news):
    trail, _ = walk(TALK, story)
    assert [visit.step for visit in trail.news_for(trail.graph.step(step))] == news.split()
