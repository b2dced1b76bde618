"""Built-in workflows as steps: what they have found holds for the rest of the run and of its chain."""

import pytest

from tests.support.cast import Gate, finding, findings, fixes, notes, ruling, turns, write
from tests.support.loops import statuses
from tests.support.messages import call
from tests.support.recipes import BAD, OK, action, by_step, command, requiring, stage, submit, workflow_text

QUICK = {"BURNISH_PRESET": "quick"}
WORK = action("work", routes={"done": "loop"})
pytestmark = pytest.mark.usefixtures("unconfined")


def keep(repo, *steps, **more):
    repo.commit({".burnish/workflows/sample.md": workflow_text(*steps, **more)})


def writing(path, content):
    return turns(write(path, content), submit())


@pytest.mark.parametrize(
    ("at_first", "before"),
    [
        ("green", []),
        ("red", [stage("edit", "reviewed-edit", on_success="work")]),
        (
            "red",
            [
                command("mend", "echo green > app.py", on_success="check", on_failure="bad"),
                command("check", "sh check.sh", on_success="work", on_failure="bad"),
            ],
        ),
    ],
)
def test_a_base_without_the_test_does_not_excuse_a_verify_that_was_green_in_this_run(burnish, repo, at_first, before):
    keep(repo, *before, WORK, stage("loop", "review-loop", scope="branch"), requiring("loop"), BAD)
    repo.branch({"app.py": at_first, "check.sh": "grep -q green app.py"})
    burnish.cast(notes=turns(write("app.py", "green"), notes()), step=writing("app.py", "broken"), fixes=fixes)
    result = burnish.json("run", "sample", "--verify", "sh check.sh", env=QUICK)
    assert (result.code, statuses(result)) == (1, {"F1": "open"})


def test_a_step_that_is_ended_by_force_keeps_its_findings(burnish, repo):
    keep(repo, WORK, stage("loop", "review-loop"), requiring("loop"), BAD)
    gate = Gate(fixes)
    burnish.cast(step=writing("new.txt", "new"), findings=findings(finding("a bug", "new.txt")), fixes=gate)
    first = burnish.json("run", "sample", "--detach", env=QUICK)["run"]
    with gate:
        forced = burnish.json("cancel", first, "--force")
    burnish.cast(fixes=fixes)
    second = burnish.json("continue", first, env=QUICK)
    assert second.code == 1 and statuses(forced) == statuses(second) == {"F1": "open"}


def test_a_run_that_is_ended_by_force_after_its_loop_reports_that_loops_findings(burnish, repo):
    keep(repo, WORK, stage("loop", "review-loop", on_success="changelog"), action("changelog"), OK, BAD)
    gate = Gate(submit())
    steps = by_step(work=writing("app.py", "new"), changelog=gate)
    burnish.cast(step=steps, findings=findings(finding("taste")), ruling=ruling("judgement"))
    run = burnish.json("run", "sample", "--detach", env=QUICK)["run"]
    with gate:
        forced = burnish.json("cancel", run, "--force")
    assert (statuses(forced), forced["stopped_at"]) == ({"F1": "parked"}, "changelog")


def test_an_ordered_fix_goes_to_the_loop_though_a_later_step_could_edit(burnish, repo):
    keep(repo, WORK, stage("loop", "review-loop", on_success="changelog"), action("changelog"), OK, BAD)
    burnish.cast(step=writing("app.py", "new"), findings=findings(finding("taste")), ruling=ruling("judgement"))
    first = burnish.json("run", "sample", env=QUICK)["run"]
    burnish.cast(step=submit(), fixes=fixes)
    second = burnish.json("decide", first, "F1=fix", env=QUICK)
    assert (second.code, statuses(second)) == (1, {"F1": "open"})


DISPUTE = call(
    "submit_fixes",
    notes="n",
    security_boundary=False,
    fixes=[{"finding": "F1", "fixed": False, "dispute": "It is mended."}],
)


@pytest.mark.parametrize(
    ("fixer", "skeptic", "code"), [(fixes, "refuted", 0), (DISPUTE, "refuted", 1), (fixes, "pre_existing", 1)]
)
def test_an_ordered_fix_by_another_step_needs_a_fixers_word_and_a_skeptics(burnish, repo, fixer, skeptic, code):
    work = action("work", routes={"done": "loop"}, max_runs=1)
    keep(repo, work, stage("loop", "review-loop", on_failure="work"), requiring("loop"))
    burnish.cast(step=writing("app.py", "new"), findings=findings(finding("old")), ruling=ruling("pre_existing"))
    first = burnish.json("run", "sample", env=QUICK)["run"]
    cast = burnish.cast(step=writing("app.py", "mended"), fixes=fixer, ruling=ruling(skeptic))
    assert burnish.json("decide", first, "F1=fix", env=QUICK).code == code
    told = ["The owner has decided" in one.prompt for one in cast.of("ruling")]
    assert cast.of("step") and told == ([] if fixer is DISPUTE else [True])


def test_continue_asks_a_judge_after_the_check_whose_output_it_reads(burnish, repo):
    keep(
        repo,
        action("work", routes={"done": "check"}),
        command("check", 'date +%N > "$RELAY_OUTPUT/log"', writes=["log"], on_success="review", on_failure="work"),
        action("review", "reviewer", reads=["log"], routes={"approve": "format", "object": "work"}),
        command("format", "sed -i 's/ *$//' new.txt", on_failure="bad"),
        requiring("check", "review"),
        BAD,
        artifacts=["log"],
    )
    burnish.cast(step=by_step(work=writing("new.txt", "new  \n"), review=submit("approve")))
    first = burnish.json("run", "sample")
    assert first.code == 3 and any('"check" wrote log after "review"' in line for line in first["yours"])
    assert burnish.json("continue", first["run"]).code == 0
