"""Whatever the model does, a run keeps to its caps, and passes only if its gates hold for what it delivers."""

import pytest

from tests.support.contrary.story import Story


@pytest.mark.parametrize("first", range(0, 80, 20))
def test_no_story_ends_in_a_false_pass(first):
    stories = [Story(seed) for seed in range(first, first + 20)]
    assert not {story.seed: story.objections for story in stories if story.objections}
    assert all(any(story.tally[what] for story in stories) for what in ("passed", "failed", "paused", "reset"))
