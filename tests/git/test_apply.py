import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from burnish.core.progress import Commit
from burnish.core.record import Link
from burnish.errors import BurnishError
from burnish.git.apply import Conflict, Swap, apply_changes
from burnish.git.checkout import Checkout

LINES = "".join(f"line {number}\n" for number in range(20))
KINDS = {
    "nothing": ":",
    "file": "echo {word} > thing",
    "program": "echo {word} > thing; chmod +x thing",
    "link": "ln -s {word} thing",
    "folder": "mkdir -p thing/deep; echo {word} > thing/deep/a",
}


def after(agent, earlier_trees):
    record = agent.store.record
    chain = [
        Link(
            run="r",
            started=record.started,
            status="failed",
            summary="",
            tree=one,
            commits=[Commit(tree=one, message="R")],
        )
        for one in earlier_trees
    ]
    return record.model_copy(update={"chain": chain})


def apply(repo, agent, *earlier_trees):
    return apply_changes(Checkout.containing(repo.path), after(agent, earlier_trees), agent.state.tree)


@pytest.mark.parametrize(
    ("command", "unseen"),
    [("echo theirs > .env", ".env"), ("rm -r conf; touch conf", "conf/.env"), ("mkdir build; touch build/x", "build")],
)
def test_a_file_that_git_does_not_see_is_never_overwritten(repo, desk, command, unseen):
    repo.commit({"conf/a": "a"})
    agent = desk()
    agent.run(command)
    repo.write({".git/info/exclude": unseen, unseen: "mine"})
    before = repo.fingerprint()
    with pytest.raises(Conflict, match=unseen):
        apply(repo, agent)
    assert repo.fingerprint() == before


def test_files_outside_a_sparse_checkout_are_written(repo, desk):
    repo.commit({"near/a": "a", "far/b": "b"})
    repo.git("sparse-checkout", "set", "near")
    agent = desk()
    agent.run("echo 1 > far/b; echo 2 > far/c")
    apply(repo, agent)
    assert [(repo.path / "far" / name).read_text() for name in "bc"] == ["1\n", "2\n"]
    assert apply(repo, agent) == []


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_named_and_merged_like_any_other(repo, desk, flag):
    repo.commit({"long.txt": LINES})
    repo.git("update-index", flag, "long.txt", "app.py")
    repo.write({"long.txt": LINES.replace("line 0", "CLASH")})
    agent = desk()
    agent("edit_file", path="long.txt", old="line 0", new="THEIRS")
    assert agent.origin.left_out == ["long.txt (an edit that git was told to overlook)"]
    with pytest.raises(Conflict, match=r"long\.txt"):
        apply(repo, agent)

    repo.write({"long.txt": LINES.replace("line 19", "MINE")})
    apply(repo, agent)
    assert (repo.path / "long.txt").read_text() == LINES.replace("line 0", "THEIRS").replace("line 19", "MINE")
    assert repo.git("status", "--porcelain") == ""


def test_every_change_of_kind_is_applied(repo, desk):
    pairs = list(itertools.permutations(KINDS, 2))

    def script(side, word):
        steps = (
            f"(mkdir -p {'-'.join(pair)}; cd {'-'.join(pair)}; rm -rf thing; {KINDS[pair[side]]})" for pair in pairs
        )
        return "; ".join(steps).format(word=word)

    repo.write({"link-folder/old/deep/a": "seen through the link"})
    subprocess.run(script(0, "old"), shell=True, cwd=repo.path, check=True)
    repo.commit()
    agent = desk()
    agent.run(script(1, "new"))
    apply(repo, agent)
    repo.git("add", "-A")
    assert repo.git("write-tree") == agent.state.tree != agent.origin.tree


@pytest.mark.parametrize("taken", [[], ["app.py"], ["app.py", "undone.txt", "kept.txt"]])
def test_a_chain_applies_however_much_of_an_earlier_link_is_there(repo, desk, taken):
    agent = desk()
    for path in ("app.py", "undone.txt", "kept.txt"):
        agent("write_file", path=path, content="first\n")
    for path in taken:
        (repo.path / path).write_text("first\n")
    earlier = agent.state.tree
    agent("write_file", path="app.py", content="second\n")
    agent("delete_file", path="undone.txt")
    apply(repo, agent, earlier)
    assert [(repo.path / path).read_text() for path in ("app.py", "kept.txt")] == ["second\n", "first\n"]
    assert not (repo.path / "undone.txt").exists()


@pytest.fixture
def first_link(repo, desk):
    """It adds a file, and changes both ends of another."""
    repo.commit({"long.txt": LINES})
    agent = desk()
    agent("write_file", path="new.txt", content=LINES)
    agent("write_file", path="long.txt", content=f"TOP\n{LINES}END\n")
    return agent, agent.state.tree


@pytest.mark.parametrize("by_burnish", [True, False])
def test_a_later_links_deletion_of_a_file_that_was_changed_since_is_a_conflict(repo, first_link, by_burnish):
    agent, earlier = first_link
    if by_burnish:
        apply(repo, agent)
    repo.commit({"new.txt": LINES + "MINE\n"})
    agent("delete_file", path="new.txt")
    way_out = r"git cherry-pick \w{12}\.\.burnish/" if by_burnish else "git merge"
    with pytest.raises(Conflict, match=rf"in new\.txt.*{way_out}"):
        apply(repo, agent, earlier)


def test_what_the_user_made_of_an_applied_link_is_kept(repo, first_link):
    agent, earlier = first_link
    apply(repo, agent)
    repo.git("switch", "-c", "later")
    repo.commit({"new.txt": LINES.replace("line 0", "MINE")})
    agent("write_file", path="new.txt", content=LINES + "MORE\n")
    assert apply(repo, agent, earlier) == ["new.txt"]
    assert (repo.path / "new.txt").read_text() == LINES.replace("line 0", "MINE") + "MORE\n"
    assert apply(repo, agent, earlier) == []


def test_a_later_links_deletion_reaches_a_file_that_has_half_of_the_earlier_one(repo, first_link):
    agent, earlier = first_link
    repo.write({"long.txt": f"TOP\n{LINES}"})
    agent("write_file", path="long.txt", content=f"{LINES}END\n")
    apply(repo, agent, earlier)
    assert (repo.path / "long.txt").read_text() == f"{LINES}END\n"


@pytest.mark.parametrize(("branch", "mine"), [("main", {}), ("other", {"new.txt": LINES})])
def test_a_link_that_was_discarded_or_is_on_another_branch_does_not_count_as_applied(repo, first_link, branch, mine):
    agent, earlier = first_link
    repo.git("switch", "-C", branch)
    repo.commit()
    apply(repo, agent)
    repo.git("stash", "--include-untracked")
    repo.git("switch", "main")
    repo.commit({"long.txt": f"MINE\n{LINES}"} | mine)
    agent("write_file", path="more.txt", content="more\n")
    with pytest.raises(Conflict, match=r"long\.txt"):
        apply(repo, agent, earlier)


@pytest.mark.parametrize("is_committed", [True, False])
def test_what_the_user_took_back_of_an_applied_link_does_not_return(repo, first_link, is_committed):
    agent, earlier = first_link
    apply(repo, agent)
    repo.write({"long.txt": f"TOP\n{LINES}"})
    (repo.path / "new.txt").unlink()
    if is_committed:
        repo.commit()
    agent("write_file", path="more.txt", content="more\n")
    assert apply(repo, agent, earlier) == ["more.txt"]


@pytest.mark.parametrize("kept_as", [{"new.txt": f"{LINES}MINE\n"}, {"renamed.txt": LINES}])
def test_a_new_file_that_was_edited_or_renamed_shows_that_its_link_was_kept(repo, first_link, kept_as):
    agent, earlier = first_link
    apply(repo, agent)
    (repo.path / "new.txt").unlink()
    repo.commit({"long.txt": LINES} | kept_as)
    agent("write_file", path="more.txt", content="more\n")
    assert apply(repo, agent, earlier) == ["more.txt"]


def test_a_discarded_link_is_not_dropped_for_a_conflict_in_its_only_file(repo, first_link):
    agent, _ = first_link
    agent("delete_file", path="new.txt")
    earlier = agent.state.tree
    apply(repo, agent)
    repo.commit({"long.txt": f"MINE\n{LINES}"})
    agent("write_file", path="more.txt", content="more\n")
    with pytest.raises(Conflict, match=r"long\.txt.*git merge"):
        apply(repo, agent, earlier)


def test_a_discarded_link_comes_back_though_the_one_before_it_was_kept(repo, first_link):
    agent, first = first_link
    apply(repo, agent)
    agent("write_file", path="second.txt", content="second\n")
    second = agent.state.tree
    apply(repo, agent, first)
    (repo.path / "second.txt").unlink()
    agent("write_file", path="more.txt", content="more\n")
    assert apply(repo, agent, first, second) == ["more.txt", "second.txt"]


def test_a_link_that_renames_a_file_never_drops_the_users_edit_of_it(repo, first_link):
    agent, _ = first_link
    agent.run("mv long.txt moved.txt; rm new.txt")
    earlier = agent.state.tree
    apply(repo, agent)
    (repo.path / "moved.txt").unlink()
    repo.write({"long.txt": f"MINE\n{LINES}"})
    agent("write_file", path="more.txt", content="more\n")
    with pytest.raises(Conflict):
        apply(repo, agent, earlier)


@pytest.fixture
def tangled(repo, desk):
    """A run that edits, renames and replaces files, two of which have uncommitted work."""
    repo.commit({"a.txt": LINES, "b.txt": LINES.upper(), "folder/x": "x", "file": "f"})
    agent = desk()
    agent.run("sed -i 's/line 0/THEIRS/' a.txt; mv b.txt c.txt; rm -r folder file; mkdir file; touch folder file/y")
    repo.write({"a.txt": LINES + "MINE\n", "b.txt": LINES.upper() + "MINE\n"})
    return agent


def test_a_write_that_is_cut_short_changes_nothing(repo, tangled, tmp_path, monkeypatch):
    tangled("write_file", path="z.txt", content="large\n" * 10_000)
    (tmp_path / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *checkout-index*) trap "" XFSZ; ulimit -f 8;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    before = repo.fingerprint()
    with pytest.raises(BurnishError, match=r"z\.txt.*nothing was changed.*free space"):
        apply(repo, tangled)
    assert repo.fingerprint() == before


def stopping_after(patch, renames, fault):
    calls = itertools.count()

    def or_stop(rename):
        def attempt(*paths):
            if next(calls) == renames:
                raise fault
            return rename(*paths)

        return attempt

    for name in ("rename", "replace"):
        patch.setattr(Path, name, or_stop(getattr(Path, name)))


def test_an_apply_that_fails_at_any_rename_is_undone(repo, tangled, monkeypatch):
    before = repo.fingerprint()
    for renames in range(8):
        with monkeypatch.context() as patch, pytest.raises(BurnishError, match="nothing was changed"):
            stopping_after(patch, renames, OSError("No space left on device"))
            apply(repo, tangled)
        assert repo.fingerprint() == before


@pytest.mark.parametrize("renames", [2, 5, 7])
def test_an_apply_that_is_killed_is_finished_by_the_next(repo, tangled, monkeypatch, renames):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        stopping_after(patch, renames, SystemExit())
        patch.setattr(Swap, "clear_up", lambda _: None)
        apply(repo, tangled)
    with (repo.path / "a.txt").open("a") as file:
        file.write("LATER\n")

    apply(repo, tangled)

    assert (repo.path / "a.txt").read_text() == LINES.replace("line 0", "THEIRS") + "MINE\nLATER\n"
    assert (repo.path / "c.txt").read_text() == LINES.upper() + "MINE\n"
    assert (repo.path / "folder").is_file() and (repo.path / "file/y").is_file()
    assert not {"b.txt", ".burnish-apply"} & {path.name for path in repo.path.iterdir()}
