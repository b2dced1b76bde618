"""Using what a run produced."""

import sys
from collections.abc import Sequence
from pathlib import Path

from activities.git.apply import apply_changes
from activities.git.checkout import Checkout
from activities.git.clone import Clone
from activities.store import RunStore
from cli.display.console import say, stdout
from cli.display.patches import show_patch
from cli.inspection import view_of, views_of
from cli.lookup import is_in_a_repository
from domain.errors import BurnishError
from domain.run import Status
from domain.text import count, listing, one_line
from domain.view import RunView


def finished_view(store: RunStore) -> RunView:
    view = view_of(store)
    if view.status.is_open:
        raise BurnishError(
            f'{store.id} is still {view.status}; follow it with "burnish attach {store.id}", or cancel it'
        )
    return view


def require_same_repository(store: RunStore, checkout: Checkout) -> None:
    origin = store.record.origin
    if not origin.git_dir.exists():
        raise BurnishError(f'{origin.root} is gone; "burnish diff {store.id} | git apply" brings its changes here')
    if checkout.git_dir != origin.git_dir:
        raise BurnishError(f"{store.id} belongs to another repository; run this in {origin.root}")


def report_text(store: RunStore) -> str:
    if not store.report.exists():
        raise BurnishError(f'{store.report} is gone; "burnish report --format json" has the result')
    return store.report.read_text()


def print_diff(store: RunStore, *, stat: bool) -> None:
    origin, outcome = store.record.origin, store.outcome()
    trees = (origin.tree, outcome.tree if outcome else store.latest_tree())
    form = ["--stat"] if stat else ["--patch"] if sys.stdout.isatty() else ["--patch", "--binary"]
    patch = Clone(origin.git_dir).git("diff-tree", "-r", "--find-renames", *form, *trees)
    if not patch:
        say(f"{store.id} has changed nothing.")
    show_patch(patch)


def apply_run(store: RunStore, folder: Path) -> None:
    view, origin = finished_view(store), store.record.origin
    checkout = Checkout.containing(folder if is_in_a_repository(folder) else origin.root)
    require_same_repository(store, checkout)
    paths = apply_changes(checkout, store.record, view.tree)
    if not paths:
        stdout.print(f"Nothing to apply: the working tree has all of the changes of {store.id}.")
        return
    stdout.print(one_line(f"Applied {count(len(paths), 'file')} to {checkout.root}, uncommitted: {listing(paths)}"))
    if before := view.details.get("before_applying"):
        say(f"These are only this run's changes. They go on top of: {' && '.join(before)}")
    if view.status is not Status.PASSED:
        say(f"This work did not pass: the run is {view.status}.")


def clean_runs(stores: Sequence[RunStore]) -> None:
    views_of([store for store in stores if not store.is_closed])  # Looking is what finds a run closed.
    closed = [store for store in stores if store.is_closed]
    before = sum(map(_size, closed))
    for store in closed:
        store.free()
    freed = (before - sum(map(_size, closed))) / 1024 / 1024
    left = (
        f" Left alone, still open: {listing([store.id for store in stores if store not in closed])}."
        if closed != stores
        else ""
    )
    stdout.print(f"Freed {freed:.1f} MB from {count(len(closed), 'closed run')}. Reports and branches are kept.{left}")


def _size(store: RunStore) -> int:
    return sum(path.lstat().st_size for path in store.folder.rglob("*"))
