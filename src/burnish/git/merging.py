"""Merging a run's chain with a tree of the user's, in memory."""

import hashlib
import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from burnish.content.ids import TreeId
from burnish.core.record import Link, RunRecord
from burnish.git.changes import changed_paths
from burnish.git.checkout import Checkout
from burnish.git.clone import Clone
from burnish.git.tree import FOLDER, SUBMODULE, Tree
from burnish.store.home import replace_file


def note_applied(checkout: Checkout, result: TreeId) -> None:
    replace_file(_file(checkout, result), f"{checkout.commit('HEAD') or ''} {_branch(checkout)}")


def was_applied(checkout: Checkout, result: TreeId) -> bool:
    """On this branch, whose commits may have been rewritten since, or on one that it grew from."""
    if not (file := _file(checkout, result)).exists():
        return False
    head, _, branch = file.read_text().partition(" ")
    return (bool(branch) and branch == _branch(checkout)) or checkout.has_in_history(head)


def _branch(checkout: Checkout) -> str:
    return ascii(name) if (name := checkout.branch()) else ""


def _file(checkout: Checkout, result: TreeId) -> Path:
    return checkout.clone.folder / "applied" / f"{result}-{_name_of(checkout)}"


def _name_of(checkout: Checkout) -> str:
    return hashlib.sha256(bytes(checkout.root)).hexdigest()[:16]


def move_what_was_applied(old: Checkout, new: Checkout) -> None:
    for file in list(old.clone.folder.glob(f"applied/*-{_name_of(old)}")):
        replace_file(_file(new, TreeId(file.name.partition("-")[0])), file.read_bytes())


_NOT_TEXT = 255


def merge(clone: Clone, record: RunRecord, base: TreeId, ours: TreeId, theirs: TreeId) -> tuple[TreeId, list[str]]:
    """The merged tree, and where it has conflicts."""
    parent = clone.commit(base, None, "base", record.started)
    sides = (clone.commit(tree, parent, "side", record.started) for tree in (ours, theirs))
    answer = clone.git("merge-tree", "--write-tree", "-z", "--name-only", *sides, allow=(1,))
    merged, *rest = os.fsdecode(answer).split("\0")
    return TreeId(merged), rest[: rest.index("")] or (["a renamed folder"] if len(rest) > 1 else [])


class Chain:
    """A run's links, and what the user has made of the earlier ones in the working tree, which is `now`."""

    def __init__(self, checkout: Checkout, record: RunRecord, result: TreeId, now: TreeId) -> None:
        self._clone, self._record, self._result, self.now = checkout.clone, record, result, now
        self.taken: list[Link] = []
        """Up to the last that was applied and not discarded. Whatever became of these is the user's later word."""
        for index, link in enumerate(record.chain):
            if was_applied(checkout, link.tree) and not self._was_discarded(link):
                self.taken = record.chain[: index + 1]

    @property
    def _last_taken(self) -> TreeId:
        return self.taken[-1].tree if self.taken else self._record.origin.tree

    def merged_into(self, ours: TreeId) -> tuple[TreeId, list[str]]:
        """Link by link: from the first tree alone, what one link added and a later one removed looks like ours."""
        clone, result = self._clone, self._result
        base, tree, last = Tree(clone, self._last_taken), self._caught_up(ours), Tree(clone, result)
        put_off: set[str] = set()
        for link in self._record.chain[len(self.taken) :]:
            changed = set(changed_paths(clone, base.id, link.tree))
            merged, conflicts = self._but_for_conflicts(base, tree, link.tree)
            if merged is None:
                put_off |= changed
            else:
                tree, base = merged, _but_for(conflicts, Tree(clone, link.tree), base)
                put_off = (put_off - changed) | set(conflicts)
        whole, conflicts = merge(clone, self._record, base.id, tree.id, result)
        taken_back = [path for path in sorted(put_off) if base.entry(path) == last.entry(path) != tree.entry(path)]
        return whole, conflicts or taken_back

    def declined(self) -> list[str]:
        """The files from which the user has taken back something that the result still has."""
        taken = [link.tree for link in self.taken]
        every = [*(link.tree for link in self._record.chain), self._result]
        missing = changed_paths(self._clone, self.now, self._replayed(taken, self.now).id) if taken else []
        wanted = changed_paths(self._clone, self.now, self._replayed(every, self.now).id) if missing else []
        return sorted(set(missing).intersection(wanted))

    def _caught_up(self, ours: TreeId) -> Tree:
        """HEAD may lack what was applied and not yet committed."""
        tree = Tree(self._clone, ours)
        if ours == self.now:
            return tree
        return _but_for(self.declined(), self._replayed([link.tree for link in self.taken], ours), tree)

    def _replayed(self, links: list[TreeId], ours: TreeId) -> Tree:
        base, tree = Tree(self._clone, self._record.origin.tree), Tree(self._clone, ours)
        for link in links:
            tree, base = self._but_for_conflicts(base, tree, link)[0] or tree, Tree(self._clone, link)
        return tree

    def _but_for_conflicts(self, base: Tree, ours: Tree, theirs: TreeId) -> tuple[Tree | None, list[str]]:
        """None for a clash of names, which involves several paths, so that none can be set aside alone."""
        merged, conflicts = merge(self._clone, self._record, base.id, ours.id, theirs)
        changed = changed_paths(self._clone, base.id, theirs)
        if all(path in changed and (is_file(base, path) or is_file(ours, path)) for path in conflicts):
            return _but_for(conflicts, Tree(self._clone, merged), ours), conflicts
        return None, conflicts

    def _was_discarded(self, link: Link) -> bool:
        """Some of it is missing, and there is none of it to take out: no hunk, and no new file in any state."""
        before, now = Tree(self._clone, self._last_taken), Tree(self._clone, self.now)
        is_missing, _ = self._try(before.id, link.tree)
        is_there, conflicts = self._try(link.tree, before.id)
        return is_missing and not (is_there or any(is_file(now, path) and not before.entry(path) for path in conflicts))

    def _try(self, base: TreeId, theirs: TreeId) -> tuple[bool, list[str]]:
        """Whether any of that change, if only one hunk, would alter the working tree, and where it conflicts."""
        merged, conflicts = merge(self._clone, self._record, base, self.now, theirs)
        trees = [Tree(self._clone, one) for one in (self.now, base, theirs)]
        in_all = (path for path in conflicts if all(is_file(tree, path) for tree in trees))
        is_changed = set(changed_paths(self._clone, self.now, merged)).difference(conflicts)
        return bool(is_changed) or any(self._has_a_hunk_that_fits(path, trees) for path in in_all), conflicts

    def _has_a_hunk_that_fits(self, path: str, trees: list[Tree]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for file, tree in zip(files, trees, strict=True):
                file.write_bytes(tree.read(entry) if (entry := tree.entry(path)) else b"")
            before = files[0].read_bytes()
            self._clone.git("merge-file", "--ours", *files, allow=(_NOT_TEXT,))
            return files[0].read_bytes() != before


def _but_for(paths: Collection[str], tree: Tree, other: Tree) -> Tree:
    """The tree, with these files as the other has them."""
    entries = {path: other.entry(path) if is_file(other, path) else None for path in paths}
    return Tree(tree.clone, tree.with_entries(entries)) if entries else tree


def is_file(tree: Tree, path: str) -> bool:
    """A link counts. A submodule's folder is for "git submodule update" to change."""
    return (entry := tree.entry(path)) is not None and entry.mode not in (FOLDER, SUBMODULE)
