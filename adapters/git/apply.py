"""Bringing a run's own changes into a working tree that may have moved on."""

import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from adapters.git.applied import note_applied
from adapters.git.branch import branch_warning
from adapters.git.changes import changed_paths
from adapters.git.checkout import Checkout
from adapters.git.command import Git, GitError, nul_separated
from adapters.git.merging import Chain, is_file
from adapters.git.snapshot import scratch_index, snapshot_into
from adapters.git.swap import Swap, is_folder
from adapters.git.tree import Tree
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
        chain = chain_in(git, checkout, record, result)
        now = chain.now
        merged, conflicts = chain.merged_into(now)
        paths = changed_paths(clone, now, merged)
        written = [path for path in paths if is_file(Tree(clone, merged), path)]
        removed = [path for path in paths if is_file(Tree(clone, now), path) and not is_file(Tree(clone, merged), path)]
        if conflicts := conflicts or list(_unseen_files_in_the_way(checkout.root, Tree(clone, now), written)):
            raise Conflict(
                f"the run's changes conflict with yours in {listing(conflicts)}, so nothing was changed; "
                f"commit or stash your work, {_by_hand(chain, record)}"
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


def chain_in(git: Git, checkout: Checkout, record: RunRecord, result: TreeId) -> Chain:
    """The files that it touches count as they are on disk, though git was told to overlook them."""
    trees = [*(link.tree for link in record.chain), result]
    touched = {path for tree in trees for path in changed_paths(checkout.clone, record.origin.tree, tree)}
    add_files(git, stop_overlooking(git, touched.__contains__))
    return Chain(checkout, record, result, snapshot_into(git, checkout, record.settings.copied).tree)


def declined_paths(checkout: Checkout, record: RunRecord, result: TreeId) -> list[str]:
    if not record.chain:
        return []
    with scratch_index(checkout) as git:
        return chain_in(git, checkout, record, result).declined()


def _by_hand(chain: Chain, record: RunRecord) -> str:
    """Git does not know that a link was applied, so a merge of the whole branch would bring it a second time."""
    if chain.taken:
        return f'run "git cherry-pick {branch_of(chain.taken[-1].run)}..{record.branch}" and resolve the conflict there'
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


def _unseen_files_in_the_way(root: Path, now: Tree, written: list[str]) -> Iterator[str]:
    """Ignored files are in no tree, and a snapshot leaves out some untracked ones."""
    at_risk: list[Path] = []
    for path in map(Path, written):
        steps = [root / step for step in (*reversed(path.parents), path)]
        obstacle = next((step for step in steps if not is_folder(step)), None)
        at_risk += [obstacle] if obstacle else (root / path).rglob("*")
    for file in dict.fromkeys(at_risk):
        if os.path.lexists(file) and not is_folder(file) and not is_file(now, name := str(file.relative_to(root))):
            yield name
