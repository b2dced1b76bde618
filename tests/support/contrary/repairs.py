"""Ways to take one rule of evidence out of the product, to show that the stories would notice."""

from contextlib import ExitStack
from unittest.mock import patch

from burnish.workflows.deliver import workflow as deliver
from burnish.workflows.review_loop.finding import Entry, Judgement, State
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRecord
from burnish.workflows.reviewed_edit.models import SPEC, SpecVerdict
from burnish.workflows.reviewed_edit.reviews import Approving
from tests.support.contrary.story import Story

_stands_for, _is_checked_on, _carry_over = Judgement.stands_for, Entry.is_checked_on, Ledger.carry_over
_TRUSTED = "an earlier run said so"


def _rejections_stand(judgement, tree, severity):
    return judgement.status in (State.REFUTED, State.UNDECIDED) or _stands_for(judgement, tree, severity)


def _trusting_carry_over(ledger, **options):
    _carry_over(ledger, **options)
    for entry in ledger.having(State.FIXED):
        entry.proof = _TRUSTED


def _is_trusted_or_checked(entry, tree):
    return entry.proof == _TRUSTED or _is_checked_on(entry, tree)


class _ApprovedAlready(Approving):
    async def spec_review(self, name):
        self.run.record_evidence(SPEC, holds=True, notes=self.run.notes_sent)
        return SpecVerdict(compliant=True)


REPAIRS = {
    "a rejection lapses with its tree and severity": [patch.object(Judgement, "stands_for", _rejections_stand)],
    "a red regression test reopens its finding": [patch.object(Entry, "reopen", lambda *_: None)],
    "a change that breaks verify is a blocker": [patch.object(ReviewRecord, "verify_blocks", lambda *_: False)],
    "an earlier run's fix is looked for in the tree": [
        patch.object(Ledger, "carry_over", _trusting_carry_over),
        patch.object(Entry, "is_checked_on", _is_trusted_or_checked),
    ],
    "deliver repeats the spec review after fixes": [patch.object(deliver, "Approving", _ApprovedAlready)],
}


def first_to_notice(repair, seeds):
    """The first of these stories that goes wrong without it."""
    with ExitStack() as stack:
        for one in REPAIRS[repair]:
            stack.enter_context(one)
        return next((story for story in map(Story, seeds) if story.objections), None)
