import pytest

from burnish.git.checkout import Checkout
from burnish.runs.dismissals import Dismissals
from tests.support.repository import Repository
from tests.workflows.review_loop.test_dismissals import dismissal


@pytest.mark.parametrize("in_bucket", [False, True])
def test_worktrees_share_dismissals_and_with_a_bucket_so_do_clones(repo, tmp_path, request, in_bucket):
    if in_bucket:
        request.getfixturevalue("bucket")
    repo.git("worktree", "add", "-q", tmp_path / "worktree")
    repo.git("clone", "-q", ".", tmp_path / "clone")
    Repository.create(tmp_path / "other", {"other.txt": "x"})
    own, *others = (
        Dismissals(Checkout.containing(tmp_path / one)) for one in ("project", "worktree", "clone", "other")
    )

    own.add([dismissal("minor")])
    own.add([latest := dismissal()])
    assert [one.all() for one in others] == [[latest], [latest] if in_bucket else [], []]
    others[0].remove([latest.id])
    assert own.all() == []
