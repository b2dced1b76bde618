import pytest

from tests.support.busy_user import Story


@pytest.mark.parametrize("seed", range(3))
def test_nothing_of_the_users_is_lost_and_nothing_unchecked_is_called_passed(burnish, repo, seed):
    Story(burnish, repo, seed).play(steps=4)
