"""All that a review loop has learnt."""

from pydantic import BaseModel

from domain.content.diffs import Change
from domain.content.text import count, listing
from domain.review.convergence import Round
from domain.review.details import AppliedStandard, ReviewCoverage, ReviewResult
from domain.review.entry import State
from domain.review.ledger import Ledger
from domain.review.request import ReviewRequest, Terms
from domain.run import TreeId
from domain.run.commands import CommandResult


class ReviewRecord(BaseModel):
    request: ReviewRequest
    ledger: Ledger
    rounds: list[Round] = []
    first: Change | None = None
    examined: Change | None = None
    """The last change that every reviewer finished reading."""
    latest: Change | None = None
    """The change as the fixes have left it."""
    checked: dict[str, list[str]] = {}
    """What each reviewer of the last round said that it checked."""
    checks: dict[TreeId, CommandResult] = {}
    altered_by_fixes: list[str] = []
    """Tests and their configuration. Those that the change itself added do not show as altered against the base."""

    @property
    def must_be_green(self) -> bool:
        """Once it has passed, a failure is the fixes' doing, though the base fails too for want of a new test."""
        return self.request.must_be_green or any(check.passed for check in self.checks.values())

    def begin_round(self, tree: TreeId) -> Round:
        self.ledger.tree = tree
        self.rounds.append(Round(round=len(self.rounds) + 1, tree=tree, tree_after=tree))
        return self.rounds[-1]

    def verify_blocks(self, tree: TreeId) -> bool:
        on_base = self.checks.get(self.request.base)
        is_excused = not self.must_be_green and on_base is not None and not on_base.passed
        return not self.checks[tree].passed and not is_excused

    def note_verify(self, tree: TreeId) -> None:
        path = next(iter(self.latest.reviewed if self.latest else ()), ".")
        self.ledger.note_verify(
            self.checks[tree], is_blocker=self.verify_blocks(tree), path=path, round_number=len(self.rounds)
        )

    def warnings(self) -> list[str]:
        warnings = []
        judged = self.ledger.having(
            State.OPEN, State.FIXED, State.REFUTED, State.UNDECIDED, State.PARKED, State.PRE_EXISTING
        )
        refuted = self.ledger.having(State.REFUTED, State.UNDECIDED)
        if judged and len(refuted) * 3 >= len(judged) * 2:
            warnings.append(
                f"Skeptics refuted {len(refuted)} of {count(len(judged), 'finding')}: the reviewers may be noisy, "
                "or the skeptics too lenient. Read the rejections."
            )
        if self.first and self.latest and self.latest.lines > self.first.lines * 1.25:
            warnings.append(
                f"The fixes grew the diff by over a quarter, from {self.first.lines} to {self.latest.lines} lines."
            )
        if self.altered_by_fixes:
            warnings.append(
                f"The fixes changed or removed tests or their configuration: {listing(self.altered_by_fixes)}. "
                "Check that they still test what they did."
            )
        for idle in (one for one in self.rounds if one.notes and one.tree_after == one.tree):
            warnings.append(
                f"The fixer of round {idle.round} read your {count(idle.notes, 'note')} and changed nothing."
            )
        return warnings

    def result(self, tree: TreeId) -> ReviewResult:
        standard, findings = self.request.standard, [entry.model_copy() for entry in self.ledger.entries]
        for entry in findings:
            if entry.proved and not entry.is_checked_on(tree):
                entry.note_proof(None, "it was proved only on an earlier tree")
        terms = {name: getattr(self.request, name) for name in Terms.model_fields}
        return ReviewResult(
            **terms | {"must_be_green": self.must_be_green},
            rounds=self.rounds,
            findings=findings,
            standard=AppliedStandard(
                name=standard.name,
                lenses=[lens.title for lens in standard.lenses],
                rules=list(dict.fromkeys([*standard.rules, *(self.latest.rules if self.latest else ())])),
                min_severity=self.ledger.floor,
            ),
            coverage=ReviewCoverage(**dict(self.examined or {})),
            warnings=self.warnings(),
        )
