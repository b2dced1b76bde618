import pytest

from burnish.content.diffs import Change
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRecord, ReviewRequest
from burnish.workflows.review_loop.standard import Standard


def record(statuses=(), lines=(100, 100)):
    entries = [Entry(id="F1", source="s", path="a", severity="major", claim="c", status=status) for status in statuses]
    first, latest = (
        Change(tree="t", overview="o", parts=[], lines=count, reviewed=[], skipped={}, altered_checks=[])
        for count in lines
    )
    return ReviewRecord(
        request=ReviewRequest(base="b", standard=Standard(lenses=[])),
        ledger=Ledger(floor="minor", entries=entries),
        first=first,
        latest=latest,
    )


@pytest.mark.parametrize(
    ("statuses", "warns"),
    [(["refuted", "undecided", "fixed", "below_floor"], True), (["refuted", "fixed"], False), ([], False)],
)
def test_a_warning_when_two_thirds_were_refuted(statuses, warns):
    assert any("Skeptics refuted" in warning for warning in record(statuses).warnings()) == warns


def test_a_warning_when_the_fixes_grew_the_diff_by_over_a_quarter():
    assert not list(record(lines=(100, 125)).warnings())
    assert "from 100 to 126" in next(record(lines=(100, 126)).warnings())
