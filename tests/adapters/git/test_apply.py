import pytest

from adapters.git.apply import Conflict, apply_changes
from adapters.git.checkout import Checkout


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
        apply_changes(Checkout.containing(repo.path), agent.store.record, agent.state.tree)
    assert repo.fingerprint() == before


def test_files_outside_a_sparse_checkout_are_written(repo, desk):
    repo.commit({"near/a": "a", "far/b": "b"})
    repo.git("sparse-checkout", "set", "near")
    agent = desk()
    agent.run("echo 1 > far/b; echo 2 > far/c")
    apply_changes(Checkout.containing(repo.path), agent.store.record, agent.state.tree)
    assert [(repo.path / "far" / name).read_text() for name in "bc"] == ["1\n", "2\n"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_a_conflict(repo, desk, flag):
    agent = desk()
    agent.run("echo theirs > app.py")
    repo.git("update-index", flag, "app.py")
    repo.write({"app.py": "mine"})
    with pytest.raises(Conflict, match=r"app\.py"):
        apply_changes(Checkout.containing(repo.path), agent.store.record, agent.state.tree)
    assert (repo.path / "app.py").read_text() == "mine"
