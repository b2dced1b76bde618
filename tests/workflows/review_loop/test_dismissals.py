from datetime import UTC, datetime

import pytest

from burnish.workflows.review_loop.dismissals import Dismissal, DismissedCode
from burnish.workflows.review_loop.finding import State
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.submissions import Match, Ruling
from tests.workflows.review_loop.test_ledger import finding, ledger_with

CODE = "import os\n\n\ndef pay(x):\n    a = 1\n\n    return a\n\n\ndef other():\n    return 2\n"
PROSE = "# Setup\n\nOne.\n\nTwo.\n\n# Use\n\nThree.\n"


@pytest.mark.parametrize(
    ("path", "symbol", "line", "before", "after", "stands"),
    [
        ("a.py", "pay()", 5, CODE, "LIMIT = 3\n\n" + CODE.replace("return 2", "return 3"), True),
        ("a.py", "pay", 5, CODE, "\ufeff" + CODE.replace("\n", "\r\n"), True),
        ("a.py", "pay", 5, CODE, CODE.replace("return a", "return -a"), False),
        ("a.py", "pay", 5, CODE, CODE.replace("return a\n", "return a\n\n    more()\n"), False),
        ("a.py", "pay", 5, CODE, CODE + "\n\nrefund = pay(-1)\n", False),
        ("a.py", "pay", 11, CODE, CODE.replace("return 2", "return 3"), False),
        ("a.py", "pay", 5, CODE, "", False),
        ("a.py", "", 5, CODE, CODE, True),
        ("a.py", "not_there", 5, CODE, CODE.replace("return 2", "return 3"), False),
        ("missing.py", "", None, "", CODE, False),
        ("a.md", "Setup", 3, PROSE, PROSE.replace("Three", "Four"), True),
        ("a.md", "Setup", 3, PROSE, PROSE.replace("Two", "Four"), False),
    ],
)
def test_a_dismissal_holds_until_the_code_that_it_is_about_changes(path, symbol, line, before, after, stands):
    assert DismissedCode.of(path, before, symbol, line).is_as_it_was(after) is stands


def dismissal(severity="major"):
    _, found = finding("bug", severity=severity)
    places = [DismissedCode.of("a.py", "")]
    return Dismissal(**dict(found), id="D1", why="meant", run="r", finding="F1", when=datetime.now(UTC), places=places)


def raise_in(ledger, raised, *same_as):
    ledger.admit(ledger.sift([raised]), [Match(finding="F1", same_as=one) for one in same_as], 1)
    ledger.honour_dismissals(ledger.entries)
    return ledger.entries[0]


@pytest.mark.parametrize(
    ("raised", "same_as", "status"),
    [
        (finding("Bug."), [], "dismissed"),
        (finding("in other words", severity="minor"), ["D1"], "dismissed"),
        (finding("in other words"), [""], "unjudged"),
        (finding("bug", severity="blocker"), ["D1"], "unjudged"),
    ],
)
def test_only_the_same_finding_and_no_graver_is_set_aside(raised, same_as, status):
    assert raise_in(Ledger(floor="minor", dismissals=[dismissal()]), raised, *same_as).status == status


def test_a_matcher_is_asked_only_about_other_words_in_the_same_file():
    ledger = Ledger(floor="minor", dismissals=[dismissal()])
    raised = (finding("bug"), finding("reworded"), finding("reworded", "b.py"))
    assert [[one.id for one in ledger.comparable(ledger.sift([one]))[0]] for one in raised] == [[], ["D1"], []]


@pytest.mark.parametrize(("corrected", "status"), [(None, "open"), ("major", "dismissed")])
def test_a_graver_repeat_is_judged(corrected, status):
    ledger = Ledger(floor="minor", dismissals=[dismissal()])
    raise_in(ledger, finding("bug"))
    entry = raise_in(ledger, finding("bug", severity="blocker"))
    assert (entry.status, ledger.dismissals_beside(entry)) == (State.UNJUDGED, [])
    ledger.rule(entry, Ruling(ruling="confirmed", reason="r", severity=corrected))
    assert entry.status == status


def test_a_finding_is_judged_again_once_its_dismissal_is_gone():
    ledger = Ledger(floor="minor", dismissals=[dismissal()])
    entry = raise_in(ledger, finding("bug"))
    ledger.dismissals = []
    ledger.honour_dismissals(ledger.entries)
    assert entry.status is State.UNJUDGED


def test_no_dispute_closes_what_the_user_wants_fixed():
    ledger, entry = ledger_with("judgement")
    entry.order_fix("I say so", "tree")
    assert ledger.to_fix() == [entry]
    entry.note_dispute("I disagree")
    assert (entry.status, ledger.to_fix()) == (State.OPEN, [])
