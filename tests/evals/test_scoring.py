import random
from xml.etree import ElementTree

import pytest

from burnish.cli.display.evaluation import plot
from burnish.evals.cases import Case, Fault
from burnish.evals.scoring import Hits, rates_of, report_of, sign_test
from burnish.evals.trials import Configuration, Pair, Plan, Trial
from burnish.workflows.review_loop.finding import BY_VERIFY, Entry, State
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.submissions import Finding, Match


def case(name, faults=1, **more):
    return Case(id=str(name), repo=".", base="a" * 40, head="b" * 40, expected=[Fault(text="x")] * faults, **more)


def said(claim, status="open", source="correctness", **more):
    """A claim that starts with K reports the known fault of that id."""
    return {"claim": claim, "status": State(status), "source": source, **more}


def report(cases, repeats=1, **reviewers):
    configurations = [Configuration(name=name, flags={}, key=name) for name in reviewers]
    plan, trials = Plan(cases=cases, configurations=configurations, repeats=repeats, judge="judge"), {}
    for slot in plan.slots:
        if isinstance(review := reviewers[slot.configuration.name](slot), list):
            entries = [Entry(id=f"F{n}", path="a.py", severity="major", **one) for n, one in enumerate(review)]
            pairs = [Pair(fault=one.claim, finding=one.id) for one in entries if one.claim.startswith("K")]
            review = Trial(findings=entries, judgements={slot.judgement_key: pairs}, review_usd=1.5)
        trials[slot.key] = review
    return report_of(plan, trials)


def score(cases, reviewer, repeats=1):
    return report(cases, repeats, only=reviewer).scores[0]


def values(stage):
    return pytest.approx((stage.recall.value, stage.precision.value, stage.f1.value))


def by_chance(recall, precision, seed=0):
    chance = random.Random(seed)

    def review(slot):
        right = [said(f"K{n}") for n in range(len(slot.case.expected)) if chance.random() < recall]
        noise = [said("noise") for _ in slot.case.expected if chance.random() < recall * (1 / precision - 1)]
        return right + noise

    return review


def test_a_reviewer_of_known_recall_and_precision_gets_those_figures():
    three_of_four_in_five = [said("K1"), said("K2"), said("K3"), said("noise"), said("more noise")]
    assert values(score([case(n, 4) for n in range(5)], lambda _: three_of_four_in_five).confirmed) == (
        0.75,
        0.6,
        2 / 3,
    )


def test_totals_are_over_faults_and_not_means_of_cases():
    assert score([case(1, 1), case(2, 9)], lambda _: [said("K1")]).confirmed.recall.value == 0.2


def test_a_true_finding_that_a_skeptic_killed_shows_between_raised_and_confirmed():
    result = score([case(1, 2)], lambda _: [said("K1"), said("K2", "refuted"), said("noise", "refuted")])
    assert (values(result.raised), values(result.confirmed)) == ((1, 2 / 3, 0.8), (0.5, 1, 2 / 3))


def test_saying_one_thing_twice_is_right_once():
    assert values(score([case(1)], lambda _: [said("K1"), said("K1")]).confirmed) == (1, 0.5, 2 / 3)


def test_a_silent_reviewer_has_no_precision_and_no_price_for_a_bug():
    result = score([case(1)], lambda _: [])
    assert (result.confirmed.precision, result.confirmed.f1.value, result.usd_per_bug) == (None, 0, None)


def test_runs_without_a_verdict_are_counted_apart():
    reviews = {"1": [said("K1")], "2": Trial(failure="incomplete", review_usd=0.5), "3": Trial()}
    result = score([case(n) for n in reviews], lambda slot: reviews[slot.case.id])
    assert (result.runs, [one.case for one in result.no_verdict], result.not_run) == (1, ["2"], 1)
    assert (result.confirmed.recall.value, result.usd_per_bug) == (1, 2)


def test_a_control_counts_false_alarms_and_nothing_else():
    result = score([case(1), case(2, 2, patch="fix")], lambda _: [said("K1")])
    assert (result.confirmed.false_alarms, result.confirmed.control_faults) == (1, 2)
    assert (values(result.confirmed), result.usd_per_bug) == ((1, 1, 1), 1.5)


def test_a_lens_has_a_catch_alone_only_if_no_other_raised_it():
    review = [said("K1", also_raised_by=["tests"]), said("K2"), said("K3"), said("K3", source="tests")]
    lenses = score([case(1, 3)], lambda _: [*review, said("noise", source="claims")]).lenses
    counts = {name: (lens.found, lens.alone) for name, lens in lenses.items()}
    assert counts == {"correctness": (3, 1), "tests": (2, 0), "claims": (0, 0)}


def test_the_ledger_knows_every_lens_that_raised_a_finding():
    ledger = Ledger(floor="minor")
    claims = [("a", "one"), ("b", "one"), ("a", "one"), ("c", "reworded"), ("d", "reworded")]
    candidates = ledger.sift((lens, Finding(path="a.py", severity="major", claim=claim)) for lens, claim in claims)
    ledger.admit(candidates, [Match(finding="F2", same_as="F1")], 1)
    assert [entry.raised_by for entry in ledger.entries] == [["a", "b", "c", "d"]]


def test_configurations_are_compared_only_on_cases_that_both_finished():
    found, lost = [said("K1")], Trial(failure="incomplete")
    games = dict(enumerate([(found, []), (found, []), ([], found), (found, found), (found, lost)]))
    sides = {name: lambda slot, side=side: games[int(slot.case.id)][side] for side, name in enumerate("ab")}
    [paired] = report([case(n) for n in games], **sides).comparisons
    assert (paired.wins, paired.losses, paired.ties) == (2, 1, 1)


@pytest.mark.parametrize(("wins", "losses", "chance"), [(0, 0, 1), (5, 0, 0.0625), (1, 9, 22 / 1024), (2000, 2000, 1)])
def test_the_sign_test(wins, losses, chance):
    assert sign_test(wins, losses) == chance


def test_with_one_fault_in_each_case_the_interval_is_that_of_the_textbook():
    recall = rates_of([Hits(1, 1, 1, 1)] * 7 + [Hits(1, 0, 0, 0)] * 3).recall
    assert (recall.low, recall.high) == pytest.approx((0.394, 0.907), abs=0.02)  # Jeffreys' interval for 7 of 10.


def test_configurations_take_turns_to_go_first():
    cases = [case(1), case("1-fixed", patch="fix"), case(2), case(3)]
    configurations = [Configuration(name=name, flags={}, key=name) for name in "ab"]
    plan = Plan(cases=cases, configurations=configurations, repeats=1, judge="judge")
    assert "".join(slot.configuration.name for slot in plan.slots) == "ababbaab"


def test_a_few_hits_are_no_certainty():
    assert rates_of([Hits(1, 1, 1, 1)] * 3).recall.low < 0.55


def test_repeating_the_same_answers_does_not_narrow_an_interval():
    once, often = (score([case(1, 2), case(2, 3)], lambda _: [said("K1")], repeats).confirmed for repeats in (1, 4))
    assert once.recall == often.recall


def test_intervals_hold_the_true_figures_about_as_often_as_they_claim():
    cases = [case(n, 1 + n % 3) for n in range(15)]
    stages = [score(cases, by_chance(0.6, 0.5, seed)).confirmed for seed in range(20)]
    held = [
        one.low <= true <= one.high for stage in stages for one, true in ((stage.recall, 0.6), (stage.precision, 0.5))
    ]
    assert sum(held) >= 0.85 * len(held)


def test_the_plot_has_a_point_for_each_stage_and_names_as_text():
    review = [said("K1"), said("noise", "refuted")]
    svg = ElementTree.fromstring(plot(report([case(1, 2)], **{"<a> & b": lambda _: review, "silent": lambda _: []})))
    points = [(circle.get("cx"), circle.get("cy")) for circle in svg.findall("{*}circle")]
    assert points == [("260.0", "220.0"), ("260.0", "20.0")] and "<a> & b" in "".join(svg.itertext())


def test_a_failing_verify_command_is_no_reviewers_finding():
    ledger = [Entry(id=one, source=one, path="a.py", severity="blocker", claim="x") for one in (BY_VERIFY, "tests")]
    (trial := Trial()).note_findings(ledger)
    assert trial.findings == ledger[1:]
