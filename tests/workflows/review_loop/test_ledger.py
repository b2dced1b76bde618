import pytest

from burnish.workflows.legacy.first import FirstLedger
from burnish.workflows.review_loop.finding import BY_VERIFY, Repair, State
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.submissions import Finding, Fix, Match, Ruling


def repair_of(entry):
    return Repair(fix=Fix(finding=entry.id, fixed=True), before="", after="fixed")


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
    assert ledger.sift([finding("  Bug.", "./a.py", line=99)]) == []
    assert entry.status is State.REFUTED


@pytest.mark.parametrize(
    ("word", "status"), [("confirmed", State.OPEN), ("refuted", State.FIXED), ("undecided", State.FIXED)]
)
def test_a_fixed_finding_that_comes_back_goes_to_a_skeptic(word, status):
    ledger, entry = ledger_with("confirmed")
    ledger.record_attempt([entry], [repair_of(entry)], 1)
    ledger.tree = "fixed"
    ledger.admit(ledger.sift([finding("in other words")]), [Match(finding="F2", same_as="F1")], 2)
    assert ledger.having(State.UNJUDGED) == [entry]
    ledger.rule(entry, Ruling(ruling=word, reason="r"))
    assert entry.status is status


def test_a_fixed_finding_that_is_raised_on_the_tree_it_was_confirmed_on_goes_to_a_skeptic():
    ledger, entry = ledger_with("confirmed")
    ledger.record_attempt([entry], [repair_of(entry)], 1)
    ledger.sift([finding("bug")])
    assert entry.status is State.UNJUDGED


def test_a_slight_finding_cannot_swallow_a_serious_repeat():
    ledger, entry = ledger_with(None, "nit")
    assert entry.status is State.BELOW_FLOOR
    ledger.admit(ledger.sift([finding("worse", severity="blocker")]), [Match(finding="F2", same_as="F1")], 2)
    assert (entry.status, entry.severity) == (State.UNJUDGED, "blocker")


def test_matches_in_a_cycle_lose_no_finding():
    ledger = Ledger(floor="minor")
    pairs = [("F1", "F2"), ("F2", "F1"), ("F3", "F1"), ("F4", "F4")]
    candidates = ledger.sift([finding("one"), finding("two"), finding("three", "b.py"), finding("four")])
    new = ledger.admit(candidates, [Match(finding=one, same_as=other) for one, other in pairs], 1)
    assert [(entry.id, entry.claim) for entry in new] == [("F1", "one"), ("F2", "four")]


def test_an_open_finding_is_judged_again_only_on_a_changed_tree():
    ledger, entry = ledger_with("confirmed")
    ledger.carry_over(tree_changed=False)
    assert entry.status is State.OPEN
    ledger.carry_over(tree_changed=True)
    assert entry.status is State.UNJUDGED


def test_a_repeat_is_judged_once_for_each_tree_and_each_higher_severity():
    ledger, entry = ledger_with("refuted", "minor")
    judged = []
    for tree, severity in [("", "minor"), ("", "major"), ("", "major"), ("", "minor"), ("b", "minor"), ("b", "major")]:
        ledger.tree = tree
        ledger.sift([finding("bug", severity=severity)])
        judged.append(entry.status is State.UNJUDGED)
        if judged[-1]:
            ledger.rule(entry, Ruling(ruling="refuted", reason="r"))
    assert judged == [False, True, False, False, True, False]


def test_under_the_first_rules_a_rejection_lapses_only_at_the_end():
    ledger, entry = ledger_with("refuted")
    ledger = FirstLedger(**dict(ledger) | {"tree": "another"})
    ledger.sift([finding("bug")])
    assert entry.status is State.REFUTED and entry.lapsed


def test_a_repeats_wording_is_kept():
    ledger, entry = ledger_with("refuted")
    ledger.admit(ledger.sift([finding("in other words")]), [Match(finding="F2", same_as="F1")], 2)
    assert entry.repeats == ["in other words"]


@pytest.mark.parametrize(("word", "status"), [("undecided", State.OPEN), ("refuted", State.REFUTED)])
def test_only_a_refutation_closes_a_finding_whose_fix_is_gone(word, status):
    ledger, entry = ledger_with("confirmed")
    ledger.record_attempt([entry], [repair_of(entry)], 1)
    entry.lose_fix()
    ledger.rule(entry, Ruling(ruling=word, reason="r"))
    assert entry.status is status


def test_matching_compares_each_finding_a_fixed_number_of_times(monkeypatch):
    ledger, looks = Ledger(floor="minor"), []
    candidates = ledger.sift([finding("bug", f"{number}.py") for number in range(1000)])
    monkeypatch.setattr(Finding, "file", property(lambda one: looks.append(one) or one.path))
    ledger.comparable(candidates)
    assert len(looks) <= 5 * len(candidates)


def test_one_cause_seen_from_two_files_is_one_finding_and_is_judged_once_more():
    ledger, entry = ledger_with("refuted")
    judged = []
    for _ in range(2):
        candidates = ledger.sift([finding("seen from its caller", "b.py", line=50)])
        assert ledger.comparable(candidates) == ([entry], candidates)
        ledger.admit(candidates, [Match(finding="F2", same_as="F1")], 2)
        judged.append(entry.status is State.UNJUDGED)
        ledger.rule(entry, Ruling(ruling="refuted", reason="r"))
    assert (ledger.entries, entry.also_in, entry.line, judged) == ([entry], ["b.py"], 1, [True, False])


@pytest.mark.parametrize(
    ("raised", "expected"), [("major", ("nit", "below_floor")), ("blocker", ("blocker", "unjudged"))]
)
def test_a_corrected_severity_stands_until_the_finding_is_raised_as_graver(raised, expected):
    ledger, entry = ledger_with(None)
    ledger.rule(entry, Ruling(ruling="confirmed", reason="r", severity="Low"))
    ledger.sift([finding("bug", severity=raised)])
    assert (entry.severity, entry.status) == expected


def test_a_disputed_finding_cannot_be_graded_away():
    ledger, entry = ledger_with("confirmed")
    entry.note_dispute("why")
    ledger.rule(entry, Ruling(ruling="confirmed", reason="r", severity="nit"))
    assert (entry.status, ledger.to_fix()) == (State.OPEN, [])


def test_a_reproduced_finding_is_not_left_undecided():
    ledger, entry = ledger_with(None)
    entry.reproduced = True
    ledger.rule(entry, Ruling(ruling="undecided", reason="r"))
    assert entry.status is State.OPEN


def test_an_ordered_fix_waits_for_a_fixer_though_the_tree_has_changed():
    ledger, entry = ledger_with("refuted")
    entry.order_fix("It is real.", "tree")
    ledger.carry_over(tree_changed=True)
    assert ledger.to_fix() == [entry]


def test_an_ordered_fix_that_is_lost_goes_back_to_a_fixer_and_to_no_skeptic():
    ledger, entry = ledger_with("pre_existing")
    entry.order_fix("It is real.", "tree")
    ledger.record_attempt([entry], [Repair(fix=Fix(finding="F1", fixed=True), before="tree", after="fixed")], 1)
    entry.lose_fix()
    assert ledger.to_fix() == [entry]


@pytest.mark.parametrize(("tree", "status"), [("tree", State.OPEN), ("another", State.UNJUDGED)])
def test_a_fixer_that_finds_it_mended_is_heard_only_on_another_tree(tree, status):
    _, entry = ledger_with("refuted")
    entry.order_fix("It is real.", "tree")
    entry.note_found_mended(tree)
    assert entry.status is status


def test_a_lower_severity_does_not_close_a_finding_that_was_confirmed():
    ledger, entry = ledger_with("confirmed")
    ledger.carry_over(tree_changed=True)
    ledger.rule(entry, Ruling(ruling="confirmed", reason="It is slight.", severity="nit"))
    assert entry.status is State.OPEN


def test_a_disputed_verify_is_tried_again_by_a_later_run():
    ledger, entry = ledger_with("confirmed")
    entry.source = BY_VERIFY
    entry.note_dispute("It is flaky.")
    ledger.carry_over(tree_changed=False)
    assert ledger.to_fix() == [entry]
