"""When a review loop stops."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import takewhile

from pydantic import BaseModel, computed_field

from domain.run import TreeId


class Round(BaseModel):
    round: int
    tree: TreeId
    """The tree that was reviewed."""
    tree_after: TreeId
    finished: bool = False
    """Whether every agent of the round finished."""
    raised: int = 0
    new: int = 0
    confirmed: int = 0
    refuted: int = 0
    parked: int = 0
    fixed: int = 0
    security_boundary: bool = False
    fixes_dropped: bool = False
    notes: int = 0
    """How many of the user's notes its fixer was the first to get."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def dry(self) -> bool:
        return self.finished and not self.confirmed and not self.parked and self.tree_after == self.tree


class Stop(Enum):
    CONVERGED = auto()
    SINGLE_PASS = auto()
    CAPPED = auto()
    CAME_BACK = auto()
    UNDONE = auto()


class StoppingRule(BaseModel):
    base: TreeId
    dry_rounds: int
    max_rounds: int
    fix: bool

    def may_fix(self, round_number: int) -> bool:
        return self.fix and round_number <= self.max_rounds

    def stop(self, rounds: Sequence[Round]) -> Stop | None:
        if not rounds:
            return None
        last = rounds[-1]
        changed = last.tree_after != last.tree
        if not self.fix:
            return Stop.SINGLE_PASS
        if dry_streak(rounds) >= self.dry_rounds:
            return Stop.CONVERGED
        if changed and last.tree_after in {earlier.tree for earlier in rounds}:
            return Stop.CAME_BACK
        if last.tree_after == self.base:
            return Stop.UNDONE
        extra_rounds = 1 if changed and last.security_boundary else 0
        return Stop.CAPPED if len(rounds) >= self.max_rounds + extra_rounds else None


def dry_streak(rounds: Sequence[Round]) -> int:
    return sum(1 for _ in takewhile(lambda one: one.dry, reversed(rounds)))
