"""Finding the run that the user means, and its repository, which may have moved."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from burnish.content.text import listing
from burnish.core.record import Place, RunRecord
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout, is_in_place
from burnish.git.clone import Clone
from burnish.git.command import GitError
from burnish.git.delivery import PLAN_FILE, Delivery
from burnish.git.merging import move_what_was_applied
from burnish.runs.dismissals import Dismissals
from burnish.store.home import open_home, started_in_buckets_since
from burnish.store.runs import RunStore, UnreadableRun

_LANDMARKS = 20


def is_in_a_repository(folder: Path) -> bool:
    return any((above / ".git").exists() for above in (folder.resolve(), *folder.resolve().parents))


def runs_in(folder: Path | None, *, everyones: bool = False) -> list[RunStore]:
    """The runs of the folder's repository, or of every repository, newest first. A bucket has those of others too."""
    open_home()
    stores = list(filter(_is_readable, RunStore.named("") if everyones else RunStore.all()))
    if folder is not None:
        _follow_move(checkout := Checkout.containing(folder), stores)
        stores = [store for store in stores if checkout.is_repository_of(store.record.origin)]
    return sorted(stores, key=lambda store: store.record.started, reverse=True)


def _is_readable(store: RunStore) -> bool:
    try:
        _ = store.record, store.outcome()
    except BurnishError as error:
        logging.getLogger("burnish").warning("Skipped %s: %s", store.id, error)
        return False
    return True


def find_run(name: str | None, folder: Path = Path()) -> RunStore:
    """By any part of its id that no other has, or else the latest of this worktree."""
    if name is None:
        return _latest(folder)
    open_home()
    part = name.removeprefix("burnish/")
    matches = RunStore.named(part) if part else []
    starting = [one for one in matches if one.id.startswith(part)]
    matches = [one for one in starting if one.id == part] or starting or matches
    if not matches:
        raise BurnishError(f'there is no run "{name}"; see "burnish list --all"')
    if len(matches) > 1:
        raise BurnishError(f'"{name}" could be {listing(sorted(one.id for one in matches), 4)}; give more of the id')
    record = (store := matches[0]).record
    has_left = not (is_in_place(record.origin) and record.origin.root.is_dir())
    if (record.shipment or record.first_place or has_left) and is_in_a_repository(folder):
        checkout = Checkout.containing(folder)
        if not store.is_someone_elses and (has_left or not checkout.is_repository_of(record.origin)):
            _follow_move(checkout, [store, *_own_runs(but_for=store.id)], is_first_named=True)
        # For a run in a bucket, any clone of its repository will do.
        if record.shipment and not checkout.is_repository_of(store.record.origin) and _is_related(checkout, record):
            store.record = store.record.moved_to(checkout.place)
    return store


def _latest(folder: Path) -> RunStore:
    root, runs = Checkout.containing(folder).root, runs_in(folder)
    latest = next((store for store in runs if store.record.origin.root == root), None)
    # A bucket that does not answer must not make an earlier run pass for the latest.
    for run in started_in_buckets_since(latest.record.started.timestamp() if latest else 0):
        with suppress(UnreadableRun):
            RunStore(run).outcome()
    if latest:
        return latest
    if runs:
        raise BurnishError('no run was started in this worktree; name one of the others\' from "burnish list"')
    raise BurnishError('this repository has no runs yet; name one from "burnish list --all"')


def open_checkout(folder: Path) -> Checkout:
    open_home()
    checkout = Checkout.containing(folder)
    if not checkout.clone.folder.exists():
        _follow_move(checkout, _own_runs())
    return checkout


def checkout_for(store: RunStore, folder: Path) -> Checkout:
    """The one in which the user stands, or else the run's own. It is of the run's repository."""
    origin = store.record.origin
    is_inside = is_in_a_repository(folder)
    checkout = Checkout.containing(folder if is_inside else origin.root) if is_inside or is_in_place(origin) else None
    if checkout and checkout.is_repository_of(origin):
        if not origin.root.is_dir():  # Its worktree has been removed, or this is another.
            store.record = store.record.moved_to(checkout.place)
        return checkout
    if store.is_someone_elses:
        is_shallow = checkout and (checkout.git_dir / "shallow").exists()
        remedy = 'it is shallow, so run "git fetch --unshallow"' if is_shallow else "run this in a clone of its own"
        raise BurnishError(f"this repository has none of the commits that {store.id} started from; {remedy}")
    if is_in_place(origin):
        raise BurnishError(f"{store.id} belongs to another repository; run this in {origin.root}")
    raise BurnishError(
        f"the repository is gone from {origin.root}; run this where it is now, "
        f'or bring its changes here with "burnish diff {store.id} | git apply"'
    )


def restore_plan(plan: Path) -> None:
    """A plan-v2 that the user names and has deleted, as "git clean" does."""
    if PLAN_FILE.fullmatch(plan.stem) and not plan.exists():
        for store in runs_in(Path() if is_in_a_repository(Path()) else None):
            Delivery(store, again=True).files(like=plan.resolve())


def _own_runs(but_for: str = "") -> list[RunStore]:
    found = []
    for store in RunStore.all():
        with suppress(BurnishError):
            found += [store] if store.id != but_for and store.record else []
    return found


def _follow_move(checkout: Checkout, stores: Sequence[RunStore], *, is_first_named: bool = False) -> None:
    """Note it for the runs whose repository or worktree this is, at a new path or in a new copy.

    A renamed folder is known by its inode. Any other shares their history and, so that a second clone is not taken for
    it, has their path or one of their branches, unless the user names one of them here.
    """
    here, by_repository = checkout.place, dict[object, list[RunStore]]()
    for store in stores:
        if not store.is_someone_elses and not checkout.is_repository_of(origin := store.record.origin):
            by_repository.setdefault((origin.git_dir, origin.inode), []).append(store)
    for runs in by_repository.values():
        record = runs[0].record
        origin, is_renamed = record.origin, here.inode == (record.first_place or record.origin).inode
        if is_in_place(origin) and (origin.inode == here.inode or not is_renamed):
            continue
        is_meant = is_renamed or origin.git_dir == here.git_dir or (is_first_named and runs[0] is stores[0])
        if (is_meant or checkout.git.present(f"refs/heads/{run.record.branch}" for run in runs)) and any(
            _is_related(checkout, run.record) for run in runs
        ):
            _move(runs, checkout)
    for store in stores:
        origin = store.record.origin
        has_left = origin.worktree and checkout.is_repository_of(origin) and not (origin.root / ".git").exists()
        if has_left and origin.worktree == checkout.worktree:
            move_what_was_applied(Checkout(origin.root, origin.git_dir), checkout)
            store.note_move(here)


def _is_related(checkout: Checkout, record: RunRecord) -> bool:
    if record.shipment:
        return bool(checkout.git.present(record.shipment.landmarks))
    if not (head := record.origin.head):
        return checkout.place.inode == record.origin.inode or bool(checkout.commit(record.branch))
    with suppress(GitError):
        recent = Clone(record.origin.git_dir).git.text("rev-list", f"--max-count={_LANDMARKS}", head)
        return bool(checkout.git.present([record.origin.tree, *recent.split()]))
    return False


def _move(runs: list[RunStore], checkout: Checkout) -> None:
    left, (_, git_dir, inode) = runs[0].record.origin.git_dir, checkout.place
    checkout.clone.take_over(Clone(left))
    Dismissals(checkout).take_over(left)
    # A linked worktree has moved along only if it lies inside the main one.
    roots = {
        root: git_dir.parent / root.relative_to(left.parent) if root.is_relative_to(left.parent) else root
        for root in {run.record.origin.root for run in runs}
    }
    for old, new in roots.items():
        move_what_was_applied(Checkout(old, left), Checkout(new, git_dir))
    for run in runs:
        run.note_move(Place(roots[run.record.origin.root], git_dir, inode))
