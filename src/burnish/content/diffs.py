"""A change as reviewers get it: every file either in a part or named as skipped."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from burnish.content.file_kinds import is_test, is_test_configuration
from burnish.content.ids import Ref, TreeId
from burnish.content.paths import named_in
from burnish.content.text import listing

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


_GOLDEN_SECTION = 0.618


def numbered(diff: str) -> str:
    """Each line of the new version starts with its number and a tab, as in read_file, so that findings can cite it."""
    return "\n".join(_numbered(diff.split("\n")))


def _numbered(lines: list[str]) -> Iterator[str]:
    number = None
    for line in lines:
        if hunk := re.match(r"@@ \S+ \+(\d+)", line):
            number = int(hunk[1])
        elif line.startswith("diff --git "):
            number = None
        if number is None or not line.startswith((" ", "+", "-")):
            yield line
        elif line.startswith("-"):
            yield f"\t{line}"
        else:
            yield f"{number}\t{line}"
            number += 1


def rotated(diff: str, seed: int) -> str:
    """The same files from another start, since what comes first is read best. Seeds in a row give different starts."""
    before, *files = re.split(r"(?m)^(?=diff --git )", diff)
    start = seed * round(len(files) * _GOLDEN_SECTION) % len(files) if files else 0
    return "".join([before, *files[start:], *files[:start]])


_IMPORT = re.compile(r"\s*(from \S+ import|import|use|using) |.*\brequire\(")
_SWITCHES_OFF = re.compile(
    r"""(?x)
    \b(skip\w*|Skip\w*|xfail|expectedFailure|importorskip|pytestmark|autouse|__test__|markTestSkipped)\b
    | \.(only|todo|failing)\b | \b[xf](it|describe|test)\b | @(Ignore|Disabled)\b | [\[(]\s*[iI]gnore\b
    | \b_?exit\( | ^\s*/\*(?!.*\*/) | go:build
    """
)
_CUTS_SHORT = re.compile(r"\s+(if\b.*)?\breturn\b")


def only_adds(hunks: str) -> bool:
    """Whether every line is still there, and nothing new could keep an existing test from running."""
    lines = hunks.split("\n")
    added = [line[1:] for line in lines if line.startswith("+")]
    imported = {word for line in added if _IMPORT.match(line) for word in re.findall(r"\w+", line)}
    # A last line that gains its line end is shown as removed and added.
    lines = re.sub(r"(?m)^-(.*)\n\\.*\n\+\1$", r" \1", hunks).split("\n")
    for line in (line[1:] for line in lines if line.startswith("-")):
        if line.strip() and not (_IMPORT.match(line) and imported.issuperset(re.findall(r"\w+", line))):
            return False
    openings = re.findall(r"(?m)^[ @].*\n(?:\+[ \t]*\n)*\+(.*)", hunks)
    return bool(added) and not any(map(_SWITCHES_OFF.search, added)) and not any(map(_CUTS_SHORT.match, openings))


class _Cell(BaseModel):
    cell_type: str
    source: list[str] | str


class _Notebook(BaseModel):
    cells: list[_Cell]


def notebook_source(text: str) -> str | None:
    """The cells one after another, or None for anything that is not a notebook."""
    try:
        cells = _Notebook.model_validate_json(text).cells
    except ValidationError:
        return None
    return "".join(f"# %% [{cell.cell_type}]\n{''.join(cell.source)}\n\n" for cell in cells)
