from tests.support.cast import notes, plan_review, question, turns, write
from tests.support.messages import call
from tests.support.repository import Repository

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


def test_list_shows_this_repositorys_runs_newest_first(burnish, tmp_path):
    burnish.cast(plan_review=plan_review(question("layout")))
    waiting, closed = burnish.json("refine-plan", "plan.md", "ticket.md")["run"], burnish.edit()["run"]
    elsewhere = Repository.create(tmp_path / "other", {"a": "a"}).path
    rows = [line.split()[:2] for line in burnish("list").out.splitlines()[1:]]
    assert rows == [[closed, "passed"], [waiting, "waiting"]]
    assert burnish.json("list", cwd=elsewhere).json == [] and closed in burnish("list", "--all", cwd=elsewhere).out


def test_an_unreadable_record_is_named_and_skipped(burnish):
    whole, damaged = burnish.edit()["run"], burnish.edit()["run"]
    record = burnish.home / "runs" / damaged / "run.json"
    for content in (record.read_bytes()[:40], b"{}", b"\xff\0"):
        record.write_bytes(content)
        listed = burnish.json("list")
        assert (listed.code, [one["run"] for one in listed.json]) == (0, [whole]) and str(record) in listed.err
    assert burnish("status", damaged).is_refusal(str(record), "cannot be read")
    assert burnish.json("status")["run"] == whole and burnish("clean", whole).code == 0
