import pytest

from activities.git.apply import Conflict, apply_changes
from activities.git.checkout import Checkout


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
