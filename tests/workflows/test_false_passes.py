"""Stories in which a judgement outlives what it was made on. None of them may end `passed`."""

from pathlib import Path

import pytest

from burnish.cli.demo.messages import call
from tests.support.cast import attempts, finding, findings, fixes, gaps, in_order, notes, ruling, turns, write
from tests.support.recipes import BAD, requiring, workflow_text

LOOP = ("review-loop", "--lenses", "correctness", "--dry-rounds", 1)
CHECK = {"regression_command": "sh check.sh", "test_files": ["check.sh"]}


@pytest.fixture
def change(repo):
    repo.branch({"app.py": "guard\nbug\n"})


def statuses(result):
    return {one["id"]: one["status"] for one in result["findings"]}


def fixing(*edits, **claim):
    return turns(list(edits), lambda request: fixes(request, **claim))


def reads_then(rule):
    return turns(call("read_file", path="app.py"), lambda request: rule(request.prompt, request.results[0]))


def test_a_refutation_lapses_when_a_fix_deletes_what_it_rested_on(burnish, change):
    no_auth = finding("no auth check")
    burnish.cast(
        findings=attempts(findings(no_auth, finding("a bug")), findings(no_auth)),
        ruling=reads_then(
            lambda prompt, code: ruling("refuted" if "no auth" in prompt and "guard" in code else "confirmed")
        ),
        fixes=in_order(
            fixing(write("app.py", "mended\n")), call("submit_fixes", notes="n", security_boundary=False, fixes=[])
        ),
    )
    result = burnish.json(*LOOP)
    assert (result.code, statuses(result)) == (1, {"F1": "open", "F2": "fixed"})


def test_a_red_regression_test_reopens_its_finding_and_cannot_be_left_unnamed(burnish, change):
    cast = burnish.cast(
        findings=attempts(findings(finding("a bug")), findings()),
        fixes=in_order(fixing(write("check.sh", "echo STILL RED; false"), **CHECK), fixing(write("other.txt", "x"))),
    )
    result = burnish.json(*LOOP)
    assert (result.code, statuses(result)) == (1, {"F1": "open"})
    assert "STILL RED" in cast.agents("fixes")[1].prompt


@pytest.mark.parametrize("claim", [CHECK, {}], ids=["proved", "unproved"])
def test_a_fix_that_a_later_one_undoes_is_no_fix(burnish, change, claim):
    burnish.cast(
        findings=attempts(findings(finding("one")), findings(finding("two")), findings()),
        fixes=in_order(
            fixing(write("app.py", "mended\n"), write("check.sh", "grep mended app.py"), **claim),
            fixing(write("app.py", "guard\nbug\nmore\n")),
            call("submit_fixes", notes="n", security_boundary=False, fixes=[]),
        ),
    )
    result = burnish.json(*LOOP)
    assert (result.code, statuses(result)) == (1, {"F1": "open", "F2": "fixed"})


def test_a_change_that_breaks_verify_is_a_blocker_though_reviewers_find_nothing(burnish, change):
    result = burnish.json(*LOOP, "--no-fix", "--verify", "! grep bug app.py")
    [blocker] = result["findings"]
    assert (result.code, blocker["status"], blocker["severity"]) == (1, "open", "blocker")


def test_the_fixer_mends_a_broken_verify(burnish, change):
    burnish.cast(fixes=fixing(write("app.py", "guard\n")))
    result = burnish.json(*LOOP, "--verify", "! grep bug app.py")
    assert (result.code, statuses(result), result["findings"][0]["proved"]) == (0, {"F1": "fixed"}, True)


def test_a_verify_that_fails_on_the_base_too_is_said_and_does_not_fail_a_fresh_loop(burnish, change):
    result = burnish.json(*LOOP, "--verify", "false")
    assert result.code == 0 and "fails on the base too" in result["summary"]


def test_an_earlier_runs_fix_counts_only_on_a_branch_that_has_it(burnish, change):
    burnish.cast(
        findings=attempts(findings(finding("a bug")), findings()),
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
        findings=attempts(findings(finding("unused code")), findings()),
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
        findings=attempts(findings(finding("a bug")), findings()),
        fixes=call("submit_fixes", notes="n", security_boundary=False, fixes=[]),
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
