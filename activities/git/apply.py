"""Bringing a run's own changes into a working tree that may have moved on."""

import os

from activities.git.changes import changed_paths
from activities.git.checkout import Checkout
from activities.git.snapshot import scratch_index, snapshot_into
from activities.git.tree import Tree
from domain.errors import BurnishError
from domain.run import RunRecord, TreeId
from domain.text import listing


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
        # Git overwrites an ignored file without asking, and a snapshot leaves out some untracked ones.
        tree = Tree(clone, now)
        conflicts += [path for path in paths if not tree.entry(path) and os.path.lexists(checkout.root / path)]
        if conflicts or len(rest) > 1:
            raise Conflict(
                f"the run's changes conflict with yours in {listing(conflicts) or 'a renamed folder'}, so nothing was "
                f'changed; commit or stash your work, run "git merge {record.branch}" and resolve the conflict there'
            )
        git("update-index", "-q", "--refresh", allow=(1,))
        git("read-tree", "-m", "-u", now, merged)
    return paths
