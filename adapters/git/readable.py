"""Two checkpoints in the form in which a person would compare them: submodules opened, and files as text."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from adapters.git.clone import Clone
from adapters.git.command import GitError
from adapters.git.submodules import copy_commits
from adapters.git.tree import SUBMODULE, Tree, TreeEntry
from domain.content.diffs import Skipped
from domain.content.notebooks import notebook_source
from domain.content.replacing import source_text
from domain.errors import ToolError
from domain.run import TreeId


class Readable(NamedTuple):
    old: TreeId
    new: TreeId
    hidden: dict[str, Skipped]
    """For each path that was given another form, what that form does not show."""


class _Difference(NamedTuple):
    path: str
    old: TreeEntry
    new: TreeEntry
    is_binary: bool

    @property
    def is_moved_submodule(self) -> bool:
        return self.old.mode == self.new.mode == SUBMODULE


def readable(clone: Clone, old: TreeId, new: TreeId, leave: Callable[[str], bool] = lambda _: False) -> Readable:
    """The trees are for diffs alone, and are never delivered."""
    trees = Tree(clone, old), Tree(clone, new)
    forms: tuple[dict[str, TreeEntry], dict[str, TreeEntry]] = {}, {}
    hidden: dict[str, Skipped] = {}
    for change in _differences(clone, old, new):
        path, sides = change.path, (change.old, change.new)
        if leave(path) or (change.is_moved_submodule and leave(f"{path}/")):
            continue
        if change.is_moved_submodule:
            before, after = map(trees[0].inside, sides)
            if before and after and before != after:
                inner = readable(clone, TreeId(before.id), TreeId(after.id), _below(path, leave))
                forms[0][path], forms[1][path] = before._replace(id=inner.old), after._replace(id=inner.new)
                hidden |= {f"{path}/{name}": why for name, why in inner.hidden.items()}
        elif change.is_binary or path.endswith(".ipynb"):
            for form, entry in zip(forms, sides, strict=True):
                if entry.is_file and (converted := _as_text(trees[0], path, entry)):
                    form[path], hidden[path] = converted
    old, new = (tree.with_entries(form) if form else tree.id for tree, form in zip(trees, forms, strict=True))
    return Readable(old, new, hidden)


def _below(folder: str, test: Callable[[str], bool]) -> Callable[[str], bool]:
    return lambda path: test(f"{folder}/{path}")


def _as_text(tree: Tree, path: str, entry: TreeEntry) -> tuple[TreeEntry, Skipped] | None:
    with suppress(ToolError):  # One that is too large to read stays as it is.
        if path.endswith(".ipynb") and (source := notebook_source(source_text(tree.read(entry)))) is not None:
            return tree.store(source.encode(), entry.mode), "notebook outputs and metadata"
        if tree.clone.first_bytes(entry.id).startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            return tree.store(source_text(tree.read(entry)).encode(), entry.mode), "encoding"
    return None


def _differences(clone: Clone, old: str, new: str) -> Iterator[_Difference]:
    """Git gives two fields for each file, and then one with its counts of lines."""
    fields = clone.git.fields("diff-tree", "-r", "-z", "--raw", "--numstat", old, new)
    end = len(fields) // 3 * 2
    for row, path, counts in zip(fields[:end:2], fields[1:end:2], fields[end:], strict=True):
        old_mode, new_mode, old_id, new_id, _ = row.removeprefix(":").split()
        yield _Difference(path, TreeEntry(old_mode, old_id), TreeEntry(new_mode, new_id), counts.startswith("-"))


def bring_submodule_commits(clone: Clone, root: Path, old: str, new: str) -> None:
    """Copy both commits of each submodule that moved, where the checkout has them, so that `readable` can open it."""
    for change in _differences(clone, old, new):
        folder, commits = root / change.path, (change.old.id, change.new.id)
        if change.is_moved_submodule and (folder / ".git").exists():
            with suppress(GitError):
                copy_commits(clone, folder, *commits)
                bring_submodule_commits(clone, folder, *commits)
