"""Recall, precision and F1, and how far chance could move them."""

import random
from collections.abc import Sequence
from math import comb
from operator import mul
from typing import NamedTuple

from pydantic import BaseModel

_DRAWS = 2_000


class Tally(NamedTuple):
    """Counts, or their means over the repeats of one case."""

    faults: float = 0
    found: float = 0
    findings: float = 0
    right: float = 0

    @classmethod
    def total(cls, tallies: Sequence["Tally"], weight: float = 1) -> "Tally":
        return cls(*(sum(column) * weight for column in zip(*tallies, strict=True)))

    @property
    def recall(self) -> float | None:
        return self.found / self.faults if self.faults else None

    @property
    def precision(self) -> float | None:
        return self.right / self.findings if self.findings else None

    @property
    def f1(self) -> float | None:
        if self.recall is None:
            return None
        precision = self.precision or 0
        return 2 * precision * self.recall / (precision + self.recall) if self.recall else 0


class Estimate(BaseModel):
    """A share, and its 95% interval."""

    value: float
    low: float
    high: float


class Rates(BaseModel):
    """A rate is None where there is nothing to take a share of."""

    recall: Estimate | None
    precision: Estimate | None
    f1: Estimate | None


def rates_of(cases: Sequence[Tally]) -> Rates:
    """A Bayesian bootstrap over whole cases, because the findings of one change rise and fall together.

    Half a case that is all hits and half a case that is all misses (Jeffreys' prior) keep three hits out of three from
    looking like a certainty.
    """
    chance = random.Random(0)
    columns = list(zip(*cases, Tally(1, 1, 1, 1), Tally(1, 0, 1, 0), strict=True))

    def draw() -> Tally:
        weights = [*(chance.expovariate(1) for _ in cases), chance.gammavariate(0.5, 1), chance.gammavariate(0.5, 1)]
        return Tally(*(sum(map(mul, column, weights)) for column in columns))

    total, draws = Tally.total(cases), [draw() for _ in range(_DRAWS)]

    def estimate(rate: str) -> Estimate | None:
        if (value := getattr(total, rate)) is None:
            return None
        drawn, tail = sorted(getattr(one, rate) for one in draws), _DRAWS // 40
        return Estimate(value=value, low=min(drawn[tail], value), high=max(drawn[-tail - 1], value))

    return Rates(**{rate: estimate(rate) for rate in Rates.model_fields})


def sign_test(wins: int, losses: int) -> float:
    """How often two equally good sides would give a score at least this uneven."""
    tail = sum(comb(wins + losses, number) for number in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << (wins + losses)))
