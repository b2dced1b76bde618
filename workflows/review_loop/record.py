"""What a review loop is asked, all that it has learnt, and when it stops."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import takewhile
from typing import Any

from pydantic import BaseModel, Field, computed_field

from burnish.content.diffs import Change
from burnish.content.ids import Ref, TreeId
from burnish.content.text import count, listing, one_line
from burnish.core.commands import CommandResult
from burnish.core.progress import Next
from burnish.core.settings import Settings, Severity
from burnish.core.view import Details, RunView
from burnish.workflows.review_loop.dismissals import Dismissal
from burnish.workflows.review_loop.finding import BY_NOTE, BY_VERIFY, Entry, Proof, ProofResult, Repair, State, named
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.standard import Standard
from burnish.workflows.review_loop.submissions import Finding, Fix


class ReviewScope(BaseModel):
    """What a later run takes over with the ledger."""

    base: TreeId
    description: str = ""
    """What the author says the change does: a pull request's title and text."""
    intent: Ref | None = None
    """What the change is for."""
    must_be_green: bool = False
    """The change was made to pass verify, so a base that fails it too is no excuse."""
    is_pull_request: bool = Field(default_factory=lambda given: bool(given["description"]))
    """The first release did not say, but only a pull request had a description."""
    before_applying: list[str] = []
    """The commands that bring the user's checkout to what this run starts from."""
    follows_fixes: bool = False
    """Whether those commands apply an earlier run's work."""
    authors_assumptions: list[str] = []
    """Of the run that made the change."""


class ReviewRequest(ReviewScope):
    standard: Standard
    fix: bool = True
    runs_commands: bool = True
    is_baseline: bool = False
    """What an evaluation compares with: one agent with a shell and a one-line prompt, whom no one checks."""
    findings: list[Entry] = []
    """Inherited from a pull request, or carried over from an earlier run."""
    dismissals: list[Dismissal] = []
    posted: list[Entry] = []
    """What earlier reviews have posted on the pull request, by their keys. Only the matcher sees them."""

    @property
    def purpose(self) -> dict[str, Any]:
        return {"standard": self.standard, "description": self.description, "intent": self.intent}


class Round(BaseModel):
    round: int
    tree: TreeId
    """The tree that was reviewed."""
    tree_after: TreeId
    finished: bool = False
    """Whether every agent of the round finished."""
    raised: int = 0
    new: int = 0
    confirmed: int = 0
    refuted: int = 0
    parked: int = 0
    fixed: int = 0
    security_boundary: bool = False
    fixes_dropped: bool = False
    notes: int = 0
    """How many of the user's notes its fixer was the first to get."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def dry(self) -> bool:
        return self.finished and not self.confirmed and not self.parked and self.tree_after == self.tree


class Stop(Enum):
    CONVERGED = auto()
    SINGLE_PASS = auto()
    CAPPED = auto()
    CAME_BACK = auto()
    UNDONE = auto()


class AppliedStandard(BaseModel):
    name: str
    lenses: list[str]
    rules: list[str]
    min_severity: Severity


class ReviewCoverage(BaseModel):
    reviewed: list[str] = []
    skipped: dict[str, str] = {}
    altered_checks: list[str] = []


_STILL_THERE = {
    State.OPEN: "Not fixed",
    State.PARKED: "Needs a decision",
    State.UNJUDGED: "Raised, and not checked",
    State.PRE_EXISTING: "There before this change",
}


class ReviewResult(Details, ReviewScope):
    key, live, private = "review_loop", {"rounds"}, {"checked", "checks", "authors_assumptions"}
    rounds: list[Round]
    findings: list[Entry]
    standard: AppliedStandard
    coverage: ReviewCoverage
    warnings: list[str]
    checked: dict[str, list[str]] = {}
    checks: list[CommandResult] = []

    def having(self, *states: State) -> list[Entry]:
        return [entry for state in states for entry in self.findings if entry.status is state]

    def describe(self, view: RunView) -> None:
        for check in self.checks:
            view.note_verify(check)
        self._tell_the_user(view)
        view.assumptions += self.authors_assumptions
        about, fixed = view.about, self.having(State.FIXED)
        about.fixed = {entry.id: one_line(entry.place_and_claim, 300) for entry in fixed}
        left = (entry for entry in self.having(*_STILL_THERE) if entry.is_arguable)
        about.open += [f"{_STILL_THERE[entry.status]} ({entry.severity}): {entry.place_and_claim}" for entry in left]
        if done := [one for one in self.rounds if one.finished]:
            last = "nothing new" if done[-1].dry else "something"
            about.checked.append(
                f"Models reviewed it afresh {count(len(done), 'time')}, and the last time found {last}."
            )
        if fixed:
            tested = sum(entry.proved and entry.has_test for entry in fixed)
            about.checked.append(f"Fixes that come with a test which fails without them: {tested} of {len(fixed)}.")

    def _tell_the_user(self, view: RunView) -> None:
        """By how the findings stand now, which a dismissal changes after the run has ended."""
        parked, still_open = self.having(State.PARKED), self.having(State.OPEN)
        labels = tuple(entry.label for entry in self.findings)
        others = [line for line in view.yours if not line.startswith(labels)]
        view.yours = [*(entry.for_the_user for entry in parked + still_open), *others]
        first = f"Yours to decide: {named(parked)}." if parked else ""
        last = f"Confirmed and still open: {named(still_open)}." if still_open else ""
        can_decide = any(entry.is_arguable for entry in parked + still_open)
        how = f'"{Next.DECIDE.of(view.run)}" dismisses a finding or has it fixed.' if can_decide else ""
        view.about.listed += [first, last]
        if how not in view.summary or not how:  # Earlier releases stored all this.
            view.summary = " ".join(filter(None, [first, view.summary, last, how]))

    def ledger_for_later(self, tree: TreeId) -> list[Entry]:
        """The first release did not note where a fix lay, so there the whole change stands in for it."""
        for entry in self.findings:
            if entry.status is State.FIXED and not entry.repair:
                entry.repair = Repair(fix=Fix(finding=entry.id, fixed=True), before=self.base, after=tree)
        return self.findings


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
        return self.request.must_be_green or any(check.is_green for check in self.checks.values())

    def begin_round(self, tree: TreeId) -> Round:
        self.ledger.tree = tree
        self.rounds.append(Round(round=len(self.rounds) + 1, tree=tree, tree_after=tree))
        return self.rounds[-1]

    @property
    def dry_streak(self) -> int:
        return sum(1 for _ in takewhile(lambda one: one.dry, reversed(self.rounds)))

    def stop(self, settings: Settings) -> Stop | None:
        """Why no further round begins."""
        if not self.rounds:
            return None
        last = self.rounds[-1]
        changed = last.tree_after != last.tree
        if not self.request.fix:
            return Stop.SINGLE_PASS
        if self.dry_streak >= settings.dry_rounds:
            return Stop.CONVERGED
        if changed and last.tree_after in {earlier.tree for earlier in self.rounds}:
            return Stop.CAME_BACK
        if last.tree_after == self.request.base:
            return Stop.UNDONE
        extra_rounds = 1 if changed and last.security_boundary else 0
        return Stop.CAPPED if len(self.rounds) >= settings.max_rounds + extra_rounds else None

    def verify_blocks(self, tree: TreeId) -> bool:
        result, on_base = self.checks[tree], self.checks.get(self.request.base)
        is_excused = not self.must_be_green and on_base is not None and result.fails_only_as(on_base)
        return result.fails_beside_the_tests or not (result.passed or is_excused)

    def note_verify(self, tree: TreeId) -> None:
        result = self.checks[tree]
        if result.passed or (result.tests and not self.verify_blocks(tree)):
            how = "it passes now" if result.passed else "only what fails on the base fails now"
            proof = Proof(tree=tree, result=ProofResult.PROVED, why=f"{result.command}: {how}")
            self.ledger.close_for_check(BY_VERIFY, proof)
        elif self.verify_blocks(tree) or self.ledger.of_check(BY_VERIFY):
            reason = f"{result.command} did not pass ({result.ending})"
            self._open(BY_VERIFY, "The verify command fails on this change.", result.tail, reason, tree)

    def note_gaps(self, gaps: list[str], tree: TreeId) -> None:
        """What the user's notes ask for and the tree lacks."""
        if gaps:
            claim = f"Your note has not been carried out: {one_line(gaps[0], 200)}"
            self._open(BY_NOTE, claim, "\n".join(gaps), "a reviewer held the code against the note", tree)
        else:
            proof = Proof(tree=tree, result=ProofResult.UNPROVED, why="a reviewer found your note carried out")
            self.ledger.close_for_check(BY_NOTE, proof)

    def _open(self, source: str, claim: str, failure: str, reason: str, tree: TreeId) -> None:
        path = next(iter(self.latest.reviewed if self.latest else ()), ".")
        finding = Finding(path=path, severity="blocker", claim=claim, failure=failure)
        self.ledger.open_for_check(source, finding, reason, tree, len(self.rounds))

    def warnings(self) -> Iterator[str]:
        refuted = len(self.ledger.having(State.REFUTED, State.UNDECIDED))
        judged = refuted + len(self.ledger.having(State.OPEN, State.FIXED, State.PARKED, State.PRE_EXISTING))
        if judged and refuted * 3 >= judged * 2:
            why = "the reviewers may be noisy, or the skeptics too lenient"
            yield f"Skeptics refuted {refuted} of {count(judged, 'finding')}: {why}. Read the rejections."
        if self.first and self.latest and self.latest.lines > self.first.lines * 1.25:
            yield f"The fixes grew the diff by over a quarter, from {self.first.lines} to {self.latest.lines} lines."
        if self.altered_by_fixes:
            altered = f"The fixes changed or removed tests or their configuration: {listing(self.altered_by_fixes)}."
            yield f"{altered} Check that they still test what they did."
        for idle in (one for one in self.rounds if one.notes and one.tree_after == one.tree):
            yield f"The fixer of round {idle.round} read your {count(idle.notes, 'note')} and changed nothing."

    def result(self, tree: TreeId) -> ReviewResult:
        standard, findings = self.request.standard, [entry.model_copy() for entry in self.ledger.entries]
        for entry in findings:
            if entry.proved and not entry.is_checked_on(tree):
                entry.note_proof(None, "it was proved only on an earlier tree")
        terms = {name: getattr(self.request, name) for name in ReviewScope.model_fields}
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
            warnings=list(self.warnings()),
            checked=self.checked,
            checks=list(self.checks.values()),
        )
