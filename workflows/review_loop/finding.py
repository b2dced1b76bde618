"""One finding of a review, what has become of it, and whether a test proves its fix."""

from collections.abc import Sequence
from enum import StrEnum
from hashlib import sha256
from typing import Self

from pydantic import BaseModel

from burnish.content.ids import TreeId
from burnish.content.text import listing, one_line
from burnish.core.commands import CommandResult
from burnish.core.settings import Severity
from burnish.workflows.review_loop.dismissals import Dismissal
from burnish.workflows.review_loop.submissions import Finding, Fix, Reproduction, weight

_COULD_NOT_RUN = (126, 127)


class Repair(BaseModel):
    """A fixer's claim, and the two trees that its work lies between."""

    fix: Fix
    before: TreeId
    after: TreeId


class ProofResult(StrEnum):
    PROVED = "proved"
    UNPROVED = "unproved"
    DISPROVED = "disproved"


class Proof(BaseModel):
    tree: TreeId
    result: ProofResult
    why: str

    @classmethod
    def by_test(cls, after: CommandResult, before: CommandResult | None, no_baseline: str = "") -> Self:
        """`before` is the same command without the fix, if it could be tried there."""
        result = ProofResult.UNPROVED
        if after.exit_code in _COULD_NOT_RUN:
            why = "it could not be run on the fixed tree"
        elif not after.passed:
            result, why = (
                ProofResult.DISPROVED,
                f"it does not pass on the fixed tree ({after.ending}). {after.last_words}",
            )
        elif before is None:
            why = no_baseline
        elif before.passed:
            why = "it passes without the fix too"
        elif before.exit_code is None:
            why = "it timed out without the fix, which proves nothing"
        elif before.exit_code in _COULD_NOT_RUN or before.stopped_in:
            why = "it could not be run without the fix"
        else:
            result, why = ProofResult.PROVED, f"it fails without the fix ({before.ending}) and passes with it"
        return cls(tree=after.tree, result=result, why=f"{one_line(after.command, 200)}: {why}")

    @classmethod
    def by_reproduction(cls, result: CommandResult) -> Self:
        """It is known to fail without the fix, so anything but a pass now speaks against the fix."""
        command = one_line(result.command, 200)
        if result.passed:
            return cls(
                tree=result.tree, result=ProofResult.PROVED, why=f"{command}: the reproduction passes with the fix"
            )
        why = f"{command}: the reproduction does not pass on the fixed tree ({result.ending}). {result.last_words}"
        return cls(tree=result.tree, result=ProofResult.DISPROVED, why=why)


def judge_reproduction(result: CommandResult | None) -> tuple[bool, str]:
    """Whether it shows the fault, and what happened."""
    if result is None:
        return False, "it was not run, for want of a sandbox or a working setup"
    if result.passed:
        return False, "it passes, which shows nothing"
    if result.exit_code in (None, *_COULD_NOT_RUN) or result.stopped_in or result.obstacle or result.missed_files:
        return False, f"it could not be run to its end ({result.ending}), which shows nothing. {result.last_words}"
    return True, f"it fails ({result.ending}). {result.last_words}"


BY_VERIFY, BY_NOTE, INHERITED = "verify", "your note", "inherited"


class State(StrEnum):
    UNJUDGED = "unjudged"
    OPEN = "open"
    FIXED = "fixed"
    REFUTED = "refuted"
    UNDECIDED = "undecided"
    PRE_EXISTING = "pre_existing"
    PARKED = "parked"
    DISMISSED = "dismissed"
    BELOW_FLOOR = "below_floor"


class Judgement(BaseModel):
    """What a skeptic's ruling was made on."""

    tree: TreeId
    severity: Severity
    status: State

    def stands_for(self, tree: TreeId, severity: Severity) -> bool:
        return tree == self.tree and weight(severity) <= weight(self.severity)


class Witness(BaseModel):
    """A regression test that has disproved or proved a fix, so that weakening it later is of no use."""

    repair: Repair
    tree: TreeId
    """It has the test as it was then."""


class Entry(Finding):
    id: str
    source: str
    """The lens that raised it, INHERITED for a pull request's comment, BY_VERIFY or BY_NOTE."""
    raised_as: str = ""
    """The reviewer's own claim, where a skeptic has corrected it."""
    also_raised_by: list[str] = []
    repeats: list[str] = []
    """The other words in which it has been raised, the latest last."""
    also_in: list[str] = []
    """Other files from which the same cause was seen."""
    round: int = 0
    status: State = State.UNJUDGED
    reason: str = ""
    judged: Judgement | None = None
    confirmed_on: TreeId | None = None
    """The first tree on which it was, or for a check's finding the last."""
    gone_from: TreeId | None = None
    """A tree in which a skeptic has looked for it since it was mended, and not found it."""
    lapsed: bool = False
    """It has been raised again where its judgement does not stand."""
    reproduction: Reproduction | None = None
    reproduced: bool = False
    """Burnish ran the reproduction itself, and saw it fail."""
    shown: str = ""
    """What came of that."""
    dispute: str = ""
    """Why the fixer holds it to be wrong."""
    dismissal: str = ""
    """The id of the user's dismissal that it repeats."""
    posted_as: str = ""
    """The key under which an earlier review has posted it on the pull request, in other words."""
    is_ordered: bool = False
    """The user has decided that it is to be fixed."""
    attempts: int = 0
    fixed_in: int | None = None
    """The round of the last fix, unless a skeptic has since found that it failed."""
    repair: Repair | None = None
    witness: Witness | None = None
    unfixed: TreeId | None = None
    """The tree before a fix that was disproved. The next attempt may only correct its test, which must fail here."""
    checked: Proof | None = None
    proved: bool = False
    proof: str = ""
    has_test: bool = False
    """What proves its fix is in files that are delivered."""

    @property
    def raised_by(self) -> list[str]:
        return [self.source, *self.also_raised_by]

    @property
    def key(self) -> str:
        return Dismissal.id_for(self).replace("D", "P")

    def place_key(self, text: str, line: int | None) -> str:
        """The same in any words, and wherever in the file's text its line has moved to."""
        own = text.split("\n")[line - 1 : line] if line else []
        return sha256(repr([self.file, "".join(own).split() or self.symbol]).encode()).hexdigest()[:16]

    @property
    def label(self) -> str:
        return f"{self.id} {self.place_and_claim}"

    @property
    def place_and_claim(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.claim}"

    @property
    def for_the_user(self) -> str:
        """Of one that is left to them."""
        disputed = f"; the fixer disputes it: {self.dispute}" if self.dispute else ""
        state = f"{self.status}{', reproduced' if self.reproduced else ''}"
        return f"{self.label} ({state}: {self.proof or self.reason}{disputed})"

    @property
    def is_arguable(self) -> bool:
        """Otherwise only the check that opened it can close it."""
        return self.source not in (BY_VERIFY, BY_NOTE)

    def is_only_said_to_be_gone_from(self, tree: TreeId) -> bool:
        """It was confirmed, and since then the code has changed and nothing that was run has shown it mended."""
        is_refuted_since = self.status is State.REFUTED and self.confirmed_on not in (None, tree)
        is_said = is_refuted_since or (self.status is State.FIXED and not self.proved)
        return is_said and self.is_arguable and self.gone_from != tree

    @property
    def is_in_dispute(self) -> bool:
        return bool(self.dispute) and self.was(State.OPEN)

    def was(self, status: State) -> bool:
        """Whether its last judgement left it so."""
        return self.judged is not None and self.judged.status is status

    def note_reproduction(self, reproduction: Reproduction, result: CommandResult | None) -> None:
        self.reproduction, (self.reproduced, self.shown) = reproduction, judge_reproduction(result)
        if reproduction.unusable:
            self.shown = f"it was not run: {reproduction.unusable}"

    def note_dispute(self, reason: str) -> None:
        """No skeptic can overrule a check or the user."""
        self.dispute = reason
        if self.is_arguable and not self.is_ordered:
            self._judge_again()

    def note_found_mended(self, tree: TreeId) -> None:
        """By a fixer that changed nothing. That is worth a skeptic's look only if someone else has changed the tree."""
        if self.is_arguable and not (self.judged and self.judged.tree == tree):
            self._judge_again()

    def order_fix(self, why: str, tree: TreeId) -> None:
        earlier = "" if self.status is State.DISMISSED or not self.reason else f" Before that: {self.reason}"
        self.reason = f"The owner decided that it is to be fixed{f': {why}' if why else ''}.{earlier}"
        self.status, self.is_ordered, self.lapsed = State.OPEN, True, False
        self.dispute, self.dismissal, self.fixed_in, self.repair = "", "", None, None
        self.judged, self.confirmed_on = Judgement(tree=tree, severity=self.severity, status=State.OPEN), tree

    def is_checked_on(self, tree: TreeId) -> bool:
        return self.checked is not None and self.checked.tree == tree

    def note_proof(self, proof: Proof | None, otherwise: str = "") -> None:
        self.checked, self.proof = proof, proof.why if proof else otherwise
        self.proved = proof is not None and proof.result is ProofResult.PROVED

    def reopen(self, unfixed: TreeId) -> None:
        self.status, self.fixed_in, self.repair, self.unfixed = State.OPEN, None, None, unfixed

    def lose_fix(self) -> None:
        unfixed = self.repair.before if self.repair else TreeId("")
        self.fixed_in, self.repair, self.unfixed, self.attempts = None, None, None, 0
        if self.is_ordered:
            self.status, self.judged = State.OPEN, Judgement(tree=unfixed, severity=self.severity, status=State.OPEN)
        else:
            self._judge_again()
        self.note_proof(None, "the tree no longer has its fix")

    def _judge_again(self) -> None:
        """It was confirmed once, so only a refutation can close it now."""
        self.status = State.UNJUDGED
        self.judged = Judgement(tree=TreeId(""), severity=self.severity, status=State.OPEN)


def named(entries: Sequence[Entry]) -> str:
    """For a sentence. An id alone tells the reader nothing."""
    return listing([f"{entry.id} ({one_line(entry.claim, 100)})" for entry in entries], 5)
