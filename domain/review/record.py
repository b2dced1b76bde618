"""review-loop's request, its record, and the claim that the record supports."""

from pydantic import BaseModel

from domain.content.diffs import Change
from domain.content.text import count, listing, one_line
from domain.review.convergence import Round, Stop, dry_streak
from domain.review.ledger import Entry, Ledger, State
from domain.review.standard import Standard
from domain.run import Conclusion, Status, TreeId
from domain.run.commands import CommandResult

NO_CHECKS = "no targeted checks ran"


class ReviewRequest(BaseModel):
    base: TreeId
    standard: Standard
    fix: bool = True
    description: str = ""
    """What the author says the change does: a pull request's title and text."""
    findings: list[Entry] = []
    """Inherited from a pull request, or carried over from an earlier run."""
    before_applying: list[str] = []
    """The commands that bring the user's checkout to what this run starts from."""


class ReviewRecord(BaseModel):
    standard: Standard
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

    def as_json(self) -> dict[str, object]:
        standard, change = self.standard, self.examined
        return {
            "findings": self.ledger.entries,
            "standard": {
                "name": standard.name,
                "lenses": [lens.title for lens in standard.lenses],
                "rules": list(standard.rules),
                "min_severity": self.ledger.floor,
            },
            "coverage": {
                "reviewed": change.reviewed if change else [],
                "skipped": change.skipped if change else {},
                "altered_checks": change.altered_checks if change else [],
            },
            "warnings": self.warnings(),
        }

    def warnings(self) -> list[str]:
        warnings = []
        judged = self.ledger.having(State.OPEN, State.FIXED, State.REFUTED, State.UNDECIDED, State.PARKED)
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
        return warnings

    def claim(self, stop: Stop) -> str:
        """What the reviews show, and no more."""
        lenses = "; ".join(lens.title for lens in self.standard.lenses)
        streak = dry_streak(self.rounds)
        if stop is Stop.SINGLE_PASS:
            finding = (
                f"A single pass, using these lenses ({lenses}), confirmed {count(self.rounds[0].confirmed, 'finding')}"
            )
        elif streak:
            finding = f"{count(streak, 'fresh review')} in a row, using these lenses ({lenses}), confirmed nothing new"
        else:
            finding = (
                f"The last round, using these lenses ({lenses}), was not dry, so nothing is claimed about findings"
            )
        return (
            f"{finding} at or above {self.ledger.floor}. The reviewers only read code, so what shows only at run time, "
            "in a browser or on production data was out of their sight."
        )

    def conclude(self, stop: Stop, run: str, before_applying: list[str]) -> Conclusion:
        parked, still_open = self.ledger.having(State.PARKED), self.ledger.having(State.OPEN)
        passed = stop in (Stop.CONVERGED, Stop.SINGLE_PASS) and not still_open
        check = self.checks.get(self.rounds[-1].tree_after)
        sentences = [self._ending(stop)]
        if parked:
            calls = [f"{entry.id} ({one_line(entry.claim, 100)})" for entry in parked]
            sentences.insert(0, f"Yours to decide: {listing(calls, 5)}.")
        if still_open:
            sentences.append(f"Confirmed and still open: {listing([entry.id for entry in still_open])}.")
        if check and not check.passed:
            sentences.append("The targeted checks fail, as they did before the fixes.")
        if not passed:
            next_command = f"burnish review-loop --after {run}"
        elif self.rounds[-1].tree_after != self.rounds[0].tree:
            next_command = " && ".join([*before_applying, f"burnish apply {run}"])
        else:
            has_fixes = any(command.startswith("burnish apply") for command in before_applying)
            next_command = " && ".join(before_applying) if has_fixes else f"burnish report {run}"
        return Conclusion(
            status=Status.PASSED if passed else Status.FAILED,
            summary=" ".join(sentences),
            evidence=[self.claim(stop), *self._fix_evidence(check), *(f"warning: {text}" for text in self.warnings())],
            yours=[f"{entry.label} ({entry.status}: {entry.reason})" for entry in parked + still_open],
            next=next_command,
        )

    def _ending(self, stop: Stop) -> str:
        last, rounds = self.rounds[-1], count(len(self.rounds), "round")
        if stop is Stop.SINGLE_PASS:
            return f"A single pass confirmed {count(last.confirmed, 'finding')}; nothing was fixed."
        if stop is Stop.CONVERGED:
            return f"Converged after {rounds}, the last {dry_streak(self.rounds)} dry."
        if stop is Stop.CAME_BACK:
            return f"The review has not converged: round {last.round} brought back an earlier tree."
        if stop is Stop.UNDONE:
            return f"The review has not converged: the fixes of round {last.round} undid the whole change."
        ending = f"The review has not converged after {rounds}."
        if last.tree_after == last.tree:
            return ending
        fixed = [entry.id for entry in self.ledger.having(State.FIXED) if entry.fixed_in == last.round]
        which = f": {listing(fixed)}" if fixed else ""
        return f"{ending} No one reviewed the fixes of round {last.round} afterwards{which}."

    def _fix_evidence(self, check: CommandResult | None) -> list[str]:
        lines = []
        if fixed := self.ledger.having(State.FIXED):
            proved = sum(entry.proved for entry in fixed)
            lines.append(f"{len(fixed)} fixed: {proved} proved by a regression test, {len(fixed) - proved} unproved")
        lines += self.latest.caveats() if self.latest else []
        return lines + (check.evidence() if check else [NO_CHECKS])
