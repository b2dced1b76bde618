"""Using what a run produced."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from burnish.content.text import listing
from burnish.core.progress import in_turn
from burnish.core.view import RunView
from burnish.errors import BurnishError
from burnish.git.apply import Conflict, apply_changes, declined_paths
from burnish.git.changes import readable
from burnish.git.checkout import Checkout
from burnish.git.clone import Clone
from burnish.git.commit import commit_changes, missing_ground, still_uncommitted
from burnish.git.packs import fetch_checkpoints
from burnish.runs.describing import message_for
from burnish.runs.lookup import checkout_for
from burnish.runs.status import view_of, views_of
from burnish.store.home import remove_folder, workspaces_folder
from burnish.store.runs import RunStore, latest_tree
from burnish.workflows.registry import REVIEW
from burnish.workflows.review_loop.record import ReviewResult


def finished_view(store: RunStore) -> RunView:
    view = view_of(store)
    if view.status.is_open:
        raise BurnishError(
            f'{store.id} is still {view.status}; follow it with "burnish attach {store.id}", or cancel it'
        )
    return view


def report_text(view: RunView) -> str:
    if view.report is None:
        raise BurnishError(f'the report of {view.run} is gone; "burnish report --format json" has the result')
    return Path(view.report).read_text("utf-8")


def diff_of(store: RunStore, *, stat: bool = False, binary: bool = True) -> bytes:
    """With `binary` it is for `git apply`. Without, it is for reading, and UTF-16 is shown as text."""
    origin, outcome = store.record.origin, store.outcome()
    trees = (origin.tree, outcome.tree if outcome else latest_tree(store))
    fetch_checkpoints(store, trees)
    clone = Clone(origin.git_dir)
    if not binary:
        trees = readable(clone, *trees, leave=lambda path: path.endswith(".ipynb"))[:2]
    form = ["--stat"] if stat else ["--patch", "--binary"] if binary else ["--patch"]
    return clone.git("diff-tree", "-r", "--find-renames", *form, *trees)


class Applied(NamedTuple):
    view: RunView
    root: Path
    paths: list[str]
    was_to_commit: bool = False
    commit: str | None = None
    left_uncommitted: Sequence[str] = ()
    lacking: Sequence[str] = ()
    """What a teammate's run was checked with, and this checkout may not have."""
    declined: Sequence[str] = ()
    is_empty: bool = False


def apply_run(
    store: RunStore, folder: Path, *, commit: bool = False, message: str | None = None, edit: bool = False
) -> Applied:
    if (edit or message is not None) and not commit:
        raise BurnishError("-m and --edit are for the commit's message; pass --commit too")
    if message is not None and not (message.strip() or edit):
        raise BurnishError("the commit's message is empty; say what changed, or leave -m out")
    view, checkout = finished_view(store), checkout_for(store, folder)
    if view.tree == store.record.origin.tree:
        return Applied(view, checkout.root, [], is_empty=True)
    lacking = starters_work_lacking(store, checkout)
    if commit:
        _require_the_reviewed_change(store, view, checkout)
        done = commit_changes(checkout, store.record, view.tree, message_for(store, view, message), edit=edit)
        left = still_uncommitted(checkout, store.record, view.tree) if done.commit and not lacking else []
        applied = Applied(view, checkout.root, done.paths, True, done.commit, left_uncommitted=left)
    else:
        applied = Applied(view, checkout.root, apply_changes(checkout, store.record, view.tree))
    return applied._replace(lacking=lacking, declined=declined_paths(checkout, store.record, view.tree))


def starters_work_lacking(store: RunStore, checkout: Checkout) -> list[str]:
    if not store.is_someone_elses:
        return []
    head, uncommitted = store.record.origin.head, still_uncommitted(checkout, store.record, store.record.origin.tree)
    commit = [f"commit {head[:10]}"] if head and not checkout.has_in_history(head) else []
    return commit + ([f"uncommitted work in {listing(uncommitted)}"] if uncommitted else [])


def _require_the_reviewed_change(store: RunStore, view: RunView, checkout: Checkout) -> None:
    if view.workflow != REVIEW.name or not (review := ReviewResult.of(view)):
        return
    first = review.before_applying
    if missing := missing_ground(checkout, store.record, review.base, view.tree, is_elsewhere=bool(first)):
        remedy = f'run "{in_turn(*first)}" and commit what that leaves' if first else "switch to the branch that has it"
        raise Conflict(
            f"HEAD lacks the change that {store.id} reviewed ({listing(missing)}), so nothing was changed; first "
            f'{remedy}, or take the fixes alone, uncommitted, with "burnish apply {store.id}"'
        )


class Cleaned(NamedTuple):
    closed: list[str]
    still_open: list[str]
    freed_bytes: int


def clean_runs(stores: Sequence[RunStore]) -> Cleaned:
    views_of([store for store in stores if not store.is_closed])  # Looking is what finds a run closed.
    closed = [store for store in stores if store.is_closed]
    freed = sum(map(_free, closed))
    still_open = [store.id for store in stores if store not in closed]
    return Cleaned([store.id for store in closed], still_open, freed)


def _free(store: RunStore) -> int:
    size = sum(path.lstat().st_size for path in workspaces_folder(store.id).rglob("*"))
    remove_folder(workspaces_folder(store.id))
    return size + store.free()
