"""Ways to take one rule of evidence out of the product, to show that the stories would notice."""

from contextlib import ExitStack
from unittest.mock import patch

from burnish.core.commands import CommandResult
from burnish.core.suite import Comparison, Loss, SuiteSummary
from burnish.verify.reports import Reported
from burnish.verify.verifier import Verifier
from burnish.workflows.deliver import workflow as deliver
from burnish.workflows.legacy.second import SecondChecking, SecondTrail
from burnish.workflows.markdown.trail import Trail, gate_of
from burnish.workflows.review_loop.finding import Entry, Judgement, State
from burnish.workflows.review_loop.fixing import Checking
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRecord
from burnish.workflows.reviewed_edit.models import SpecVerdict
from burnish.workflows.reviewed_edit.workflow import SPEC, Reviews
from tests.support.contrary.story import Story
from tests.support.contrary.verifying import Store

_stands_for, _is_checked_on, _carry_over = Judgement.stands_for, Entry.is_checked_on, Ledger.carry_over
_told, _lost, _gates_by_default = Verifier._told, Comparison.lost, Trail.gates_by_default
_TRUSTED = "an earlier run said so"


def _rejections_stand(judgement, tree, severity):
    return judgement.status in (State.REFUTED, State.UNDECIDED) or _stands_for(judgement, tree, severity)


def _trusting_carry_over(ledger, **options):
    _carry_over(ledger, **options)
    for entry in ledger.having(State.FIXED):
        entry.proof = _TRUSTED


def _is_trusted_or_checked(entry, tree):
    return entry.proof == _TRUSTED or _is_checked_on(entry, tree)


class _ApprovedAlready(Reviews):
    async def spec_review(self, name):
        self.run.record_evidence(SPEC, holds=True, notes=self.run.notes_sent)
        return SpecVerdict(compliant=True)


def _losing_only(*kinds):
    return patch.object(
        Comparison, "lost", lambda tests: {name: one for name, one in _lost(tests).items() if one.how in kinds}
    )


def _not_for_its_own_changes(trail, tree):
    return _gates_by_default(trail, tree) | SecondTrail.gates_by_default(trail, tree)


def _only_the_last_success(trail, tree):
    return {name: gate_of(name, "success", tree) for name in SecondTrail.gates_by_default(trail, tree)}


REPAIRS = {
    "a rejection lapses with its tree and severity": [patch.object(Judgement, "stands_for", _rejections_stand)],
    "a red regression test reopens its finding": [patch.object(Entry, "reopen", lambda *_: None)],
    "a change that breaks verify is a blocker": [patch.object(ReviewRecord, "verify_blocks", lambda *_: False)],
    "an earlier run's fix is looked for in the tree": [
        patch.object(Ledger, "carry_over", _trusting_carry_over),
        patch.object(Entry, "is_checked_on", _is_trusted_or_checked),
    ],
    "deliver repeats the spec review after fixes": [patch.object(deliver, "Reviews", _ApprovedAlready)],
    "a test that fails is a failure, whatever the exit code": [
        patch.object(CommandResult, "is_green", property(lambda result: result.exit_code == 0))
    ],
    "a run in which no test passed is a failure": [
        patch.object(SuiteSummary, "is_green", property(lambda tally: not tally.failing))
    ],
    "a run with no results is a failure where the start had some": [
        patch.object(Verifier, "_may_have_tests", lambda *_: False),
        patch.object(
            Verifier,
            "_told",
            lambda verifier, ran, red: _told(verifier, ran.model_copy(update={"cases": ran.cases or None}), red),
        ),
    ],
    "a test that is missing or skipped is lost": [_losing_only(Loss.FAILS_AS_WRITTEN)],
    "the old tests are run on the new code": [_losing_only(Loss.MISSING, Loss.SKIPPED)],
    "a fixer is held to the tests of earlier versions": [patch.object(Verifier, "_has_other_tests", lambda *_: False)],
    "a ruling on lost tests stands": [patch.object(Store, "read_model", lambda *_: None)],
    "a red test excuses only itself": [
        patch.object(CommandResult, "fails_only_as", lambda _, before: not before.passed)
    ],
    "a new failure is run once more": [patch.object(Reported, "is_green", True)],
    "a note is checked by someone other than the fixer": [
        patch.object(Checking, "check_the_notes", SecondChecking.check_the_notes)
    ],
    "a skeptic looks for what is only said to be gone": [
        patch.object(Entry, "is_only_said_to_be_gone_from", lambda *_: False)
    ],
    "a last command is run again on what it left": [patch.object(Trail, "gates_by_default", _not_for_its_own_changes)],
    "a failed command is a gate": [patch.object(Trail, "gates_by_default", _only_the_last_success)],
    "a reviewer that gives in has not approved": [patch.object(Trail, "gave_in", lambda *_: False)],
}


def first_to_notice(repair, seeds):
    """The first of these stories that goes wrong without it."""
    with ExitStack() as stack:
        for one in REPAIRS[repair]:
            stack.enter_context(one)
        return next((story for story in map(Story, seeds) if story.objections), None)
