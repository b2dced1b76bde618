"""What an evaluation's trials add up to: the object that `eval report` prints."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from math import comb
from operator import mul
from typing import NamedTuple

from pydantic import BaseModel

from burnish.evals.trials import Pair, Plan, Slot, Trial
from burnish.workflows.review_loop.finding import Entry, State

_DRAWS = 2_000


class Hits(NamedTuple):
    """Counts, or their means over the repeats of one case."""

    faults: float = 0
    found: float = 0
    findings: float = 0
    right: float = 0

    @classmethod
    def total(cls, tallies: Sequence["Hits"], weight: float = 1) -> "Hits":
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


def rates_of(cases: Sequence[Hits]) -> Rates:
    """A Bayesian bootstrap over whole cases, because the findings of one change rise and fall together.

    Half a case that is all hits and half a case that is all misses (Jeffreys' prior) keep three hits out of three from
    looking like a certainty.
    """
    chance = random.Random(0)
    columns = list(zip(*cases, Hits(1, 1, 1, 1), Hits(1, 0, 1, 0), strict=True))

    def draw() -> Hits:
        weights = [*(chance.expovariate(1) for _ in cases), chance.gammavariate(0.5, 1), chance.gammavariate(0.5, 1)]
        return Hits(*(sum(map(mul, column, weights)) for column in columns))

    total, draws = Hits.total(cases), [draw() for _ in range(_DRAWS)]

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


Stage = Collection[State]
_RAISED, _CONFIRMED = tuple(State), (State.OPEN,)


class StageScore(Rates):
    """The counts are over all runs with a verdict. In the rates, each case weighs the same however often it ran."""

    faults: int
    found: int
    findings: int
    control_faults: int
    false_alarms: int
    """Faults that were reported in a control, where they are mended."""


class LensScore(BaseModel):
    found: int
    alone: int
    """Faults that no other lens raised."""


class NoVerdict(BaseModel):
    case: str
    run: str | None
    why: str


class Score(BaseModel):
    configuration: str
    runs: int
    """Those with a verdict."""
    no_verdict: list[NoVerdict]
    not_run: int
    raised: StageScore
    confirmed: StageScore
    lenses: dict[str, LensScore]
    review_usd: float
    judge_usd: float
    usd_per_bug: float | None
    """What reviewing cost, outside controls, for each known fault that was confirmed."""


class HeadToHead(BaseModel):
    """By the F1 of confirmed findings, on each case where both have a verdict."""

    first: str
    second: str
    wins: int
    losses: int
    ties: int
    p_value: float


class Report(BaseModel):
    cases: int
    controls: int
    judge: str
    scores: list[Score]
    comparisons: list[HeadToHead]
    notes: list[str]


class _Judged(NamedTuple):
    slot: Slot
    findings: list[Entry]
    pairs: list[Pair]

    def tally(self, stage: Stage) -> Hits:
        ids = {entry.id for entry in self.findings if entry.status in stage}
        pairs = [pair for pair in self.pairs if pair.finding in ids]
        found = len({pair.fault for pair in pairs})
        # Saying one thing twice is right once.
        return Hits(len(self.slot.case.expected), found, len(ids), min(found, len({pair.finding for pair in pairs})))

    def finders(self) -> list[set[str]]:
        """For each fault that was found, the lenses that raised it."""
        entries, lenses = {entry.id: entry for entry in self.findings}, defaultdict[str, set[str]](set)
        for pair in self.pairs:
            lenses[pair.fault] |= set(entries[pair.finding].raised_by)
        return list(lenses.values())


def report_of(plan: Plan, trials: Mapping[str, Trial]) -> Report:
    """`trials` are by the key of their slot."""
    slots = plan.slots
    played = {
        one.name: [(slot, trials.get(slot.key, Trial())) for slot in slots if slot.configuration.name == one.name]
        for one in plan.configurations
    }
    by_case = {name: _by_case(_judged(own), _CONFIRMED) for name, own in played.items()}
    controls = sum(case.is_control for case in plan.cases)
    return Report(
        cases=len(plan.cases) - controls,
        controls=controls,
        judge=plan.judge,
        scores=[_score(name, own) for name, own in played.items()],
        comparisons=[_compare(first, second, by_case) for first, second in combinations(played, 2)],
        notes=[
            "Precision, and so F1, is a lower bound: a finding that matches no known fault may still be true.",
            f"The matches are model-labelled, by {plan.judge}; figures from another judge do not compare.",
        ],
    )


def _judged(played: Sequence[tuple[Slot, Trial]], *, controls: bool = False) -> list[_Judged]:
    return [
        _Judged(slot, trial.findings or [], pairs)
        for slot, trial in played
        if (pairs := slot.pairs_in(trial)) is not None and slot.case.is_control == controls
    ]


def _by_case(judged: Sequence[_Judged], stage: Stage) -> dict[str, Hits]:
    repeats = defaultdict(list)
    for one in judged:
        repeats[one.slot.case.id].append(one.tally(stage))
    return {case: Hits.total(tallies, 1 / len(tallies)) for case, tallies in repeats.items()}


def _score(name: str, played: Sequence[tuple[Slot, Trial]]) -> Score:
    cases, controls = _judged(played), _judged(played, controls=True)
    unjudged = [(slot, trial) for slot, trial in played if slot.pairs_in(trial) is None]
    failed = [NoVerdict(case=slot.case.id, run=one.run, why=one.failure) for slot, one in unjudged if one.failure]
    confirmed = _stage_score(cases, controls, _CONFIRMED)
    spent_on_cases = sum(trial.review_usd for slot, trial in played if not slot.case.is_control)
    return Score(
        configuration=name,
        runs=len(cases) + len(controls),
        no_verdict=failed,
        not_run=len(unjudged) - len(failed),
        raised=_stage_score(cases, controls, _RAISED),
        confirmed=confirmed,
        lenses=_lens_scores(cases),
        review_usd=sum(trial.review_usd for _, trial in played),
        judge_usd=sum(trial.judge_usd for _, trial in played),
        usd_per_bug=spent_on_cases / confirmed.found if confirmed.found else None,
    )


def _stage_score(cases: Sequence[_Judged], controls: Sequence[_Judged], stage: Stage) -> StageScore:
    total, mended = (Hits.total([one.tally(stage) for one in group]) for group in (cases, controls))
    return StageScore(
        **dict(rates_of(list(_by_case(cases, stage).values()))),
        faults=int(total.faults),
        found=int(total.found),
        findings=int(total.findings),
        control_faults=int(mended.faults),
        false_alarms=int(mended.found),
    )


def _lens_scores(cases: Sequence[_Judged]) -> dict[str, LensScore]:
    finders = [lenses for one in cases for lenses in one.finders()]
    found = Counter(lens for lenses in finders for lens in lenses)
    alone = Counter(lens for lenses in finders if len(lenses) == 1 for lens in lenses)
    every = {lens for one in cases for entry in one.findings for lens in entry.raised_by}
    return {lens: LensScore(found=found[lens], alone=alone[lens]) for lens in sorted(every)}


def _compare(first: str, second: str, by_case: Mapping[str, Mapping[str, Hits]]) -> HeadToHead:
    ours, theirs = by_case[first], by_case[second]
    leads = [round((ours[case].f1 or 0) - (theirs[case].f1 or 0), 9) for case in ours if case in theirs]
    wins, losses = sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads)
    return HeadToHead(
        first=first, second=second, wins=wins, losses=losses, ties=leads.count(0), p_value=sign_test(wins, losses)
    )
