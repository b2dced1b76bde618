"""What runs have produced and spent, and clearing up after them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from burnish.content.text import storable
from burnish.core.record import repository_name
from burnish.core.spend import Charge, Total, day_of
from burnish.core.view import RunView
from burnish.errors import BurnishError
from burnish.git.changes import readable
from burnish.git.checkout import Checkout, is_in_place
from burnish.git.clone import Clone
from burnish.git.delivery import Delivery, tip_of
from burnish.git.merging import has_all, has_none, was_applied
from burnish.git.packs import fetch_checkpoints
from burnish.runs.lookup import runs_in
from burnish.runs.status import view_of, views_of
from burnish.store.home import remove_folder, run_folder, workspaces_folder
from burnish.store.runs import RunStore, latest_tree


def finished_view(store: RunStore) -> RunView:
    view = view_of(store)
    if view.status.is_open:
        raise BurnishError(
            f'{store.id} is still {view.status}; follow it with "burnish attach {store.id}", or cancel it'
        )
    return view


def restore_branch(store: RunStore) -> None:
    """For a command that needs it, or names it in a remedy, after the user has deleted it."""
    if (outcome := store.outcome()) and outcome.branch:
        Delivery(store, again=True).branch(outcome)


def report_text(view: RunView) -> str:
    if view.report is None:
        raise BurnishError(f'the report of {view.run} is gone; "burnish report --format json" has the result')
    return Path(view.report).read_text("utf-8")


def diff_of(store: RunStore, *, stat: bool = False, binary: bool = True) -> bytes:
    """With `binary` it is for `git apply`. Without, it is for reading, and UTF-16 is shown as text."""
    origin, outcome = store.record.origin, store.outcome()
    trees = (store.record.first_tree, outcome.tree if outcome else latest_tree(store))
    fetch_checkpoints(store, trees)
    clone = Clone(origin.git_dir)
    if not binary:
        trees = readable(clone, *trees, leave=lambda path: path.endswith(".ipynb"))[:2]
    form = ["--stat"] if stat else ["--patch", "--binary"] if binary else ["--patch"]
    return clone.git("diff-tree", "-r", "--find-renames", *form, *trees)


def clean_runs(stores: Sequence[RunStore]) -> int:
    """How many bytes that freed."""
    views_of([store for store in stores if not store.is_closed])  # Looking is what finds a run closed.
    closed, freed = [store for store in stores if store.is_closed], 0
    for store in closed:
        freed += _size(workspaces_folder(store.id)) + store.free()
        remove_folder(workspaces_folder(store.id))
    for checkout in filter(None, set(map(_checkout_of, closed))):
        before = _size(checkout.clone.objects)
        checkout.clone.sync(checkout.git)  # Which gives up the packs that the user's gc has replaced.
        freed += max(before - _size(checkout.clone.objects), 0)
    return freed


class AppliedBranch(NamedTuple):
    checkout: Checkout
    name: str
    tip: str

    def remove(self) -> None:
        if self.checkout.commit(self.name) == self.tip:
            self.checkout.git("branch", "--quiet", "-D", self.name)


def applied_branches(stores: Sequence[RunStore]) -> list[AppliedBranch]:
    """Those whose change is committed in the run's worktree, and on which the user has built nothing."""
    found, in_later_runs = [], set[str]()
    for store in stores:  # Newest first.
        outcome, checkout = store.outcome(), _checkout_of(store)
        if not (checkout and outcome and outcome.branch and store.is_closed):
            continue
        first, head, ref = store.record.first_tree, checkout.head_tree(), f"refs/heads/{outcome.branch}"
        if not (checkout.clone.has(outcome.tree) and outcome.tree != first):
            continue
        change = checkout.clone, head, first, outcome.tree
        is_whole = store.id in in_later_runs or has_all(*change)
        if is_whole or (was_applied(checkout, outcome.tree) and not has_none(*change)):
            in_later_runs.update(link.run for link in store.record.chain)
            tip = tip_of(store.record, outcome.commits)
            if checkout.git.text("for-each-ref", "--format=%(objectname)%(worktreepath)", ref) == tip:
                found.append(AppliedBranch(checkout, outcome.branch, tip))
    return found


class GoneRepository(NamedTuple):
    root: Path
    runs: int
    folders: list[Path]

    @property
    def size(self) -> int:
        return sum(map(_size, self.folders))

    def remove(self) -> None:
        for folder in self.folders:
            remove_folder(folder)


def gone_repositories(every_run: Sequence[RunStore]) -> list[GoneRepository]:
    """With what this machine has of each: its private clone and its runs' folders. None of those runs is open."""
    by_clone = defaultdict[Path, list[RunStore]](list)
    for store in every_run:
        by_clone[Clone(store.record.origin.git_dir).folder].append(store)
    return [
        GoneRepository(runs[0].record.origin.root, len(runs), [*(run_folder(run.id) for run in runs), clone])
        for clone, runs in by_clone.items()
        if all(run.is_closed and not run.record.origin.git_dir.exists() for run in runs)
    ]


def _checkout_of(store: RunStore) -> Checkout | None:
    origin = store.record.origin
    return Checkout(origin.root, origin.git_dir) if is_in_place(origin) and origin.root.is_dir() else None


def _size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())


_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


class Sum(Total):
    """`cost_usd` is that of the calls whose price is known."""

    unpriced_calls: int

    @classmethod
    def of(cls, charges: Sequence[Charge]) -> "Sum":
        priced = [charge for charge in charges if charge.cost_usd is not None]
        totals = Total.of(charges).model_dump() | {"cost_usd": Total.of(priced).cost_usd}
        return cls(**totals, unpriced_calls=len(charges) - len(priced))


class Spend(Sum):
    since: datetime | None
    by_day: dict[str, Sum] = {}
    by_repository: dict[str, Sum] = {}
    by_workflow: dict[str, Sum] = {}
    by_model: dict[str, Sum] = {}


def spend_since(since: str | None) -> Spend:
    start, charges = _moment(since) if since is not None else None, []
    groups = defaultdict[str, dict[str, list[Charge]]](lambda: defaultdict(list))
    for store in runs_in(None, everyones=True):
        record = store.record
        repository = storable(
            repository_name(record.starters_root if store.is_someone_elses else record.origin.git_dir)
        )
        for charge in store.spending().charges:
            when = charge.when or record.started
            if not start or when >= start:
                charges.append(charge)
                model = charge.model or str(record.settings.for_role(charge.role).model)
                keys = {"day": day_of(when), "repository": repository, "workflow": record.workflow, "model": model}
                for by, key in keys.items():
                    groups[f"by_{by}"][key].append(charge)
    sums = {by: {key: Sum.of(some) for key, some in sorted(group.items())} for by, group in groups.items()}
    return Spend(**dict(Sum.of(charges)), since=start, **sums)


def _moment(text: str) -> datetime:
    try:
        if span := re.fullmatch(r"(\d+)([mhdw])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[span[2]]: int(span[1])})
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError) as error:
        raise BurnishError(f'--since "{text}" is not valid; write 24h, 7d, 4w or a date such as 2026-01-31') from error
