"""The user's decisions on a closed run's findings."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from burnish.content.text import listing, storable
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.clone import Tree
from burnish.git.packs import fetch_checkpoints
from burnish.runs.dismissals import SHARED_FILE, Dismissals
from burnish.runs.lookup import open_checkout
from burnish.runs.start.continuing import continue_run
from burnish.runs.start.launch import Started
from burnish.runs.start.previous_run import PreviousRun
from burnish.store.runs import RunStore
from burnish.workflows.review_loop.activities import holding_on, text_at
from burnish.workflows.review_loop.dismissals import Dismissal, DismissedCode
from burnish.workflows.review_loop.finding import Entry, State
from burnish.workflows.review_loop.record import ReviewResult
from burnish.workflows.review_loop.submissions import Finding

_LONGEST_REASON = 2000


class Choice(StrEnum):
    DISMISS = "dismiss"
    FIX = "fix"


class UserDecision(NamedTuple):
    finding: str
    choice: Choice
    why: str = ""


class Deciding:
    def __init__(self, store: RunStore, folder: Path = Path()) -> None:
        self.run, self._earlier = store.id, PreviousRun(store, folder)
        self._findings = {entry.id: entry for entry in self._earlier.findings}
        if not (self._findings or ReviewResult.of(self._earlier.outcome)):
            raise BurnishError(f'{store.id} has no findings of a review loop; see "burnish report {store.id}"')
        checkout = self._earlier.checkout
        fetch_checkpoints(store, [self._earlier.outcome.tree])
        self._tree, self._dismissals = Tree(checkout.clone, self._earlier.outcome.tree), Dismissals(checkout)
        self.dismissed: list[Dismissal] = []

    def waiting(self) -> list[Entry]:
        """What the run left to the user, less what has been dismissed since."""
        dismissed = {one.id for one in holding_on(self._tree, self._dismissals.all())}
        left = (one for state in (State.PARKED, State.OPEN) for one in self._findings.values() if one.status is state)
        return [one for one in left if one.is_arguable and Dismissal.id_for(one) not in dismissed]

    def decide(
        self, decisions: Sequence[UserDecision], flags: Mapping[str, Any], share: bool = False
    ) -> Started | None:
        """All of them, or none if one is refused. A fix starts a run."""
        entries = [self._entry_for(decision) for decision in decisions]
        names = {name for entry in entries for name in (entry.dismissal, Dismissal.id_for(entry)) if name}
        withdrawn, started = [one for one in self._dismissals.all() if one.id in names], None
        self._dismissals.remove(names)
        for entry, (_, choice, why) in zip(entries, decisions, strict=True):
            if choice is Choice.DISMISS:
                self.dismissed.append(self._dismissal_of(entry, storable(why.strip())))
            else:
                entry.order_fix(storable(why.strip()), self._tree.id)
        self._dismissals.add(self.dismissed)  # They cannot wait for the start, which reads them.
        if any(one.choice is Choice.FIX for one in decisions):
            try:
                started = continue_run(self._earlier, None, flags, ledger=list(self._findings.values()))
            except BurnishError:
                self._dismissals.remove(names)
                self._dismissals.add(withdrawn)
                raise
            started.facts.extend(("Dismissed", f"{one.finding}, as {one.id}") for one in self.dismissed)
        if share:
            self._dismissals.share(self.dismissed)
        return started

    def _entry_for(self, decision: UserDecision) -> Entry:
        name = decision.finding
        if not (entry := self._findings.get(name)):
            raise BurnishError(f"{self.run} has no finding {name}; it has {listing(list(self._findings)) or 'none'}")
        if entry.status is State.FIXED:
            raise BurnishError(f"{name} is fixed, so there is nothing to decide")
        if not entry.is_arguable and decision.choice is Choice.DISMISS:
            raise BurnishError(f"{name} is the verify command's failure, which only a pass closes; write {name}=fix")
        if decision.choice is Choice.FIX and entry.dismissal in [one.id for one in self._dismissals.shared()]:
            remedy = f'run "burnish decide --undo {entry.dismissal}", and merge that first'
            raise BurnishError(f"{name} is dismissed in {SHARED_FILE}; {remedy}")
        if len(decision.why) > _LONGEST_REASON:
            raise BurnishError(f"the reason for {name} is over {_LONGEST_REASON:,} characters; shorten it")
        return entry

    def _dismissal_of(self, entry: Entry, why: str) -> Dismissal:
        own = DismissedCode.of(entry.file, text_at(self._tree, entry.file), entry.symbol, entry.line)
        return Dismissal(
            **entry.model_dump(include=set(Finding.model_fields)),
            id=Dismissal.id_for(entry),
            why=why,
            run=self.run,
            finding=entry.id,
            when=datetime.now(UTC),
            places=[own, *(DismissedCode.of(path, text_at(self._tree, path)) for path in entry.also_in)],
        )


def dismissals_in(folder: Path) -> list[Dismissal]:
    dismissals = Dismissals(open_checkout(folder))
    return list({one.id: one for one in (*dismissals.shared(), *dismissals.all())}.values())


def share_dismissals(folder: Path) -> list[Dismissal]:
    Dismissals(Checkout.containing(folder)).share(every := dismissals_in(folder))
    return every


def undo_dismissals(folder: Path, names: Sequence[str]) -> list[Dismissal]:
    known = {one.id.lower(): one for one in dismissals_in(folder)}
    if unknown := [name for name in names if name.lower() not in known]:
        raise BurnishError(f'this repository has no dismissal {listing(unknown)}; see "burnish decide --list"')
    undone = [known[name] for name in dict.fromkeys(map(str.lower, names))]
    dismissals, ids = Dismissals(Checkout.containing(folder)), [one.id for one in undone]
    dismissals.share([], without=ids)
    dismissals.remove(ids)
    return undone
