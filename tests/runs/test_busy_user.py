from tests.support.busy_user import Story


def test_nothing_of_the_users_is_lost_and_nothing_unchecked_is_called_passed(burnish, repo):
    """One story. The benchmark plays many."""
    Story(burnish, repo, 0).play(steps=4)
