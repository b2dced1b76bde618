"""Merging a run's chain with a tree of the user's, in memory, and remembering where a result has been applied."""

import hashlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from burnish.content.ids import TreeId
from burnish.git.changes import changed_paths, commit_with
from burnish.git.checkout import Checkout
from burnish.git.clone import FOLDER, SUBMODULE, Clone, Tree, TreeEntry
from burnish.store.home import replace_file

_NOT_TEXT = 255
_ANY_MOMENT = datetime.fromtimestamp(10**9, UTC)


def note_applied(checkout: Checkout, result: TreeId) -> None:
    replace_file(_file(checkout, result), f"{checkout.commit('HEAD') or ''} {checkout.branch() or ''!a}")


def was_applied(checkout: Checkout, result: TreeId) -> bool:
    """On this branch, whose commits may have been rewritten since, on one that it grew from, or by git itself."""
    if (file := _file(checkout, result)).exists():
        head, _, branch = file.read_text().partition(" ")
        if ((name := checkout.branch()) and branch == ascii(name)) or checkout.has_in_history(head):
            return True
    return bool((tip := checkout.commit("HEAD")) and commit_with(checkout.clone, result, tip))


def applied_on(checkout: Checkout, result: TreeId, branches: Iterable[str]) -> list[str]:
    """Those of the branches on which it was applied, in any worktree."""
    noted = {file.read_text().partition(" ")[2] for file in checkout.clone.folder.glob(f"applied/{result}-*")}
    return [name for name in branches if ascii(name) in noted]


def move_what_was_applied(old: Checkout, new: Checkout) -> None:
    for file in list(old.clone.folder.glob(f"applied/{_file(old, TreeId('*')).name}")):
        replace_file(_file(new, TreeId(file.name.partition("-")[0])), file.read_bytes())


def _file(checkout: Checkout, result: TreeId) -> Path:
    return checkout.clone.folder / "applied" / f"{result}-{hashlib.sha256(bytes(checkout.root)).hexdigest()[:16]}"


def merge(clone: Clone, base: TreeId, ours: TreeId, theirs: TreeId) -> tuple[TreeId, list[str]]:
    """The merged tree, and where it has conflicts."""
    merged, sides, is_clean = _merge(clone, base, ours, theirs)
    return merged, list(sides) or ([] if is_clean else ["a renamed folder"])


def merge_favouring(clone: Clone, base: TreeId, loser: TreeId, *, winner: TreeId) -> TreeId:
    """Each conflict is settled for the winner, hunk by hunk where it is in text."""
    merged, sides, _ = _merge(clone, base, loser, winner)
    tree = Tree(clone, merged)

    def settled(stages: dict[str, TreeEntry]) -> TreeEntry | None:
        if len(stages) < 3 or not all(entry.is_file for entry in stages.values()):
            return stages.get("3")
        with tempfile.TemporaryDirectory() as folder:
            for stage, entry in stages.items():
                Path(folder, stage).write_bytes(clone.git("cat-file", "blob", entry.id))
            clone.git("merge-file", "--ours", *(Path(folder, stage) for stage in "312"), allow=(_NOT_TEXT,))
            return tree.store(Path(folder, "3").read_bytes(), stages["3"].mode)

    return tree.with_entries({path: settled(stages) for path, stages in sides.items()}) if sides else merged


def _merge(
    clone: Clone, base: TreeId, ours: TreeId, theirs: TreeId
) -> tuple[TreeId, dict[str, dict[str, TreeEntry]], bool]:
    """Git numbers the sides of a conflict: 1 is the base's, 2 ours and 3 theirs."""
    sides = defaultdict[str, dict[str, TreeEntry]](dict)
    if base in (ours, theirs) or ours == theirs:
        return theirs if base == ours else ours, sides, True
    parent = clone.commit(base, None, "base", _ANY_MOMENT)
    commits = (clone.commit(tree, parent, "side", _ANY_MOMENT) for tree in (ours, theirs))
    merged, *rest = os.fsdecode(clone.git("merge-tree", "--write-tree", "-z", *commits, allow=(1,))).split("\0")
    for facts, path in (row.split("\t", 1) for row in rest[: rest.index("")]):
        mode, blob, stage = facts.split()
        sides[path][stage] = TreeEntry(mode, blob)
    return TreeId(merged), sides, len(rest) == 1


def has_all(clone: Clone, now: TreeId, before: TreeId, after: TreeId) -> bool:
    """Whether that tree has the whole change from `before` to `after`."""
    return merge(clone, before, now, after) == (now, [])


def has_none(clone: Clone, now: TreeId, before: TreeId, after: TreeId) -> bool:
    """Some of the change is missing, and there is none of it to take out: no hunk, and no new file in any state."""
    if merge_favouring(clone, before, after, winner=now) == now:
        return False
    _, conflicts = merge(clone, after, now, before)
    has_a_new_file = any(is_file(Tree(clone, now), path) and not Tree(clone, before).entry(path) for path in conflicts)
    return not has_a_new_file and merge_favouring(clone, after, before, winner=now) == now


class Chain:
    """The trees of a chain, from before its first run to its result, and what the user has made of them in `now`."""

    def __init__(
        self, clone: Clone, trees: Sequence[TreeId], now: TreeId, was_applied: Callable[[TreeId], bool]
    ) -> None:
        self._clone, self.now = clone, now
        self._first, *self._links, self._result = trees
        self.taken: list[TreeId] = []
        """Up to the last that was applied and not discarded. Whatever became of these is the user's later word."""
        for index, link in enumerate(self._links):
            if was_applied(link) and not has_none(clone, now, self.last_taken, link):
                self.taken = self._links[: index + 1]

    @property
    def last_taken(self) -> TreeId:
        return self.taken[-1] if self.taken else self._first

    def merged_into(self, ours: TreeId) -> tuple[TreeId, list[str]]:
        """Link by link: from the first tree alone, what one link added and a later one removed looks like ours."""
        clone, result = self._clone, self._result
        base, tree, last = Tree(clone, self.last_taken), self._caught_up(ours), Tree(clone, result)
        put_off: set[str] = set()
        for link in self._links[len(self.taken) :]:
            changed = set(changed_paths(clone, base.id, link))
            merged, conflicts = self._but_for_conflicts(base, tree, link)
            if merged is None:
                put_off |= changed
            else:
                tree, base = merged, _but_for(conflicts, Tree(clone, link), base)
                put_off = (put_off - changed) | set(conflicts)
        whole, conflicts = merge(clone, base.id, tree.id, result)
        taken_back = [path for path in sorted(put_off) if base.entry(path) == last.entry(path) != tree.entry(path)]
        return whole, conflicts or taken_back

    def declined(self) -> list[str]:
        """The files from which the user has taken back something that the result still has."""
        every = [*self._links, self._result]
        missing = changed_paths(self._clone, self.now, self._replayed(self.taken, self.now).id) if self.taken else []
        wanted = changed_paths(self._clone, self.now, self._replayed(every, self.now).id) if missing else []
        return sorted(set(missing).intersection(wanted))

    def _caught_up(self, ours: TreeId) -> Tree:
        """HEAD may lack what was applied and not yet committed."""
        tree = Tree(self._clone, ours)
        return tree if ours == self.now else _but_for(self.declined(), self._replayed(self.taken, ours), tree)

    def _replayed(self, links: list[TreeId], ours: TreeId) -> Tree:
        base, tree = Tree(self._clone, self._first), Tree(self._clone, ours)
        for link in links:
            tree, base = self._but_for_conflicts(base, tree, link)[0] or tree, Tree(self._clone, link)
        return tree

    def _but_for_conflicts(self, base: Tree, ours: Tree, theirs: TreeId) -> tuple[Tree | None, list[str]]:
        """None for a clash of names, which involves several paths, so that none can be set aside alone."""
        merged, conflicts = merge(self._clone, base.id, ours.id, theirs)
        changed = changed_paths(self._clone, base.id, theirs)
        if all(path in changed and (is_file(base, path) or is_file(ours, path)) for path in conflicts):
            return _but_for(conflicts, Tree(self._clone, merged), ours), conflicts
        return None, conflicts


def _but_for(paths: Collection[str], tree: Tree, other: Tree) -> Tree:
    """The tree, with these files as the other has them."""
    entries = {path: other.entry(path) if is_file(other, path) else None for path in paths}
    return Tree(tree.clone, tree.with_entries(entries)) if entries else tree


def is_file(tree: Tree, path: str) -> bool:
    """A link counts. A submodule's folder is for "git submodule update" to change."""
    return (entry := tree.entry(path)) is not None and entry.mode not in (FOLDER, SUBMODULE)
