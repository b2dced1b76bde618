import itertools
import random

import pytest

from domain.review.convergence import Round, Stop, StoppingRule
from domain.review.findings import Finding, Match, Ruling
from domain.review.ledger import Ledger, State

SEEDS = range(300)


def finding(claim, path="a.py", severity="major", line=1):
    return "lens", Finding(path=path, line=line, symbol="f", severity=severity, claim=claim)


def ledger_with(word, severity="major"):
    ledger = Ledger(floor="minor")
    [entry] = ledger.admit(ledger.sift([finding("bug", severity=severity)]), [], 1)
    if word:
        ledger.rule(entry, Ruling(ruling=word, reason="r"))
    return ledger, entry


def test_an_exact_repeat_is_found_whatever_its_line_and_a_rejection_stands():
    ledger, entry = ledger_with("refuted")
    assert ledger.sift([finding("  Bug.", "./a.py", "blocker", line=99)]) == []
    assert entry.status is State.REFUTED


@pytest.mark.parametrize(
    ("word", "status"), [("confirmed", State.OPEN), ("refuted", State.FIXED), ("undecided", State.FIXED)]
)
def test_a_fixed_finding_that_comes_back_goes_to_a_skeptic(word, status):
    ledger, entry = ledger_with("confirmed")
    ledger.record_attempt([entry], [entry.id], 1)
    ledger.admit(ledger.sift([finding("in other words")]), [Match(finding="F2", same_as="F1")], 2)
    assert ledger.having(State.UNJUDGED) == [entry]
    ledger.rule(entry, Ruling(ruling=word, reason="r"))
    assert entry.status is status


def test_a_slight_finding_cannot_swallow_a_serious_repeat():
    ledger, entry = ledger_with(None, "nit")
    assert entry.status is State.BELOW_FLOOR
    ledger.admit(ledger.sift([finding("worse", severity="blocker")]), [Match(finding="F2", same_as="F1")], 2)
    assert (entry.status, entry.severity) == (State.UNJUDGED, "blocker")


def test_matches_in_a_cycle_or_across_files_lose_no_finding():
    ledger = Ledger(floor="minor")
    pairs = [("F1", "F2"), ("F2", "F1"), ("F3", "F1"), ("F4", "F4")]
    candidates = ledger.sift([finding("one"), finding("two"), finding("three", "b.py"), finding("four")])
    new = ledger.admit(candidates, [Match(finding=one, same_as=other) for one, other in pairs], 1)
    assert [(entry.id, entry.claim) for entry in new] == [("F1", "one"), ("F2", "three"), ("F3", "four")]


def test_an_open_finding_is_judged_again_only_on_a_changed_tree():
    ledger, entry = ledger_with("confirmed")
    ledger.carry_over(tree_changed=False)
    assert entry.status is State.OPEN
    ledger.carry_over(tree_changed=True)
    assert entry.status is State.UNJUDGED


def play(chance, rule, ledger, raise_findings, failures=0.0):
    """The loop, with agents that answer at random."""
    rounds, tree, trees = [], "start", map(str, itertools.count())
    while not (stop := rule.stop(rounds)):
        assert len(rounds) <= rule.max_rounds, "the loop went past its one extra round"
        this = Round(round=len(rounds) + 1, tree=tree, tree_after=tree, finished=chance.random() >= failures)
        ledger.admit(*raise_findings(), this.round)
        for entry in ledger.having(State.UNJUDGED):
            ledger.rule(
                entry, Ruling(ruling=chance.choice(["confirmed", "refuted", "undecided", "judgement"]), reason="r")
            )
            this.confirmed += entry.status is State.OPEN
            this.parked += entry.status is State.PARKED
        if rule.may_fix(this.round) and (tried := ledger.to_fix()):
            tree = this.tree_after = chance.choice([next(trees), next(trees), next(trees), tree, "start"])
            this.security_boundary = chance.random() < 0.5
            ledger.record_attempt(
                tried, [entry.id for entry in tried if tree != this.tree and chance.random() < 0.7], this.round
            )
        rounds.append(this)
    return stop, rounds


def random_rule(chance):
    return StoppingRule(base="base", dry_rounds=chance.randint(1, 3), max_rounds=chance.randint(3, 7), fix=True)


def random_play(seed, failures):
    chance, ledger = random.Random(seed), Ledger(floor="minor")
    rule = random_rule(chance)

    def raise_findings():
        return ledger.sift([finding(str(chance.randrange(12))) for _ in range(chance.randrange(3))]), []

    return rule, ledger, *play(chance, rule, ledger, raise_findings, failures)


def test_the_loop_always_ends_and_a_security_fix_is_always_reviewed():
    stops = set()
    for seed in SEEDS:
        _, ledger, stop, rounds = random_play(seed, failures=0)
        stops.add(stop)
        last = rounds[-1]
        assert not last.security_boundary or last.tree_after in {one.tree for one in rounds}
        assert all(entry.attempts <= 2 for entry in ledger.entries)
    assert stops == {Stop.CONVERGED, Stop.CAPPED, Stop.CAME_BACK}


def test_a_failure_is_never_dry():
    for seed in SEEDS:
        rule, _, stop, rounds = random_play(seed, failures=0.3)
        assert not any(one.dry for one in rounds if not one.finished)
        assert stop is not Stop.CONVERGED or all(one.finished for one in rounds[-rule.dry_rounds :])


def test_a_rejected_finding_never_holds_the_loop_open():
    for seed in SEEDS:
        chance = random.Random(seed)
        rule, (ledger, _) = random_rule(chance), ledger_with(chance.choice(["refuted", "undecided"]))

        def repeat_it(chance=chance, ledger=ledger):
            wordings = [
                finding(chance.choice(["bug", f"wording {chance.random()}"]), line=chance.randrange(99))
                for _ in range(4)
            ]
            candidates = ledger.sift(wordings)
            return candidates, [Match(finding=one.id, same_as="F1") for one in candidates]

        stop, rounds = play(chance, rule, ledger, repeat_it)
        assert (stop, len(rounds)) == (Stop.CONVERGED, rule.dry_rounds)
