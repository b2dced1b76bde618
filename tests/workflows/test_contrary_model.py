"""Whatever the model does, a run keeps to its caps, and passes only if its gates hold for what it delivers."""

import pytest

from tests.support.contrary.repairs import first_to_notice
from tests.support.contrary.story import Story


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_no_story_ends_in_a_false_pass_or_refuses_honest_work(first):
    stories = [Story(seed) for seed in range(first, first + 20)]
    assert not {story.seed: story.objections for story in stories if story.objections}
    assert all(
        any(story.tally[what] for story in stories) for what in ("passed", "failed", "paused", "correct, and honest")
    )


def test_the_oracle_notices_a_rule_that_is_taken_out():
    """The benchmark tries the others, which take more stories."""
    story = first_to_notice("a change that breaks verify is a blocker", range(200))
    assert "which a test would show" in story.objections[0]


@pytest.mark.parametrize("seed", [851, 770], ids=["an ignored note", "a lost test, by a later step"])
def test_what_was_rejected_is_not_put_to_another_judge(seed):
    assert not Story(seed).objections
