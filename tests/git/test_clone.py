import os

import pytest

from burnish.core.progress import Commit
from burnish.errors import BurnishError
from burnish.git.apply import apply_changes
from burnish.git.checkout import Checkout
from burnish.git.delivery import create_branch
from burnish.store.home import fetched_program
from tests.support.install import GIT_WITH_REFTABLE
from tests.support.repository import Repository


def test_a_repository_with_reftable_works_and_the_clone_keeps_its_own_format(repo, desk, put_on_path, monkeypatch):
    put_on_path(fetched_program(*GIT_WITH_REFTABLE).parent)
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    repo.path = Repository.create(repo.path.with_name("table"), {"a": "1\n"}, "main", "--ref-format=reftable").path
    repo.git("tag", "v1")
    agent, checkout = desk(), Checkout.containing(repo.path)
    assert agent.run("git describe --tags; echo 2 > a").startswith("v1\n")
    create_branch(agent.store.record, [Commit(tree=agent.state.tree, message="Add")])
    assert repo.show(agent.store.record.branch, "a") == b"2\n"
    assert apply_changes(checkout, agent.store.record, agent.state.tree) == ["a"]
    assert checkout.clone.git.text("rev-parse", "--show-ref-format") == "files"

    repo.git("update-ref", "CHERRY_PICK_HEAD", "HEAD")
    with pytest.raises(BurnishError, match="cherry-pick is in progress"):
        desk()


def replace(file, content):
    file.unlink()
    file.write_bytes(content)


def refuse_links(*_):
    raise OSError("Invalid cross-device link")


@pytest.mark.parametrize("same_disk", [True, False])
@pytest.mark.parametrize("kind", ["loose", "pack", "pack, mended under another name"])
def test_the_clone_heals_when_the_user_has_mended_an_object(repo, desk, monkeypatch, kind, same_disk):
    if not same_disk:
        monkeypatch.setattr(os, "link", refuse_links)
    blob, checkout = repo.git("rev-parse", "HEAD:ticket.md"), Checkout.containing(repo.path)
    file = repo.path / ".git/objects" / blob[:2] / blob[2:]
    if kind != "loose":
        repo.git("repack", "-adq")
        [file] = repo.path.glob(".git/objects/pack/*.pack")
    whole = file.read_bytes()
    replace(file, whole[:12] + bytes(len(whole) - 32) + whole[-20:] if kind != "loose" else b"")
    checkout.clone.sync(checkout.git)
    with pytest.raises(BurnishError):
        checkout.clone.git("cat-file", "blob", blob)

    replace(file, whole)
    if kind.endswith("name"):
        repo.commit({"more": "more"})
        repo.git("repack", "-adq")
    checkout.clone.sync(checkout.git)
    assert checkout.clone.git("cat-file", "blob", blob) == b"THE TICKET\n"
    checkout.clone.git("rev-list", "--objects", repo.git("rev-parse", "HEAD"))


def test_damage_in_the_users_repository_does_not_replace_a_runs_work(repo, desk):
    agent = desk()
    agent("write_file", path="new.txt", content="the work")
    blob = agent.entry("new.txt").id
    repo.write({f".git/objects/{blob[:2]}/{blob[2:]}": b""})
    desk()
    assert agent.content("new.txt") == b"the work"


def test_the_clone_keeps_one_copy_through_many_a_gc_and_all_that_a_run_needs(repo, desk):
    repo.commit({"large": os.urandom(1_000_000)})
    repo.commit({"rewritten.txt": "soon gone from the repository"})
    agent = desk()
    agent("write_file", path="new.txt", content="the work")
    repo.git("reset", "-q", "--hard", "HEAD^")
    for number in range(3):
        repo.commit({"count": str(number)})
        repo.git("reflog", "expire", "--expire=now", "--all")
        repo.git("gc", "-q", "--prune=now")
        desk()

    clone = Checkout.containing(repo.path).clone
    assert sum(file.stat().st_size for file in clone.objects.rglob("*") if file.is_file()) < 1_100_000
    assert (agent.content("new.txt"), agent.content("rewritten.txt")) == (b"the work", b"soon gone from the repository")
    clone.git("rev-list", "--objects", agent.origin.head, agent.state.tree)
