"""Every finding that a review has raised, and the rules by which each is merged, judged and fixed."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from burnish.content.ids import TreeId
from burnish.core.settings import Severity
from burnish.workflows.review_loop.dismissals import Dismissal
from burnish.workflows.review_loop.finding import Entry, Judgement, Proof, Repair, State
from burnish.workflows.review_loop.submissions import Finding, Match, Ruling, weight

MAX_ATTEMPTS = 2
_KEPT_WORDINGS = 10
_COMPARED_ACROSS_FILES = 150_000
"""Characters of findings. More would crowd the window of a matcher."""


class Ledger(BaseModel):
    floor: Severity
    entries: list[Entry] = []
    tree: TreeId = TreeId("")
    """The tree under review."""
    dismissals: list[Dismissal] = []
    """Those that hold for that tree."""
    posted: list[Entry] = []

    def having(self, *states: State) -> list[Entry]:
        return [entry for entry in self.entries if entry.status in states]

    @property
    def _arguable(self) -> list[Entry]:
        """Nothing may be merged into the others."""
        return [entry for entry in self.entries if entry.is_arguable]

    # Raising.

    def sift(self, raised: Iterable[tuple[str, Finding]]) -> list[Entry]:
        """Note the exact repeats, and return the rest as candidates, under provisional ids."""
        known = {one.model_copy(update={"claim": one.raised_as}).identity: one for one in self._arguable}
        known |= {entry.identity: entry for entry in self._arguable}
        candidates: dict[tuple[str, str, str], Entry] = {}
        for source, finding in raised:
            identity = finding.identity
            if twin := known.get(identity) or candidates.get(identity):
                self.note_repeat(twin, finding, [source])
            else:
                name = f"F{len(self.entries) + len(candidates) + 1}"
                candidates[identity] = Entry(id=name, source=source, **finding.model_dump())
        return list(candidates.values())

    def comparable(self, candidates: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
        """The entries and the candidates that a matcher should see: all, or of very many those that share a file."""
        known = [*self._arguable, *self._dismissed_near(candidates), *self._posted_near(candidates)]
        everything = [*known, *candidates]
        size = sum(len(one.claim) + len(one.failure) + 100 for one in everything)
        if candidates and len(everything) > 1 and size <= _COMPARED_ACROSS_FILES:
            return known, list(candidates)
        return self.sharing_a_file(known, candidates)

    def sharing_a_file(self, known: Sequence[Entry], candidates: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
        per_file = Counter(one.file for one in (*known, *candidates))
        doubtful = [one for one in candidates if per_file[one.file] > 1]
        files = {one.file for one in doubtful}
        return [entry for entry in known if entry.file in files], doubtful

    def admit(self, candidates: Sequence[Entry], matches: Sequence[Match], round_number: int) -> list[Entry]:
        """Enter the candidates that repeat nothing, and return them."""
        order = {entry.id: place for place, entry in enumerate([*self.entries, *candidates])}
        outside = {match.finding: match.same_as for match in matches if match.same_as not in order}
        repeats = (match for match in matches if match.same_as in order)
        # Pointing each match at the earlier of its two leaves no cycle in which findings could vanish.
        pairs = (sorted((match.finding, match.same_as), key=order.__getitem__) for match in repeats)
        earlier = {later: first for first, later in pairs if first != later}
        entered = {entry.id: entry for entry in self._arguable}
        new: list[Entry] = []
        for candidate in candidates:
            original = entered.get(earlier.get(candidate.id, ""))
            if original and self.may_merge(original, candidate):
                self.note_repeat(original, candidate, candidate.raised_by)
                entered[candidate.id] = original
            else:
                entry = candidate.model_copy(update={"id": f"F{len(self.entries) + 1}", "round": round_number})
                entry.status = State.UNJUDGED if self._counts(entry) else State.BELOW_FLOOR
                entered[candidate.id] = entry
                self.entries.append(entry)
                new.append(entry)
            if (name := outside.get(candidate.id)) in [one.id for one in self.posted]:
                entered[candidate.id].posted_as = str(name)
            elif name:
                entered[candidate.id].dismissal = name
        return new

    def may_merge(self, original: Entry, repeat: Entry) -> bool:
        return True

    def _counts(self, finding: Finding) -> bool:
        return weight(finding.severity) >= weight(self.floor)

    def note_repeat(self, entry: Entry, finding: Finding, sources: list[str]) -> None:
        entry.also_raised_by = list(dict.fromkeys([*entry.raised_by, *sources]))[1:]
        entry.repeats = list(dict.fromkeys([entry.claim, *entry.repeats, finding.claim]))[1:][-_KEPT_WORDINGS:]
        is_new_place = finding.file not in (entry.file, *entry.also_in)
        entry.also_in = [*entry.also_in, finding.file] if is_new_place else entry.also_in
        stands = entry.judged is not None and entry.judged.stands_for(self.tree, finding.severity) and not is_new_place
        if not stands:  # A skeptic's correction stands with its judgement.
            entry.severity = max(entry.severity, finding.severity, key=weight)
        if entry.status in (State.UNJUDGED, State.OPEN) or not self._counts(finding):
            return
        # A confirmation is no answer to a repeat, though the tree that it was made on comes back.
        entry.lapsed |= not stands or (entry.status is State.FIXED and entry.was(State.OPEN))
        if self.is_to_judge_again(entry):
            entry.status, entry.line = State.UNJUDGED, finding.line if finding.file == entry.file else entry.line
            entry.failure = finding.failure or entry.failure

    def is_to_judge_again(self, repeated: Entry) -> bool:
        return repeated.lapsed

    # Dismissals.

    def _dismissed_near(self, candidates: Sequence[Entry]) -> list[Entry]:
        """Those that a candidate may repeat in other words, in the form that a matcher reads."""
        files, identities = {one.file for one in candidates}, {one.identity for one in candidates}
        near = (one for one in self.dismissals if any(map(one.is_about, files)) and one.identity not in identities)
        return [Entry(source="", **one.model_dump(include={"id", *Finding.model_fields})) for one in near]

    def _posted_near(self, candidates: Sequence[Entry]) -> list[Entry]:
        """A matcher names one original, so one that was dismissed too is left to its dismissal."""
        files, exact = {one.file for one in candidates}, {one.key for one in candidates}
        dismissed = {one.id[1:] for one in self.dismissals}
        return [one for one in self.posted if one.file in files and one.id not in exact and one.id[1:] not in dismissed]

    def dismissals_beside(self, entry: Entry) -> list[Dismissal]:
        return [one for one in self.dismissals if one.is_about(entry.file) and one.covers(entry.severity)]

    def honour_dismissals(self, entries: Iterable[Entry]) -> None:
        """What the user has dismissed is set aside, and is judged again once that has lapsed or been undone."""
        for entry in entries:
            same = (one for one in self.dismissals if one.id == entry.dismissal or one.identity == entry.identity)
            dismissal = next((one for one in same if one.covers(entry.severity)), None)
            if dismissal and entry.fixed_in is None and entry.is_arguable:
                entry.status, entry.dismissal, entry.lapsed = State.DISMISSED, dismissal.id, False
                entry.reason, entry.is_ordered = dismissal.why, False
            elif entry.status is State.DISMISSED:
                entry.status, entry.reason = State.UNJUDGED if self._counts(entry) else State.BELOW_FLOOR, ""

    # Judging.

    def rule(self, entry: Entry, ruling: Ruling) -> None:
        raised_as = entry.severity
        if entry.fixed_in is not None and ruling.ruling in ("refuted", "undecided", "pre_existing"):
            entry.status, entry.gone_from = State.FIXED, self.tree if ruling.ruling == "refuted" else None
        else:
            if ruling.ruling in ("confirmed", "pre_existing", "judgement") and not entry.is_in_dispute:
                entry.severity, entry.failure = ruling.severity or entry.severity, ruling.failure or entry.failure
                if ruling.claim.strip():
                    entry.raised_as, entry.claim = entry.raised_as or entry.claim, ruling.claim
            entry.status = self._status_after(entry, ruling)
            if entry.status is State.OPEN and not entry.is_in_dispute:
                entry.dispute = ""  # It was upheld on another tree, so a fixer may look afresh.
            entry.reason, entry.fixed_in, entry.repair = ruling.reason, None, None
            if entry.status is State.OPEN:
                entry.confirmed_on = entry.confirmed_on or self.tree
            else:
                entry.witness = entry.unfixed = None
            if not entry.unfixed:
                entry.note_proof(None)
        severity = max(raised_as, entry.severity, key=weight)
        entry.judged, entry.lapsed = Judgement(tree=self.tree, severity=severity, status=entry.status), False
        self.honour_dismissals([entry])  # Its severity may have been corrected.

    def _status_after(self, entry: Entry, ruling: Ruling) -> State:
        status = State({"confirmed": "open", "judgement": "parked"}.get(ruling.ruling, ruling.ruling))
        if (entry.is_in_dispute or entry.is_ordered) and status is not State.REFUTED:
            return State.OPEN
        if status is State.UNDECIDED and (entry.was(State.OPEN) or entry.reproduced):
            return State.OPEN
        is_made_slight = ruling.severity is not None and not self._counts(entry) and not entry.was(State.OPEN)
        return State.BELOW_FLOOR if status is State.OPEN and is_made_slight else status

    def of_check(self, source: str) -> Entry | None:
        return next((one for one in self.entries if one.source == source), None)

    def open_for_check(self, source: str, finding: Finding, reason: str, tree: TreeId, round_number: int) -> None:
        """A check has one finding, which stays open while the check fails."""
        if not (entry := self.of_check(source)):
            entry = Entry(id=f"F{len(self.entries) + 1}", source=source, round=round_number, **dict(finding))
            self.entries.append(entry)
        entry.status, entry.fixed_in, entry.repair = State.OPEN, None, None
        entry.claim, entry.failure, entry.reason, entry.confirmed_on = finding.claim, finding.failure, reason, tree
        entry.note_proof(None)

    def close_for_check(self, source: str, proof: Proof) -> None:
        if entry := self.of_check(source):
            entry.status = State.FIXED
            entry.note_proof(proof)

    # Fixing.

    def to_fix(self) -> list[Entry]:
        return [entry for entry in self.having(State.OPEN) if entry.attempts < MAX_ATTEMPTS and not entry.dispute]

    def record_attempt(self, tried: Sequence[Entry], repairs: Sequence[Repair], round_number: int) -> None:
        by_finding = {repair.fix.finding: repair for repair in repairs}
        for entry in tried:
            entry.attempts += 1
            if repair := by_finding.get(entry.id):
                entry.status, entry.fixed_in, entry.repair = State.FIXED, round_number, repair
                entry.note_proof(None, "the run ended before it was tried")

    def carry_over(self, *, tree_changed: bool) -> None:
        """Make an earlier run's ledger this run's. What was open may have been mended by hand."""
        for entry in self.entries:
            may_be_mended = entry.status is State.OPEN and tree_changed and not entry.is_ordered
            if entry.status is State.OPEN:
                entry.attempts = 0
            if not entry.is_arguable or entry.is_ordered:  # No skeptic hears its dispute, so a fixer tries again.
                entry.dispute = ""
            if may_be_mended or (entry.status is State.BELOW_FLOOR and self._counts(entry)):
                entry.status = State.UNJUDGED
