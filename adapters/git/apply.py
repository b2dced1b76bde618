"""Bringing a run's own changes into a working tree that may have moved on."""

import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from adapters.git.applied import note_applied, was_applied
from adapters.git.branch import branch_warning
from adapters.git.changes import changed_paths
from adapters.git.checkout import Checkout
from adapters.git.clone import Clone
from adapters.git.command import Git, GitError, nul_separated
from adapters.git.snapshot import scratch_index, snapshot_into
from adapters.git.swap import Swap, is_folder
from adapters.git.tree import FOLDER, SUBMODULE, Tree
from adapters.git.untracked import add_files, edited, stop_overlooking
from domain.content.text import listing
from domain.errors import BurnishError
from domain.run import RunRecord, TreeId
from domain.run.record import branch_of


class Conflict(BurnishError):
    exit_code = 1


def apply_changes(checkout: Checkout, record: RunRecord, result: TreeId) -> list[str]:
    """Merge what leads from the first tree of the run's chain to `result`. Returns the paths that changed.

    The merge is made in memory, and files are touched only if all of it fits.
    """
    clone, swap = checkout.clone, Swap(checkout)
    with scratch_index(checkout) as git, FileLock(clone.folder / "apply.lock"):
        _clear_up(swap, checkout)
        trees = [*(link.tree for link in record.chain), result]
        touched = {path for tree in trees for path in changed_paths(clone, record.origin.tree, tree)}
        add_files(git, stop_overlooking(git, touched.__contains__))
        now = snapshot_into(git, checkout, record.settings.copied).tree
        merged, conflicts = merge_chain(checkout, record, now, result)
        paths = changed_paths(clone, now, merged)
        written = [path for path in paths if _is_file(Tree(clone, merged), path)]
        removed = [
            path for path in paths if _is_file(Tree(clone, now), path) and not _is_file(Tree(clone, merged), path)
        ]
        if conflicts := conflicts or list(_unseen_files_in_the_way(checkout.root, Tree(clone, now), written)):
            raise Conflict(
                f"the run's changes conflict with yours in {listing(conflicts)}, so nothing was changed; "
                f"commit or stash your work, {_by_hand(checkout, record)}"
            )
        if paths:
            try:
                _write(git, swap, merged, removed, written)
            except (OSError, GitError) as error:
                raise BurnishError(
                    f"cannot write to {checkout.root} ({error}), so nothing was changed; "
                    "check its free space and permissions, and apply again"
                ) from error
            finally:
                _clear_up(swap, checkout)
        note_applied(checkout, result)
    return paths


def merge(clone: Clone, record: RunRecord, base: TreeId, ours: TreeId, theirs: TreeId) -> tuple[TreeId, list[str]]:
    """The merged tree, and where it has conflicts."""
    parent = clone.commit(base, None, "base", record.started)
    sides = (clone.commit(tree, parent, "side", record.started) for tree in (ours, theirs))
    answer = clone.git("merge-tree", "--write-tree", "-z", "--name-only", *sides, allow=(1,))
    merged, *rest = os.fsdecode(answer).split("\0")
    return TreeId(merged), rest[: rest.index("")] or (["a renamed folder"] if len(rest) > 1 else [])


def merge_chain(checkout: Checkout, record: RunRecord, ours: TreeId, result: TreeId) -> tuple[TreeId, list[str]]:
    """Link by link, since from the first tree alone, what one link added and a later one removed looks like ours."""
    clone, links = checkout.clone, [link.tree for link in record.chain]
    applied = [was_applied(checkout, link) for link in links]
    base, tree, last = Tree(clone, record.origin.tree), Tree(clone, ours), Tree(clone, result)
    put_off: set[str] = set()
    for index, link in enumerate(links):
        merged, conflicts = merge(clone, record, base.id, tree.id, link)
        changed = set(changed_paths(clone, base.id, link))
        if not all(path in changed and (_is_file(base, path) or _is_file(tree, path)) for path in conflicts):
            put_off |= changed  # A clash of names involves several paths, so none can be set aside alone.
            continue
        tree = _but_for(conflicts, Tree(clone, merged), tree)
        if any(applied[index + 1 :]) or (applied[index] and tree.id == ours):
            base, put_off = (
                Tree(clone, link),
                set(),
            )  # It was not discarded, so what conflicts is the user's later word.
        else:
            base, put_off = _but_for(conflicts, Tree(clone, link), base), (put_off - changed) | set(conflicts)
    merged, conflicts = merge(clone, record, base.id, tree.id, result)
    taken_back = [path for path in sorted(put_off) if base.entry(path) == last.entry(path) != tree.entry(path)]
    return merged, conflicts or taken_back


def _but_for(paths: list[str], tree: Tree, other: Tree) -> Tree:
    """The tree, with these files as the other has them."""
    entries = {path: other.entry(path) if _is_file(other, path) else None for path in paths}
    return Tree(tree.clone, tree.with_entries(entries)) if entries else tree


def _by_hand(checkout: Checkout, record: RunRecord) -> str:
    """Git does not know that a link was applied, so a merge of the whole branch would bring it a second time."""
    if applied := [link.run for link in record.chain if was_applied(checkout, link.tree)]:
        return f'run "git cherry-pick {branch_of(applied[-1])}..{record.branch}" and resolve the conflict there'
    also = " (that branch also holds work that you had not committed)" if branch_warning(record) else ""
    return f'run "git merge {record.branch}" and resolve the conflict there{also}'


def _write(git: Git, swap: Swap, merged: TreeId, removed: list[str], written: list[str]) -> None:
    swap.begin()
    # Git writes the files, so that they get the user's line endings and filters.
    staging = git.using(GIT_INDEX_FILE=f"{git.env['GIT_INDEX_FILE']}.merged")
    staging("read-tree", "--no-sparse-checkout", merged)
    staging("checkout-index", f"--prefix={swap.new}/", "-z", "--stdin", stdin=nul_separated(written))
    if moving := sorted({*removed, *written}.intersection(edited(git))):
        raise Conflict(f"{listing(moving)} changed just now, so nothing was applied; apply again")
    swap.carry_out(removed, written)


def _clear_up(swap: Swap, checkout: Checkout) -> None:
    try:
        swap.clear_up()
    except OSError as error:
        raise BurnishError(
            f"an unfinished apply in {checkout.root} cannot be undone ({error}); mend that, and apply again"
        ) from error


def _is_file(tree: Tree, path: str) -> bool:
    """A link counts. A submodule's folder is for "git submodule update" to change."""
    return (entry := tree.entry(path)) is not None and entry.mode not in (FOLDER, SUBMODULE)


def _unseen_files_in_the_way(root: Path, now: Tree, written: list[str]) -> Iterator[str]:
    """Ignored files are in no tree, and a snapshot leaves out some untracked ones."""
    at_risk: list[Path] = []
    for path in map(Path, written):
        steps = [root / step for step in (*reversed(path.parents), path)]
        obstacle = next((step for step in steps if not is_folder(step)), None)
        at_risk += [obstacle] if obstacle else (root / path).rglob("*")
    for file in dict.fromkeys(at_risk):
        if os.path.lexists(file) and not is_folder(file) and not _is_file(now, name := str(file.relative_to(root))):
            yield name
