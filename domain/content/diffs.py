"""A change as reviewers get it: every file either in a part or named as skipped."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, Self

from pydantic import BaseModel

from domain.content.file_kinds import is_test, is_test_configuration
from domain.content.ids import Ref, TreeId
from domain.content.paths import named_in
from domain.content.text import listing

Skipped = Literal["binary", "generated", "submodule", "notebook outputs and metadata", "encoding"]


class ChangedFile(BaseModel):
    path: str
    status: Literal["added", "changed", "deleted", "renamed"]
    old_path: str
    added: int
    removed: int
    skipped: Skipped | None = None
    is_notebook: bool = False
    """Its patch shows the cells' source alone."""
    only_added_to: bool = False

    @classmethod
    def unread(cls, path: str, why: Skipped) -> Self:
        return cls(path=path, old_path=path, status="changed", added=0, removed=0, skipped=why)

    @property
    def left_unread(self) -> Skipped | None:
        """Why all of it, or some of it, is not in the diff."""
        return self.skipped or ("notebook outputs and metadata" if self.is_notebook else None)

    def alters_checks(self, commands: str | None, workdir: str = "") -> bool:
        """Whether this could make the checks pass without making the code right."""
        if is_test_configuration(self.path):
            return True
        if self.status == "added":
            return False
        if is_test(self.old_path) and not self.old_path.endswith(".sh"):  # Any line of a script can end it.
            return not self.only_added_to
        return is_test(self.old_path) or self.old_path in named_in(commands or "", workdir)


class FilePatch(BaseModel):
    file: ChangedFile
    patch: str


class Part(BaseModel):
    text: Ref
    paths: list[str]


class Change(BaseModel):
    tree: TreeId
    overview: Ref
    parts: list[Part]
    lines: int
    reviewed: list[str]
    skipped: dict[str, str]
    altered_checks: list[str]
    added: list[str] = []
    rules: list[str] = []
    """The rule files that hold for its files alone."""

    def facts(self, part: Part) -> dict[str, object]:
        """What a prompt needs in order to show one part."""
        return {
            "overview": self.overview,
            "diff": part.text,
            "part": self.parts.index(part) + 1,
            "parts": len(self.parts),
        }

    def caveats(self) -> list[str]:
        """What a verdict on this change does not cover, or may rest on."""
        skipped = [f"{path} ({why})" for path, why in self.skipped.items()]
        labelled = (("skipped in review", skipped), ("tests or their configuration changed", self.altered_checks))
        return [f"{label}: {listing(paths)}" for label, paths in labelled if paths]

    def part_with(self, path: str) -> Part:
        return next((part for part in self.parts if path in part.paths), self.parts[0])

    def label(self, part: Part) -> str:
        return f" part {self.parts.index(part) + 1}" if len(self.parts) > 1 else ""


def split(patches: Sequence[FilePatch], size: int) -> list[tuple[str, list[str]]]:
    """Parts of about `size` characters at most, each with its paths.

    A file stays whole if a part can hold it, and otherwise a hunk does. Each piece repeats its file's header.
    """
    parts: list[dict[str, list[str]]] = [{}]
    used = 0
    for item in patches:
        for piece in _pieces(item.patch, size):
            if used and used + len(piece) > size:
                parts.append({})
                used = 0
            parts[-1].setdefault(item.file.path, []).append(piece)
            used += len(piece)
    return [("".join(piece for pieces in part.values() for piece in pieces), list(part)) for part in parts]


def _pieces(patch: str, size: int) -> Iterator[str]:
    header, *hunks = re.split(r"(?m)^(?=@@ )", patch)
    room = max(size - len(header), size // 2)
    body = ""
    for hunk in hunks:
        for cut in [hunk] if len(hunk) <= room else _cut(hunk, room):
            if body and len(body) + len(cut) > room:
                yield header + body
                body = ""
            body += cut
    yield header + body


def _cut(hunk: str, room: int) -> Iterator[str]:
    """Consecutive stretches of a hunk that no part can hold, ending at line ends where there are any."""
    start = 0
    while start < len(hunk):
        marker = "@@ the hunk goes on @@\n" if start else ""
        end = start + room - len(marker) - 1
        if end < len(hunk):
            end = hunk.rfind("\n", start, end) + 1 or end
        yield marker + hunk[start:end].removesuffix("\n") + "\n"
        start = end
