"""Bringing a run's own changes into a working tree that may have moved on."""

import os
import re
from pathlib import Path

from adapters.git.changes import changed_paths
from adapters.git.checkout import Checkout
from adapters.git.command import GitError, nul_separated
from adapters.git.snapshot import scratch_index, snapshot_into
from adapters.git.tree import SUBMODULE, Tree
from domain.content.text import listing
from domain.errors import BurnishError
from domain.run import RunRecord, TreeId


class Conflict(BurnishError):
    exit_code = 1


def apply_changes(checkout: Checkout, record: RunRecord, result: TreeId) -> list[str]:
    """Merge in memory, and touch files only if all of it fits. Returns the paths that changed."""
    clone = checkout.clone
    with scratch_index(checkout) as git:
        now = snapshot_into(git, checkout, record.settings.copied).tree
        base = clone.commit(record.origin.tree, None, "base", record.started)
        ours, theirs = (clone.commit(tree, base, "side", record.started) for tree in (now, result))
        answer = clone.git("merge-tree", "--write-tree", "-z", "--name-only", ours, theirs, allow=(1,))
        merged, *rest = os.fsdecode(answer).split("\0")
        conflicts = rest[: rest.index("")]
        paths = changed_paths(clone, now, merged)
        conflicts += _unseen_files_in_the_way(checkout.root, Tree(clone, now), Tree(clone, TreeId(merged)), paths)
        if conflicts or len(rest) > 1:
            raise _conflict(record, listing(conflicts) or "a renamed folder")
        # In a sparse checkout git would otherwise count a file as written and leave it out.
        tracked = [path for path in paths if Tree(clone, now).entry(path)]
        git("update-index", "--no-skip-worktree", "-z", "--stdin", stdin=nul_separated(tracked))
        git("update-index", "-q", "--refresh", allow=(1,))
        try:
            git("read-tree", "--no-sparse-checkout", "-m", "-u", now, merged)
        except GitError as error:
            if hidden := re.search("Entry '(.*)' not uptodate", str(error)):  # Git was told to overlook this edit.
                raise _conflict(record, hidden[1]) from error
            raise
    return paths


def _conflict(record: RunRecord, where: str) -> Conflict:
    return Conflict(
        f"the run's changes conflict with yours in {where}, so nothing was changed; "
        f'commit or stash your work, run "git merge {record.branch}" and resolve the conflict there'
    )


def _unseen_files_in_the_way(root: Path, now: Tree, merged: Tree, paths: list[str]) -> list[str]:
    """Git overwrites an ignored file without asking, and a snapshot leaves out some untracked ones."""

    def is_folder(path: Path) -> bool:
        return path.is_dir() and not path.is_symlink()

    at_risk = []
    for path in (root / path for path in paths if (entry := merged.entry(path)) and entry.mode != SUBMODULE):
        at_risk += [path, *path.parents, *(path.rglob("*") if is_folder(path) else [])]
    files = [path for path in dict.fromkeys(at_risk) if os.path.lexists(path) and not is_folder(path)]
    return [name for name in (str(path.relative_to(root)) for path in files) if not now.entry(name)]
