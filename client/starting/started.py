"""What starting a run gives back."""

from typing import NamedTuple

from adapters.storage.runs import RunStore


class Started(NamedTuple):
    store: RunStore
    facts: list[tuple[str, str]]
    """What the user should know before the run spends anything, each with a label."""
