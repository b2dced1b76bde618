"""From a finished run to a commit and a pull request."""

import pytest

from tests.support.cast import Gate, attempts, finding, findings, notes, turns, write
from tests.support.loops import ONE_LENS
from tests.support.messages import call

pytestmark = pytest.mark.usefixtures("unconfined")
TASK = "Add a greeting file that people can read before they start, so that nobody has to ask @team what this is for."
ASSUMED = "I took greeting to mean a plain text file at the root, and not a line that the program prints as it starts."


def test_a_task_alone_becomes_a_commit_and_a_pull_requests_text(burnish, repo):
    repo.git("config", "user.name", "The User")
    repo.git("config", "user.email", "user@localhost")
    repo.write({"diary.txt": "private\n"})
    submit = call("submit_notes", notes="Added hello.txt.", assumptions=[ASSUMED])
    cast = burnish.cast(notes=turns(write("hello.txt", "hi\n"), submit))

    screen = burnish("reviewed-edit", TASK, "--verify", "true")
    assert screen.code == 0 and f"- {ASSUMED}" in screen.out and "uncommitted work (diary.txt)" in screen.out
    assert f"<acceptance-criteria>\n{TASK}" in cast.of("spec_verdict")[0].prompt
    assert ASSUMED in cast.of("spec_verdict")[0].prompt and "work (diary.txt)" in burnish("report").out

    burnish("clean")
    text = burnish("report", "--format", "pr")
    assert [line for line in text.out.splitlines() if line.startswith("#")] == [
        "## What and why",
        "## Assumptions",
        "## How it was tested",
        "## What is open",
    ]
    assert "what this is for." in text.out and "@team" not in text.out and ASSUMED in text.out
    assert "diary.txt" in text.err and "diary" not in text.out and str(repo.path) not in text.out

    assert "Committed 1 file" in burnish("apply", "--commit").out
    assert repo.git("log", "-1", "--format=%s") == "Add a greeting file that people can read before they start"
    assert repo.git("status", "--porcelain") == "?? diary.txt"
    assert "Nothing to commit" in burnish("apply", "--commit").out


def test_the_last_screen_has_whole_notes_and_a_failed_verifys_lines(burnish):
    burnish.cast(notes=turns(write("hello.txt", "hi\n"), call("submit_notes", notes=ASSUMED)))
    screen = burnish("reviewed-edit", "Greet", "--verify", "seq 101 102; exit 1").out
    assert "    | 101\n    | 102\n" in screen and "ends: 101" not in screen and ASSUMED in screen
    text = burnish("report", "--format", "pr").out
    assert "does not pass (exit 1)" in text and "101 102" not in text.replace("seq 101 102", "")


def test_fixes_are_committed_only_on_what_was_reviewed_and_later_reviewers_are_not_told_of_them(burnish, repo):
    repo.git("config", "user.name", "The User")
    repo.git("config", "user.email", "user@localhost")
    repo.branch({"app.py": "def main():\n    return 2\n"})
    repo.git("switch", "-q", "main")
    burnish.cast(findings=attempts(findings(finding("THE CLAIM")), findings()))
    burnish.json(*ONE_LENS, "feature")

    refused = burnish("apply", "--commit")
    assert refused.code == 1 and "git switch feature" in refused.err and not repo.git("status", "--porcelain")
    repo.git("switch", "-q", "feature")
    assert burnish("apply", "--commit").code == 0 and "THE CLAIM" in repo.git("log", "-1")

    cast = burnish.cast()
    burnish.json(*ONE_LENS, "--no-fix")
    assert "THE CLAIM" not in cast.of("findings")[0].prompt


def test_a_repository_that_is_moved_during_a_run_gets_its_branch_where_it_is_now(burnish, repo):
    gate, left = Gate(notes()), repo.path
    burnish.cast(notes=turns(write("hello.txt", "hi\n"), gate))
    run = burnish.edit("--detach")["run"]
    with gate:
        burnish.cwd = repo.path = left.rename(left.with_name("moved"))
    done = burnish.json("attach")
    assert (done.code, done["run"], repo.show(done["branch"], "hello.txt")) == (0, run, b"hi\n")
    assert burnish("continue", "More").code == burnish("apply").code == 0 and not left.exists()


def test_a_continuation_keeps_the_assumptions_of_its_chain_and_takes_a_setting_that_was_changed_since(burnish, repo):
    burnish.cast(notes=turns(write("hello.txt", "hi\n"), call("submit_notes", notes="Done.", assumptions=[ASSUMED])))
    first = burnish.edit()["run"]
    repo.write({"burnish.toml": "budget = 3"})
    burnish.cast()
    second = burnish.json("continue", first, "More")
    assert "budget = 3.0, by burnish.toml" in second.err
    assert ASSUMED in second.report and ASSUMED in burnish("report", "--format", "pr").out
