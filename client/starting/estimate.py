"""About what one round of a review will cost."""

from math import ceil

from adapters.models.backend import Tokens
from domain.models import choose_model
from domain.roles import REVIEWER
from domain.run.settings import Settings

_CHARACTERS_PER_TOKEN = 3
# What a reviewer is assumed to do. These are guesses, so the figure says only whether it is cents or dollars.
_TURNS, _PROMPT, _READ_PER_TURN, _WRITTEN_PER_TURN = 8, 2500, 3000, 700


def round_cost(settings: Settings, reviewers: int, *, standard: int, diff: int) -> float | None:
    """For the reviewers alone, from the characters that they start with. None if the model has no price."""
    from adapters.models.pricing import cost_of  # Its catalogue is slow to load.

    parts = max(ceil(diff / settings.diff_part_bytes), 1)
    shared = _PROMPT + (standard + diff // parts) // _CHARACTERS_PER_TOKEN
    choice, growth = choose_model(settings, REVIEWER.name), _READ_PER_TURN + _WRITTEN_PER_TURN
    # Priced one call at a time, because a longer prompt can have a higher price.
    calls = [
        Tokens(cache_read=shared + turn * growth, cache_write=growth, output=_WRITTEN_PER_TURN)
        for turn in range(_TURNS)
    ]
    if (warming := cost_of(choice, Tokens(cache_write=shared))) is None:
        return None
    return parts * (warming + reviewers * sum(cost_of(choice, call) or 0 for call in calls))
