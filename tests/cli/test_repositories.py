import os

from tests.support.cast import Gate, notes, turns, write
from tests.support.repository import Repository

ONE_PASS = ("review-loop", "--lenses", "correctness", "--no-fix")


def test_uncommitted_work_is_included_and_the_user_may_keep_working(burnish, repo):
    repo.write({"app.py": "stashed\n"})
    repo.git("stash")
    repo.write({"app.py": "staged\n"})
    repo.git("add", "app.py")
    repo.write({"app.py": "staged\nunstaged\n", "notes.txt": "mine\n"})
    before, gate = repo.fingerprint(), Gate(write("new.txt", "new\n"))
    cast = burnish.cast(notes=turns(gate, notes()))

    started = burnish.edit("--detach", verify="grep unstaged app.py && cat notes.txt")
    gate.wait()
    assert started.code == 0 and "uncommitted work in 2 files: app.py, notes.txt" in started.err
    assert repo.fingerprint() == before
    repo.git("commit", "-q", "--amend", "-am", "Rewritten meanwhile")
    for command in ("stash clear", "reflog expire --expire=now --all", "gc -q --prune=now"):
        repo.git(*command.split())
    before = repo.fingerprint()
    gate.opened.set()
    result = burnish.json("attach", started["run"])

    assert result.code == 0 and repo.fingerprint() == before
    assert repo.subjects(result["branch"]) == ["Change", "Record uncommitted work", "THE TASK"]
    assert "unstaged" not in cast.of("quality_verdict")[0].prompt
    repo.git("fsck", "--connectivity-only")


def test_hooks_signing_personal_settings_and_inherited_variables_change_nothing(burnish, repo, tmp_path):
    repo.branch({"café x.py": "first = 1\n", "-rf": "second = 2\n", ".gitattributes": "*.py -diff\n"})
    repo.write({os.fsdecode(b"latin\xe9.py"): "third = 3\n"})
    for hook in ("pre-commit", "reference-transaction", "post-index-change"):
        repo.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch {tmp_path}/hook-ran\nexit 1\n"})
        (repo.path / ".git/hooks" / hook).chmod(0o755)
    settings = (
        "commit.gpgsign=true gpg.program=cat diff.external=false diff.noprefix=true color.ui=always core.pager=false"
    )
    for setting in settings.split():
        repo.git("config", *setting.split("="))
    cast = burnish.cast()

    result = burnish.json(
        *ONE_PASS, env={"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere", "GIT_EXTERNAL_DIFF": "false"}
    )

    assert result.code == 0 and not (tmp_path / "hook-ran").exists()
    assert all(line in cast.requests[0].prompt for line in ("+first = 1", "+second = 2", "+third = 3", "café x.py"))


def test_a_detached_worktree_of_a_develop_repository_works_from_a_subfolder(burnish, tmp_path):
    main = Repository.create(tmp_path / "main", {"src/a.py": "a\n"}, "develop")
    main.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    linked = Repository(tmp_path / "linked")
    head = linked.commit({"src/a.py": "b\n", "top.py": "c\n"})
    result = burnish.json(*ONE_PASS, cwd=linked.path / "src")
    assert result.code == 0 and main.git("rev-parse", result["branch"]) == head
    assert all(words in result.err for words in ("develop at", f"detached HEAD at {head[:10]}", "2 files"))


def test_a_repository_without_commits_and_one_with_sha256_objects_can_be_edited(burnish, tmp_path):
    repo = Repository.create(tmp_path / "new", None, "main", "--object-format=sha256")
    repo.write({"first.txt": "1\n"})
    result = burnish.edit("--repo", repo.path, verify="cat first.txt new.txt && git status")
    assert result.code == 0 and repo.files(result["branch"]) == ["first.txt", "new.txt"]


def test_a_shallow_clone_can_be_edited_and_names_the_remedy_for_a_review(burnish, repo, tmp_path):
    repo.branch({"a.txt": "1"})
    repo.commit({"a.txt": "2"})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", f"file://{repo.path}", tmp_path / "shallow")
    assert burnish("review-loop", "--base", "main", cwd=tmp_path / "shallow").is_refusal(
        "no merge base", "git fetch --unshallow"
    )
    assert burnish.edit(verify="git log --oneline", cwd=tmp_path / "shallow").code == 0


def test_lock_files_and_images_are_named_as_skipped_and_the_fix_is_reviewed(burnish, repo):
    repo.branch({"app.py": "the_fix = 1\n", "package-lock.json": '"x": 1,\n' * 400_000, "logo.png": b"\x89PNG\0\0\1"})
    repo.write({"script.ps1": "Remove-Item\r\n".encode("utf-16")})
    cast = burnish.cast()
    result = burnish.json(*ONE_PASS)
    [review] = cast.requests
    assert "+the_fix = 1" in review.prompt and "Remove-Item" in review.prompt and len(review.raw) < 20_000
    assert result["coverage"]["skipped"] == {"logo.png": "binary", "package-lock.json": "generated"}
