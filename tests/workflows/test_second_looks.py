"""What someone only says has been done is looked at by someone else."""

import pytest

from tests.support.cast import (
    attempts,
    finding,
    findings,
    fixes,
    fixing,
    gaps,
    in_order,
    once,
    ruling,
    run,
    turns,
    write,
)
from tests.support.loops import statuses
from tests.support.messages import call
from tests.support.recipes import OK, action, by_step, command, requiring, submit, workflow_text

LOOP = ("review-loop", "--lenses", "correctness", "--dry-rounds", 1)
pytestmark = pytest.mark.usefixtures("a_change", "unconfined")


@pytest.mark.parametrize(("word", "status"), [("refuted", "fixed"), ("confirmed", "open"), ("undecided", "open")])
def test_a_fix_without_proof_stands_only_if_a_skeptic_finds_the_fault_gone(burnish, word, status):
    tries = in_order(fixing(write("a.txt", "1")), fixing(write("a.txt", "2")))
    burnish.cast(findings=once(finding("a bug")), fixes=tries, closing=ruling(word))
    result = burnish.json(*LOOP)
    assert (result.code, statuses(result)) == (int(status == "open"), {"F1": status})


def test_a_confirmed_finding_that_is_refuted_on_a_changed_tree_gets_a_second_skeptic(burnish):
    dispute = {"finding": "F1", "fixed": False, "dispute": "It is right."}
    submitted = call("submit_fixes", notes="n", security_boundary=False, fixes=[dispute])
    burnish.cast(
        findings=once(finding("a bug")),
        ruling=attempts(ruling("confirmed"), ruling("refuted")),
        fixes=turns(write("a.txt", "1"), submitted),
        closing=ruling("confirmed"),
    )
    result = burnish.json(*LOOP)
    assert (result.code, statuses(result)) == (1, {"F1": "open"})


def test_a_note_that_the_fixer_ignored_is_a_finding_until_it_is_carried_out(burnish):
    cast = burnish.cast(fixes=fixes, spec_verdict=in_order(gaps("NOT DONE"), gaps()))
    ignored = burnish.json("continue", burnish.json(*LOOP)["run"], "THE NOTE")
    assert (ignored.code, statuses(ignored)) == (1, {"F1": "open"})
    assert b"THE NOTE" in cast.of("spec_verdict")[0].raw and "NOT DONE" in cast.agents("fixes")[1].prompt
    assert (again := burnish.json("continue", ignored["run"])).code == 1

    cast.parts["fixes"] = fixing(write("a.txt", "done"))
    assert burnish.json("continue", again["run"]).code == 0


def test_one_list_needs_no_matcher_and_a_skeptic_can_correct_a_finding(burnish):
    corrected = call("submit_ruling", ruling="confirmed", reason="r", claim="WHAT IT IS", failure="x=2")
    cast = burnish.cast(findings=findings(finding("roughly"), finding("another")), ruling=attempts(corrected))
    first = burnish.json(*LOOP, "--no-fix")["findings"][0]
    assert (first["claim"], first["failure"], first["raised_as"], cast.of("matches")) == (
        "WHAT IT IS",
        "x=2",
        "roughly",
        [],
    )


@pytest.mark.confined
def test_a_reviewers_shell_tells_nothing_of_the_fixes_and_a_skeptics_reaches_the_base(burnish):
    looks = "git log --all --format=%s; git status -s; git show-ref; git fsck --unreachable; git diff --name-only @~"
    cast = burnish.cast(
        findings=turns(run(f"{looks}; touch litter"), attempts(findings(finding("a bug")), findings())),
        ruling=turns(
            run("echo 'tail -n 1 app.py' > look.sh"),
            call("run", command="sh look.sh", on_base=True),
            ruling("confirmed"),
        ),
    )
    result = burnish.json(*LOOP)
    before, after = (request.results[0] for request in cast.of("findings") if request.turn == 1)
    assert after.replace("F1.txt\n", "") == before and before.startswith("The change\nThe base\napp.py\n")
    assert "return 1" in cast.of("ruling")[2].results[0] and "litter" not in result.report


CAVES = (
    action("work", routes={"done": "judge"}, writes=["reply"]),
    action("judge", "reviewer", routes={"yes": "ok", "no": "work"}, reads=["reply"]),
)
FILES = {
    "the last command breaks what it checked": (
        [command("check", "grep -q 2 app.py && echo 3 > app.py"), OK],
        "No.",
        1,
    ),
    "a formatter": ([command("check", "echo 3 > app.py"), OK], "No.", 0),
    "a failure routed to success": ([command("check", "false"), OK], "No.", 1),
    "a failure that is not required": ([command("check", "false"), requiring()], "No.", 0),
    "a reviewer gives in": ([*CAVES, OK], "No.", 1),
    "a required reviewer gives in": ([*CAVES, requiring("judge")], "No.", 1),
    "a reviewer is given a reason": ([*CAVES, requiring("judge")], "Because.", 0),
}


@pytest.mark.parametrize(("steps", "reply", "code"), FILES.values(), ids=FILES)
def test_what_a_workflow_files_pass_rests_on(burnish, repo, steps, reply, code):
    repo.commit({".burnish/workflows/sample.md": workflow_text(*steps, artifacts=["reply"])})
    burnish.cast(
        step=by_step(
            work=in_order(submit(reply="No."), submit(reply=reply)), judge=attempts(submit("no"), submit("yes"))
        )
    )
    result = burnish.json("run", "sample")
    assert result.code == code, result["summary"]
