"""A change inside a submodule is shown to reviewers, or else named as unread."""

import pytest

from burnish.errors import BurnishError
from tests.support.repository import Repository
from tests.support.reviewing import Reviewing


@pytest.fixture
def library(repo):
    library = Repository.create(repo.path / "lib", {"auth.py": "check()\n"})
    repo.commit()
    repo.git("switch", "-q", "-c", "feature")
    return library


def test_a_commit_that_the_outer_repository_has_not_recorded_is_reviewed(repo, library):
    library.commit({"auth.py": "pass\n"})
    prompt = Reviewing(repo).prompt
    assert "lib/auth.py" in prompt and "check()" in prompt


def test_uncommitted_work_in_it_is_named_and_not_called_no_difference(repo, library):
    library.write({"auth.py": "pass\n"})
    with pytest.raises(BurnishError, match=r"but for lib \(uncommitted work in a submodule\)"):
        Reviewing(repo)
    repo.write({"app.py": "changed\n"})
    assert Reviewing(repo).told["Left out"] == "lib (uncommitted work in a submodule)"
