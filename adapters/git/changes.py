"""Comparing two checkpoints."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from adapters.git.clone import Clone
from adapters.git.command import literal
from adapters.git.readable import readable
from adapters.git.tree import SUBMODULE
from domain.content.additions import only_adds
from domain.content.diffs import ChangedFile, FilePatch, Skipped
from domain.content.file_kinds import GENERATED, is_test, is_text, path_filter
from domain.content.sizes import DIFF_BYTES, megabytes
from domain.content.text import count, storable
from domain.errors import BurnishError
from domain.run import TreeId

_STATUS: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}
_LANGUAGES = Path(__file__).with_name("languages.attributes")
_DIFF = ("diff-tree", "-r", "--find-renames")


def changed_paths(clone: Clone, old: str, new: str) -> list[str]:
    return clone.git.fields("diff-tree", "-r", "-z", "--name-only", old, new)


def diff_text(clone: Clone, old: TreeId, new: TreeId, path: str = "") -> str:
    old, new, _ = readable(clone, old, new)
    return _patch(clone, old, new, *literal(path))


def _patch(clone: Clone, *arguments: str) -> str:
    return clone.git("-c", f"core.attributesFile={_LANGUAGES}", *_DIFF, "--patch", *arguments).decode(errors="replace")


def file_patches(clone: Clone, old: TreeId, new: TreeId, generated: Sequence[str]) -> list[FilePatch]:
    """Every changed file with its patch, which is empty for one that is skipped."""
    is_generated = path_filter((*GENERATED, *generated))
    old, new, hidden = readable(clone, old, new, leave=is_generated)
    sections = iter(re.split(r"(?m)^(?=diff --git )", _patch(clone, old, new))[1:])
    fields = iter(clone.git.fields(*_DIFF, "-z", "--raw", old, new))
    patches = []
    for row in fields:
        *modes, _, _, status = row.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if status[0] == "R" else old_path
        # Git shows a file that became a link, or the reverse, as a deletion and an addition.
        patch = next(sections) + (next(sections) if status == "T" else "")
        binary = re.search(r"(?m)^Binary files .* differ$", patch) is not None
        if binary and is_text(path, clone.first_bytes(f"{old if status == 'D' else new}:{path}")):
            forced = _patch(clone, "--text", old, new, *literal(path), *literal(old_path)[1:])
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
