"""Every finding that a review has raised, and what became of it."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from pydantic import BaseModel

from domain.review.findings import Finding, Match, Ruling, weight
from domain.run.settings import Severity

MAX_ATTEMPTS = 2


class State(StrEnum):
    UNJUDGED = "unjudged"
    OPEN = "open"
    FIXED = "fixed"
    REFUTED = "refuted"
    UNDECIDED = "undecided"
    PARKED = "parked"
    BELOW_FLOOR = "below_floor"


class Entry(Finding):
    id: str
    source: str
    """The lens that raised it, or "inherited" for a pull request's comment."""
    also_raised_by: list[str] = []
    round: int = 0
    status: State = State.UNJUDGED
    reason: str = ""
    attempts: int = 0
    fixed_in: int | None = None
    """The round of the last fix, unless a skeptic has since found that it failed."""
    proved: bool = False
    proof: str = ""

    @property
    def raised_by(self) -> list[str]:
        return [self.source, *self.also_raised_by]

    @property
    def label(self) -> str:
        return f"{self.id} {self.path}{f':{self.line}' if self.line else ''}: {self.claim}"


class Ledger(BaseModel):
    floor: Severity
    entries: list[Entry] = []

    def having(self, *states: State) -> list[Entry]:
        return [entry for entry in self.entries if entry.status in states]

    def sift(self, raised: Iterable[tuple[str, Finding]]) -> list[Entry]:
        """Note the exact repeats, and return the rest as candidates, under provisional ids."""
        known = {entry.identity: entry for entry in self.entries}
        candidates: dict[tuple[str, str, str], Entry] = {}
        for source, finding in raised:
            if twin := known.get(finding.identity) or candidates.get(finding.identity):
                self._note_repeat(twin, finding, [source])
            else:
                name = f"F{len(self.entries) + len(candidates) + 1}"
                candidates[finding.identity] = Entry(id=name, source=source, **finding.model_dump())
        return list(candidates.values())

    def comparable(self, candidates: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
        """The entries and the candidates that a matcher should see: only findings in one file can be the same."""
        everything = [*self.entries, *candidates]
        files = {
            one.file for one in candidates if any(other.file == one.file and other is not one for other in everything)
        }
        return [entry for entry in self.entries if entry.file in files], [
            one for one in candidates if one.file in files
        ]

    def admit(self, candidates: Sequence[Entry], matches: Sequence[Match], round_number: int) -> list[Entry]:
        """Enter the candidates that repeat nothing, and return them."""
        order = {entry.id: place for place, entry in enumerate([*self.entries, *candidates])}
        # Pointing each match at the earlier of its two leaves no cycle in which findings could vanish.
        pairs = (sorted((match.finding, match.same_as), key=order.__getitem__) for match in matches if match.same_as)
        earlier = {later: first for first, later in pairs if first != later}
        standing = {entry.id: entry for entry in self.entries}
        new: list[Entry] = []
        for candidate in candidates:
            original = standing.get(earlier.get(candidate.id, ""))
            if original and original.file == candidate.file:
                self._note_repeat(original, candidate, candidate.raised_by)
                standing[candidate.id] = original
            else:
                entry = candidate.model_copy(update={"id": f"F{len(self.entries) + 1}", "round": round_number})
                entry.status = State.UNJUDGED if self._counts(entry) else State.BELOW_FLOOR
                standing[candidate.id] = entry
                self.entries.append(entry)
                new.append(entry)
        return new

    def _counts(self, finding: Finding) -> bool:
        return weight(finding.severity) >= weight(self.floor)

    def _note_repeat(self, entry: Entry, finding: Finding, sources: list[str]) -> None:
        entry.also_raised_by = list(dict.fromkeys([*entry.raised_by, *sources]))[1:]
        entry.severity = max(entry.severity, finding.severity, key=weight)
        if entry.status in (State.FIXED, State.BELOW_FLOOR) and self._counts(finding):
            entry.status, entry.line = State.UNJUDGED, finding.line
            entry.failure = finding.failure or entry.failure

    def rule(self, entry: Entry, ruling: Ruling) -> None:
        if entry.fixed_in is not None and ruling.ruling in ("refuted", "undecided"):
            entry.status = State.FIXED
            return
        entry.status = State({"confirmed": "open", "judgement": "parked"}.get(ruling.ruling, ruling.ruling))
        entry.reason, entry.fixed_in, entry.proved, entry.proof = ruling.reason, None, False, ""

    def to_fix(self) -> list[Entry]:
        return [entry for entry in self.having(State.OPEN) if entry.attempts < MAX_ATTEMPTS]

    def record_attempt(self, tried: Sequence[Entry], fixed: Sequence[str], round_number: int) -> None:
        for entry in tried:
            entry.attempts += 1
            if entry.id in fixed:
                entry.status, entry.fixed_in = State.FIXED, round_number

    def carry_over(self, *, tree_changed: bool) -> None:
        """Make an earlier run's ledger this run's. Rejections stand; what was open may have been mended by hand."""
        for entry in self.entries:
            if entry.status is State.OPEN:
                entry.attempts = 0
            if (entry.status is State.OPEN and tree_changed) or (
                entry.status is State.BELOW_FLOOR and self._counts(entry)
            ):
                entry.status = State.UNJUDGED
