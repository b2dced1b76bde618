import re

from cli.demo.messages import HttpError, call
from tests.support.cast import Gate, finding, findings, notes, plan_review, question, ruling, turns, write
from tests.support.repository import Repository
from tests.support.rig import wait_for
from tests.support.terminal import Terminal

LINES = "".join(f"line {number}\n" for number in range(20))


def test_apply_brings_only_the_runs_changes_into_a_tree_that_has_moved_on(burnish, repo):
    repo.commit({"long.txt": LINES})
    repo.write({"notes.txt": "mine\n"})
    edits = [
        call("edit_file", path="long.txt", old="line 0", new="THEIRS"),
        write("new/file.txt", "new\n"),
        call("delete_file", path="app.py"),
    ]
    burnish.cast(notes=turns(edits, notes()))
    burnish.edit()
    diff = burnish("diff").out
    assert "+THEIRS" in diff and "notes.txt" not in diff

    repo.write({"long.txt": LINES.replace("line 0", "CLASH")})
    before = repo.fingerprint()
    conflict = burnish("apply")
    assert conflict.code == 1 and "long.txt" in conflict.err and "git merge burnish/" in conflict.err
    assert repo.fingerprint() == before

    repo.write({"long.txt": LINES.replace("line 19", "MINE")})
    (repo.path / "notes.txt").unlink()
    assert burnish("apply").code == 0
    assert (repo.path / "long.txt").read_text() == LINES.replace("line 0", "THEIRS").replace("line 19", "MINE")
    assert repo.git("status", "--porcelain").splitlines() == [" D app.py", " M long.txt", "?? new/"]
    assert "Nothing to apply" in burnish("apply").out


def test_list_report_transcript_and_clean(burnish, repo, tmp_path):
    burnish.cast(plan_review=plan_review(question("layout")))
    waiting, closed = burnish.json("refine-plan", "plan.md", "ticket.md"), burnish.edit()
    elsewhere = Repository.create(tmp_path / "other", {"a": "a"})
    assert [line.split()[:2] for line in burnish("list").out.splitlines()[1:]] == [
        [closed["run"], "passed"],
        [waiting["run"], "waiting"],
    ]
    assert (
        burnish.json("list", cwd=elsewhere.path).json == []
        and closed["run"] in burnish("list", "--all", cwd=elsewhere.path).out
    )
    transcript = burnish("transcript", closed["run"], "spec").out
    assert "submit_spec_verdict" in transcript and "write_file" not in transcript

    assert waiting["run"] in burnish("clean").out

    assert burnish("transcript").is_refusal("clean")
    assert burnish("report").out == closed.report and "+new" in burnish("diff").out
    assert burnish("report", "--format", "json").json == closed.json
    assert burnish.json("answer", waiting["run"], "C1=1").code == 0


def test_the_live_view_shows_agents_and_the_curve_and_respects_no_color(burnish, repo):
    repo.branch({"app.py": "changed\n"})
    gate = Gate(ruling("refuted"))
    burnish.cast(findings=findings(finding("bug")), ruling=turns(call("read_file", path="app.py"), gate))
    terminal = Terminal(burnish, "review-loop", "--no-fix", env={"NO_COLOR": "1"})
    wait_for(lambda: re.search(r"round 1 skeptic F1  turn \d  read app.py", terminal.shown))
    gate.opened.set()
    assert terminal.finish() == 0
    assert (
        "░" in terminal.shown
        and "Ctrl-C detaches" in terminal.shown
        and not re.search(r"\x1b\[[\d;]*m", terminal.shown)
    )
    assert "\x1b" not in burnish("attach").out


def test_doctor_makes_one_call_and_gives_remedies(burnish, repo):
    cast = burnish.cast()
    healthy = burnish("doctor")
    assert healthy.code == 0 and [line.split()[0] for line in healthy.out.splitlines()] == ["ok"] * 7
    assert len(cast.requests) == 1 and cast.requests[0].body["max_tokens"] <= 16

    repo.write({"burnish.toml": "bugdet = 5\n"})
    burnish.cast(**{"": HttpError(401, "authentication_error")})
    sick = burnish("doctor")
    assert sick.code == 1 and 'did you mean "budget"' in sick.out and "Set a working ANTHROPIC_API_KEY" in sick.out
