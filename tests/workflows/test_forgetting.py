"""What one attempt or run has held against a tree is not lost on the way to the next."""

import pytest

from tests.support.cast import (
    Gate,
    attempts,
    finding,
    findings,
    fixes,
    gaps,
    issues,
    notes,
    once,
    plan_finding,
    plan_review,
    question,
    revision,
    ruling,
    run,
    turns,
    versions,
    write,
)
from tests.support.loops import statuses
from tests.support.messages import Reply, call

pytestmark = pytest.mark.usefixtures("unconfined")
QUICK = ("--preset", "quick")
DELIVER = ("deliver", "plan.md", "ticket.md", "--verify", "true", *QUICK)
REFUSAL = Reply([], "refusal")


def test_a_gap_in_the_final_tree_goes_to_a_fixer_and_to_a_later_review(burnish):
    burnish.cast(
        notes=turns(write("feature.txt", "f"), write("other.txt", "o"), notes()),
        findings=once(finding("unused")),
        fixes=turns(run("rm feature.txt"), fixes),
        spec_verdict=attempts(gaps(), gaps("THE FEATURE IS GONE")),
    )
    first = burnish.json(*DELIVER)["run"]
    cast = burnish.cast(notes=notes())
    assert burnish.json("continue", first).code == 1
    assert "THE FEATURE IS GONE" in cast.requests[0].prompt and not cast.of("spec_verdict")
    reviewed = burnish.json("review-loop", *QUICK, "--no-fix", "--after", first)
    assert (reviewed.code, reviewed["findings"][-1]["claim"]) == (1, "THE FEATURE IS GONE")


def test_a_run_that_is_ended_by_force_keeps_its_plan_its_edit_and_its_findings(burnish):
    gate = Gate(fixes)
    burnish.cast(findings=once(finding("a bug")), fixes=gate)
    first = burnish.json(*DELIVER, "--detach")["run"]
    with gate:
        forced = burnish.json("cancel", first, "--force")
    cast = burnish.cast()
    second = burnish.json("continue", first)
    assert [[one["status"] for one in result["findings"]] for result in (forced, second)] == [["open"], ["fixed"]]
    assert not cast.of("plan_review") and not cast.of("notes")


def test_a_plan_is_revised_for_what_was_found_and_answered_before_its_reviser_failed(burnish):
    burnish.cast(plan_review=plan_review(question("order"), plan_finding("A WRONG FACT")), revision=REFUSAL)
    first = burnish.json("refine-plan", "plan.md", "ticket.md")["run"]
    assert burnish.json("answer", first, "C1=NEWEST FIRST", "--text", "NO PAGING").code == 3
    cast = burnish.cast()
    assert burnish.json("continue", first)["revised"]
    assert all(word in cast.of("revision")[0].prompt for word in ("A WRONG FACT", "NEWEST FIRST", "NO PAGING"))


def test_a_verify_that_was_green_is_not_excused_by_a_base_that_lacks_its_test(burnish, repo):
    repo.branch({"check.sh": "grep return app.py\n"})
    burnish.cast(findings=once(finding("a bug")), fixes=turns(write("app.py", "broken\n"), REFUSAL))
    first = burnish.json("review-loop", *QUICK, "--verify", "sh check.sh")["run"]
    burnish.cast(fixes=turns(run("echo true > check.sh"), fixes))
    second = burnish.json("continue", first)
    assert "verify" in [one["source"] for one in second["findings"]]
    assert "The fixes altered tests: read check.sh" in second["summary"]


@pytest.mark.confined
def test_a_skeptics_word_yields_to_what_burnish_sees(burnish, repo):
    repo.branch({"new.py": "broken\n"})
    reproduction = {"command": "! grep broken new.py"}
    old = call("submit_ruling", ruling="pre_existing", reason="It is old.", reproduction=reproduction)
    burnish.cast(findings=once(finding("a bug", "new.py")), ruling=old)
    first = burnish.json("review-loop", *QUICK, "--no-fix")
    repo.commit({"unrelated.txt": "x"})
    burnish.cast(ruling=ruling("refuted"))
    second = burnish.json("review-loop", "feature", *QUICK, "--no-fix", "--after", first["run"])
    assert "The base does not have this file" in first["findings"][0]["reason"]
    assert (first.code, second.code) == (1, 1) and "still fails" in second["findings"][0]["reason"]


def test_a_red_regression_test_outlives_a_change_of_tree_and_a_skeptic(burnish, repo):
    red = turns(
        write("regression.sh", "grep -q mended new.txt\n"),
        lambda request: fixes(request, regression_command="sh regression.sh", test_files=["regression.sh"]),
    )
    burnish.cast(findings=once(finding("a bug", "new.txt")), fixes=red)
    first = burnish.json(*DELIVER)["run"]
    burnish.cast(notes=turns(write("other.txt", "o"), notes()), fixes=fixes, ruling=ruling("refuted"))
    second = burnish.json("continue", first, "Add other.txt")
    assert (second.code, statuses(second)) == (1, {"F1": "open"})

    repo.git("switch", "-q", second["branch"])
    repo.commit({"other.txt": "by hand"})
    third = burnish.json("review-loop", second["branch"], *QUICK, "--no-fix", "--after", second["run"])
    assert third.code == 1 and "regression test" in third["findings"][0]["reason"]


@pytest.mark.parametrize(("skeptic", "code"), [("refuted", 0), ("confirmed", 1)])
def test_a_finding_that_the_implementer_may_have_mended_goes_to_a_skeptic(burnish, skeptic, code):
    burnish.cast(findings=once(finding("a bug", "new.txt")), fixes=fixes)
    first = burnish.json(*DELIVER)["run"]
    burnish.cast(notes=turns(write("new.txt", "mended\n"), notes()), fixes=fixes, ruling=ruling(skeptic))
    assert burnish.json("continue", first, "Mend F1").code == code


def test_a_fix_that_was_cut_short_is_judged_on_the_tree_that_it_left(burnish, repo):
    repo.branch({"new.txt": "new\n"})
    gate = Gate(fixes)
    burnish.cast(findings=once(finding("a bug", "new.txt")), fixes=turns(write("new.txt", "mended\n"), gate))
    first = burnish.json("review-loop", *QUICK, "--detach")["run"]
    with gate:
        burnish.json("cancel", first)
    cast = burnish.cast(ruling=ruling("refuted"))
    assert burnish.json("continue", first).code == 0 and not cast.of("fixes")


def test_a_link_that_ends_before_its_loop_still_has_the_findings_of_the_one_before(burnish):
    burnish.cast(findings=once(finding("a bug", "new.txt")), fixes=fixes)
    first = burnish.json(*DELIVER)["run"]
    burnish.cast(spec_verdict=REFUSAL, fixes=fixes)
    second = burnish.json("continue", first)
    after = burnish.json("review-loop", *QUICK, "--no-fix", "--after", second["run"])
    assert (second.code, after.code, statuses(after)) == (3, 1, {"F1": "open"})
    assert burnish("decide", second["run"], "F1=dismiss").code == 0


def test_a_deliver_that_is_ended_by_force_while_it_implements_keeps_its_refined_plan(burnish):
    gate = Gate(notes())
    burnish.cast(plan_review=plan_review(plan_finding("A WRONG FACT")), notes=gate)
    first = burnish.json(*DELIVER, "--detach")["run"]
    with gate:
        burnish.json("cancel", first, "--force")
    cast = burnish.cast()
    assert burnish.json("continue", first).code == 0
    assert not cast.of("plan_review") and "Greet warmly." in cast.of("notes")[0].prompt


def test_a_plan_that_is_ended_by_force_keeps_its_findings_and_its_assumptions(burnish):
    gate = Gate(revision)
    burnish.cast(plan_review=plan_review(question("order"), plan_finding("A WRONG FACT")), revision=gate)
    first = burnish.json("refine-plan", "plan.md", "ticket.md")["run"]
    burnish("answer", first, "--accept-recommended", "--detach")
    with gate:
        burnish.json("cancel", first, "--force")
    cast = burnish.cast()
    second = burnish.json("continue", first)
    assert (second.code, second["assumed"]) == (0, ["C1"]) and "A WRONG FACT" in cast.of("revision")[0].prompt


def test_what_a_second_review_found_in_a_revised_plan_is_kept(burnish):
    gate = Gate(revision)
    burnish.cast(
        plan_review=attempts(plan_review(plan_finding("first")), plan_review(question("A LATE QUESTION"))),
        revision=turns(call("edit_plan", old="Greet.", new="Greet warmly."), gate),
    )
    first = burnish.json("refine-plan", "plan.md", "ticket.md", "--detach")["run"]
    with gate:
        burnish("tell", first, "Also wave")
    assert burnish.json("attach", first)["status"] == "waiting"
    burnish.json("cancel", first)
    burnish.cast()
    assert [one["title"] for one in burnish.json("continue", first)["questions"]] == ["A LATE QUESTION"]


@pytest.mark.parametrize(("fixer", "text"), [(notes(), ["Really fix it"]), (turns(write("new.txt", "1"), notes()), [])])
def test_a_tree_that_the_quality_review_rejected_is_not_reviewed_again_by_a_later_run(burnish, fixer, text):
    burnish.cast(notes=versions("1", "2"), quality_verdict=issues("AN INJECTION"))
    first = burnish.edit("--max-fixes", 1)["run"]
    burnish.cast(notes=fixer)
    second = burnish.json("continue", first, *text)
    cast = burnish.cast(notes=notes())
    assert (second.code, burnish.json("continue", second["run"]).code) == (1, 1) and not cast.of("quality_verdict")


def test_an_edit_that_is_ended_by_force_in_its_reviews_keeps_its_version_and_has_read_its_notes(burnish):
    first = burnish.edit()["run"]
    gate = Gate(issues())
    burnish.cast(notes=turns(write("more.txt", "more"), notes("THE NOTES")), quality_verdict=gate)
    second = burnish.json("continue", first, "Add more.txt", "--detach")["run"]
    with gate:
        burnish.json("cancel", second, "--force")
    cast = burnish.cast()
    third = burnish.json("continue", second)
    assert (third.code, third["versions"][-1]["notes"]) == (0, "THE NOTES") and not cast.of("notes")


def test_runs_that_are_ended_by_force_at_once_hand_on_what_they_inherited(burnish, repo):
    def forced(earlier, role, part):
        gate = Gate(part)
        burnish.cast(**{role: gate})
        run = burnish.json("continue", earlier, "--detach")["run"]
        with gate:
            return burnish.json("cancel", run, "--force")

    burnish.cast(plan_review=plan_review(plan_finding("A WRONG FACT")), revision=REFUSAL)
    plan = forced(burnish.json("refine-plan", "plan.md", "ticket.md")["run"], "plan_review", plan_review())
    cast = burnish.cast()
    assert burnish.json("continue", plan["run"]).code == 0 and "A WRONG FACT" in cast.of("revision")[0].prompt

    repo.branch({"new.txt": "new\n"})
    burnish.cast(findings=once(finding("a bug")), fixes=fixes)
    assert statuses(forced(burnish.json("review-loop", *QUICK)["run"], "findings", findings())) == {"F1": "open"}
