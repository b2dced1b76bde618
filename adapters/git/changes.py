"""Comparing two checkpoints."""

import re
from collections.abc import Sequence
from typing import Literal

from adapters.git.clone import Clone
from adapters.git.command import literal
from domain.content.diffs import ChangedFile, FilePatch
from domain.content.file_kinds import GENERATED, is_text, path_filter
from domain.content.sizes import DIFF_BYTES, megabytes
from domain.content.text import count, storable
from domain.errors import BurnishError
from domain.run import TreeId

_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}
_DIFF = ("diff-tree", "-r", "--find-renames")


def changed_paths(clone: Clone, old: str, new: str) -> list[str]:
    return clone.git.fields("diff-tree", "-r", "-z", "--name-only", old, new)


def diff_text(clone: Clone, old: TreeId, new: TreeId, path: str = "") -> str:
    return clone.git(*_DIFF, "--patch", old, new, *literal(path)).decode(errors="replace")


def file_patches(clone: Clone, old: TreeId, new: TreeId, generated: Sequence[str]) -> list[FilePatch]:
    """Every changed file with its patch, which is empty for one that is skipped."""
    is_generated = path_filter((*GENERATED, *generated))
    sections = iter(re.split(r"(?m)^(?=diff --git )", diff_text(clone, old, new))[1:])
    fields = iter(clone.git.fields(*_DIFF, "-z", "--name-status", old, new))
    patches = []
    for status in fields:
        old_path = next(fields)
        path = next(fields) if status[0] == "R" else old_path
        # Git shows a file that became a link, or the reverse, as a deletion and an addition.
        patch = next(sections) + (next(sections) if status == "T" else "")
        binary = re.search(r"(?m)^Binary files .* differ$", patch) is not None
        if binary and is_text(path, _first_bytes(clone, f"{old if status == 'D' else new}:{path}")):
            forced = clone.git(*_DIFF, "--patch", "--text", old, new, *literal(path), *literal(old_path)[1:])
            patch, binary = forced.decode(errors="replace").replace("\0", ""), False
        body = patch.partition("\n@@ ")[2]
        file = ChangedFile(
            path=storable(path),
            old_path=storable(old_path),
            status=_STATUS.get(status[0], "changed"),
            added=body.count("\n+"),
            removed=body.count("\n-"),
            skipped="binary" if binary else "generated" if is_generated(path) else None,
        )
        patches.append(FilePatch(file=file, patch="" if file.skipped else patch))
    return patches


def _first_bytes(clone: Clone, blob: str) -> bytes:
    with clone.git.process("cat-file", "blob", blob) as process:
        return process.stdout.read(8000) if process.stdout else b""


def require_reviewable(patches: Sequence[FilePatch]) -> None:
    size = sum(len(item.patch) for item in patches)
    if size > DIFF_BYTES:
        largest = max(patches, key=lambda item: len(item.patch)).file.path
        raise BurnishError(
            f"the change is {megabytes(size)} in {count(len(patches), 'file')}, over the limit of "
            f"{megabytes(DIFF_BYTES)} (the largest is {largest}); split it, or name such files under `generated`"
        )
