"""Stories in which a judgement outlives what it was made on. None of them may end `passed`."""

from pathlib import Path

import pytest

from tests.support.cast import (
    attempts,
    finding,
    findings,
    fixes,
    fixing,
    gaps,
    in_order,
    notes,
    once,
    ruling,
    turns,
    write,
)
from tests.support.loops import statuses
from tests.support.messages import call
from tests.support.recipes import BAD, requiring, workflow_text

LOOP = ("review-loop", "--lenses", "correctness", "--dry-rounds", 1)
CHECK = {"regression_command": "sh check.sh", "test_files": ["check.sh"]}
NO_FIX = call("submit_fixes", notes="n", security_boundary=False, fixes=[])
pytestmark = pytest.mark.usefixtures("unconfined")


@pytest.fixture
def change(repo):
    repo.branch({"app.py": "guard\nbug\n"})


def reads_then(rule):
    return turns(call("read_file", path="app.py"), lambda request: rule(request.prompt, request.results[0]))


def test_a_refutation_lapses_when_a_fix_deletes_what_it_rested_on(burnish, change):
    no_auth = finding("no auth check")
    burnish.cast(
        findings=attempts(findings(no_auth, finding("a bug")), findings(no_auth)),
        ruling=reads_then(
            lambda prompt, code: ruling("refuted" if "no auth" in prompt and "guard" in code else "confirmed")
        ),
        fixes=in_order(fixing(write("app.py", "mended\n")), NO_FIX),
    )
    result = burnish.json(*LOOP)
    assert (result.code, statuses(result)) == (1, {"F1": "open", "F2": "fixed"})


@pytest.mark.parametrize(
    ("listed", "second_try"),
    [
        (["check.sh"], fixing(write("other.txt", "x"))),
        (["check.sh"], fixing(write("check.sh", "true"), **CHECK)),
        ([], fixing(write("check.sh", "true"), regression_command="sh check.sh")),
    ],
    ids=["left unnamed", "weakened", "weakened and never listed"],
)
def test_a_red_regression_test_keeps_its_finding_open(burnish, change, listed, second_try):
    red = fixing(write("check.sh", "echo STILL $((1 + 1)); false"), regression_command="sh check.sh", test_files=listed)
    cast = burnish.cast(findings=once(finding("a bug")), fixes=in_order(red, second_try))
    result = burnish.json(*LOOP)
    assert (result.code, statuses(result)) == (1, {"F1": "open"})
    assert "STILL 2" in cast.agents("fixes")[1].prompt


@pytest.mark.parametrize(
    ("claim", "later_edits", "third_try"),
    [
        (CHECK, [write("app.py", "guard\nbug\nmore\n")], NO_FIX),
        ({}, [write("app.py", "guard\nbug\nmore\n")], NO_FIX),
        (CHECK, [write("limit.txt", "2\n"), write("check.sh", "true")], fixes),
        (CHECK, [write("limit.txt", "2\n"), write("check.sh", "grep mended app.py")], fixes),
    ],
    ids=["proved", "unproved", "its test is emptied", "its test is weakened"],
)
def test_a_fix_that_a_later_one_undoes_is_no_fix(burnish, repo, change, claim, later_edits, third_try):
    repo.commit({"limit.txt": "1\n"})
    mend = write("app.py", "mended\n"), write("check.sh", "grep mended app.py && grep 1 limit.txt")
    burnish.cast(
        findings=attempts(findings(finding("one")), findings(finding("two", "limit.txt")), findings()),
        fixes=in_order(fixing(*mend, **claim), fixing(*later_edits), third_try),
    )
    result = burnish.json(*LOOP)
    assert (result.code, statuses(result)) == (1, {"F1": "open", "F2": "fixed"})


@pytest.mark.parametrize(
    ("flags", "code", "found", "is_excused"),
    [
        (["! grep bug app.py", "--no-fix"], 1, [("blocker", "open", False)], False),
        (["! grep bug app.py"], 0, [("blocker", "fixed", True)], False),
        (["false"], 0, [], True),
    ],
    ids=["broken by the change", "mended by the fixer", "red on the base too"],
)
def test_a_verify_that_the_change_breaks_is_a_blocker_of_its_own(burnish, change, flags, code, found, is_excused):
    burnish.cast(fixes=fixing(write("app.py", "guard\n")))
    result = burnish.json(*LOOP, "--verify", *flags)
    assert [(one["severity"], one["status"], one["proved"]) for one in result["findings"]] == found
    assert (result.code, "fails on the base too" in result["summary"]) == (code, is_excused)


def test_an_earlier_runs_fix_counts_only_on_a_branch_that_has_it(burnish, change):
    burnish.cast(
        findings=once(finding("a bug")),
        fixes=fixing(write("app.py", "mended\n"), write("check.sh", "grep mended app.py"), **CHECK),
    )
    earlier = burnish.json(*LOOP)["run"]
    with_it, without = (burnish.json(*LOOP, *name, "--after", earlier, "--no-fix") for name in ([], ["feature"]))
    assert (with_it.code, statuses(with_it), with_it["findings"][0]["proved"]) == (0, {"F1": "fixed"}, True)
    assert (without.code, statuses(without), without["findings"][0]["proved"]) == (1, {"F1": "open"}, False)


@pytest.mark.parametrize("start", [("reviewed-edit", "THE TASK"), ("deliver", "plan.md", "ticket.md")], ids=" ".join)
def test_a_loop_after_an_edit_inherits_its_verify_and_needs_it_green(burnish, start):
    edit = burnish.json(*start, "--verify", "false")["run"]
    first = burnish.json(*LOOP, "--after", edit, "--no-fix")
    second = burnish.json(*LOOP, "--after", first["run"], "--no-fix")
    assert [(one.code, statuses(one)) for one in (first, second)] == [(1, {"F1": "open"})] * 2


def test_deliver_repeats_the_spec_review_when_the_loop_changes_the_tree(burnish):
    cast = burnish.cast(
        notes=turns([write("app.py", "feature\n"), write("new.txt", "x")], notes()),
        spec_verdict=reads_then(lambda _, code: gaps() if "feature" in code else gaps("the feature is gone")),
        findings=once(finding("unused code")),
        fixes=fixing(write("app.py", "nothing\n")),
    )
    result = burnish.json("deliver", "plan.md", "ticket.md", "--verify", "true", *LOOP[1:])
    assert (result.code, result["yours"]) == (1, ["the feature is gone"])
    assert all("THE TICKET" in cast.agents(role)[0].prompt for role in ("findings", "ruling", "fixes"))


def test_a_workflow_file_cannot_pass_a_tree_that_failed_its_review_by_sending_it_again(burnish, repo):
    loop = "{type: workflow, name: %s, workflow: review-loop, scope: branch, on_success: ok, on_failure: %s}"
    steps = loop % ("first", "second"), loop % ("second", "bad"), requiring(), BAD
    quick = 'preset = "quick"\nmax_rounds = 1'
    repo.commit({".burnish/workflows/sample.md": workflow_text(*steps), "burnish.toml": quick})
    repo.branch({"app.py": "bug\n"})
    burnish.cast(
        findings=once(finding("a bug")),
        fixes=NO_FIX,
    )
    first = burnish.json("run", "sample")
    again = burnish.json("continue", first["run"])
    assert [(one.code, statuses(one)) for one in (first, again)] == [(1, {"F1": "open"})] * 2


def test_a_gap_in_a_plan_reaches_the_reviser_whose_claim_of_an_edit_that_it_did_not_make_is_sent_back(burnish):
    claimed = {"finding": "X1", "resolution": "Step 2 waves."}
    cast = burnish.cast(
        plan_review=call(
            "submit_plan_review", summary="Fine.", findings=[], coverage=[{"requirement": "Waves", "status": "Gap"}]
        ),
        revision=turns(
            call("submit_revision", changes=[claimed]),
            call("submit_revision", changes=[claimed | {"no_edit_needed": "Greeting is waving."}]),
        ),
    )
    revised = Path(burnish.json("refine-plan", "plan.md", "ticket.md")["revised"]).read_text()
    assert "Waves | none | Gap | X1" in cast.agents("revision")[0].prompt
    assert revised.endswith("| X1: Waves | No edit needed: Greeting is waving. |\n")


def test_an_edit_of_which_nothing_could_be_read_does_not_pass(burnish):
    burnish.cast(notes=turns(write("package-lock.json", "{}"), notes()))
    result = burnish.edit()
    assert result.code == 1 and "could read nothing" in result["summary"]
