"""Comparing two checkpoints, and the history that leads to them."""

import os
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from burnish.content.diffs import ChangedFile, FilePatch, Skipped, notebook_source, only_adds
from burnish.content.edits import source_text
from burnish.content.file_kinds import GENERATED, is_test, is_text, path_filter
from burnish.content.ids import TreeId
from burnish.content.sizes import DIFF_BYTES, megabytes
from burnish.content.text import count, headline, storable
from burnish.errors import BurnishError, ToolError
from burnish.git.clone import SUBMODULE, Clone, Tree, TreeEntry
from burnish.git.command import OWN_EMAIL, Git, GitError, literal
from burnish.git.snapshot import copy_commits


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
    fields = clone.fact("diff-tree", "-r", "-z", "--raw", "--numstat", old, new).split("\0")[:-1]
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


_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}
_LANGUAGES = Path(__file__).with_name("languages.attributes")


def changed_paths(clone: Clone, old: str, new: str) -> list[str]:
    return clone.fact("diff-tree", "-r", "-z", "--name-only", old, new).split("\0")[:-1] if old != new else []


def diff_text(clone: Clone, old: TreeId, new: TreeId, path: str = "") -> str:
    old, new, _ = readable(clone, old, new)
    return _for_reading(_diff(clone, old, new, *literal(path)))


def _diff(clone: Clone, *arguments: str) -> str:
    return clone.fact("-c", f"core.attributesFile={_LANGUAGES}", "diff-tree", "-r", "-M", "--patch", *arguments)


def _for_reading(patch: str) -> str:
    return os.fsencode(patch).decode(errors="replace")


def file_patches(clone: Clone, old: TreeId, new: TreeId, generated: Sequence[str]) -> list[FilePatch]:
    """Every changed file with its patch, which is empty for one that is skipped."""
    is_generated = path_filter((*GENERATED, *generated))
    old, new, hidden = readable(clone, old, new, leave=is_generated)
    rows, _, whole = _diff(clone, "-z", "--raw", old, new).partition("\0\0")
    sections = iter(re.split(r"(?m)^(?=diff --git )", _for_reading(whole))[1:])
    fields = filter(None, rows.split("\0"))
    patches = []
    for row in fields:
        *modes, _, _, status = row.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if status[0] == "R" else old_path
        # Git shows a file that became a link, or the reverse, as a deletion and an addition.
        patch = next(sections) + (next(sections) if status == "T" else "")
        binary = re.search(r"(?m)^Binary files .* differ$", patch) is not None
        if binary and is_text(path, clone.first_bytes(f"{old if status == 'D' else new}:{path}")):
            forced = _for_reading(_diff(clone, "--text", old, new, *literal(path), *literal(old_path)[1:]))
            patch, binary = forced.replace("\0", ""), False
        reasons: dict[Skipped, bool] = {
            "binary": binary,
            "generated": is_generated(path),
            "submodule": SUBMODULE in modes and status != "T",
        }
        body = patch.partition("\n@@ ")[2]
        hidden.pop(old_path if old_path != path else "", None)
        file = ChangedFile(
            path=storable(path),
            old_path=storable(old_path),
            status=_STATUS.get(status[0], "changed"),
            added=body.count("\n+"),
            removed=body.count("\n-"),
            skipped=next((reason for reason, holds in reasons.items() if holds), None),
            is_notebook=hidden.pop(path, None) == "notebook outputs and metadata",
            only_added_to=status == "M" and is_test(path) and only_adds(f"@@ {body}"),
        )
        patches.append(FilePatch(file=file, patch="" if file.skipped else patch))
    # What is left reads the same before and after, though it is not the same.
    return patches + [FilePatch(file=ChangedFile.unread(storable(path), why), patch="") for path, why in hidden.items()]


def require_reviewable(patches: Sequence[FilePatch]) -> None:
    size = sum(len(item.patch) for item in patches)
    if size > DIFF_BYTES:
        largest = max(patches, key=lambda item: len(item.patch)).file.path
        raise BurnishError(
            f"the change is {megabytes(size)} in {count(len(patches), 'file')}, over the limit of "
            f"{megabytes(DIFF_BYTES)} (the largest is {largest}); split it, or name such files under `generated`"
        )


_FORMAT = "--format=%H%n%as%n%an%n%ae%n%B"
_TRAILER = "Burnish-Run: "
_SEARCHED_FOR_THE_BASE = 5000


class LogEntry(NamedTuple):
    id: str
    date: str
    author: str
    email: str
    message: str

    @property
    def is_burnishs(self) -> bool:
        """A rebase or a squash gives it another author, and keeps the trailer."""
        return self.email == OWN_EMAIL or re.search(rf"(?m)^[ \t]*{_TRAILER}", self.message) is not None

    @property
    def heading(self) -> str:
        return f"{self.id[:10]} {self.date} {self.author}"


def with_trailer(message: str, run: str) -> str:
    return f"{message.strip()}\n\n{_TRAILER}{run}\n"


def log(clone: Clone, head: str, *, since: str | None = None, path: str = "", most: int) -> list[LogEntry]:
    """Newest first, less Burnish's own commits, which would tell a reviewer of earlier fixes."""
    span = [head, *([f"^{since}"] if since else [])]
    entries = log_entries(clone.git, "--no-merges", f"--max-count={most}", *span, *literal(path))
    return [entry for entry in entries if not entry.is_burnishs]


def commit_with(clone: Clone, tree: TreeId, head: str) -> str | None:
    """The latest commit up to `head` that has this tree."""
    rows = clone.git.text("log", f"--max-count={_SEARCHED_FOR_THE_BASE}", "--format=%T %H", head, "--").split("\n")
    return next((row.partition(" ")[2] for row in rows if row.startswith(tree)), None)


def blame(clone: Clone, base: str, tree: TreeId, path: str) -> Iterator[str]:
    """The change counts as one commit on its base, so that its author's lines and a fixer's look alike."""
    change = clone.commit(tree, base, "The change", datetime.fromtimestamp(10**9, UTC))
    porcelain = clone.git("blame", "--porcelain", change, "--", path).decode(errors="replace")
    commits = re.findall(r"(?m)^([0-9a-f]{40,64}) \d+ \d+", porcelain)
    entries = log_entries(clone.git, "--no-walk", "--stdin", stdin="\n".join({*commits, change}).encode())
    labels = {one.id: f"{one.id[:10]} {one.date} {headline(one.message, 50)}" for one in entries if not one.is_burnishs}
    labels[change] = "this change"
    for commit, line in zip(commits, re.findall(r"(?m)^\t(.*)", porcelain), strict=True):
        yield f"[{labels.get(commit, 'before this change')}]\t{line}"


def log_entries(git: Git, *arguments: str, stdin: bytes = b"") -> list[LogEntry]:
    records = git("log", "-z", "--no-show-signature", _FORMAT, *arguments, stdin=stdin).decode(errors="replace")
    return [LogEntry(*record.split("\n", 4)) for record in records.split("\0")[:-1]]
