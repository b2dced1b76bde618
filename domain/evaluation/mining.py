"""Telling from a history which commits are fixes, and which commit each one mends."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from domain.content.file_kinds import GENERATED, is_secret, is_test, is_test_configuration, path_filter

MAX_FIX_LINES = 60
"""A larger fix is seldom about one fault."""
MAX_CHANGE_LINES = 800

_SAYS_FIX = re.compile(
    r"\b((bug|hot)?fix(e[sd]|ing)?|bugs?|regression|crash(es)?|mend(s|ed)?|correct(s|ed|ly)?|broken|wrong)\b", re.I
)
_SAYS_OTHERWISE = re.compile(r"^revert\b|^feat\b|\b(typos?|lint(er|ing)?|formatting|spelling)\b", re.I)
_COMMENT_OR_BLANK = re.compile(r"\s*($|#(\s|$)|//|/\*|\*(\s|/|$)|--\s|<!--)")
_HUNK = re.compile(r"@@ -(\d+)")
_is_not_code = path_filter((".*", "*.md", "*.rst", "*.txt", "docs/", "doc/", "CHANGE*", "NEWS*", *GENERATED))


class PastCommit(NamedTuple):
    id: str
    parents: list[str]
    message: str
    lines: dict[str, int]
    """How many it adds and removes, by path."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def tests(self) -> list[str]:
        return [path for path in self.lines if is_test(path)]

    @property
    def sources(self) -> list[str]:
        others = (is_test, is_test_configuration, is_secret, _is_not_code)
        return [path for path in self.lines if not any(is_other(path) for is_other in others)]

    @property
    def is_tested_fix(self) -> bool:
        says_so = _SAYS_FIX.search(self.message) and not _SAYS_OTHERWISE.search(self.subject)
        size = sum(self.lines[path] for path in self.sources)
        return bool(says_so and len(self.parents) == 1 and self.tests and 0 < size <= MAX_FIX_LINES)

    @property
    def is_reviewable(self) -> bool:
        """A revert is blamed for lines that it only brought back."""
        is_revert = self.subject.lower().startswith("revert")
        return len(self.parents) == 1 and not is_revert and sum(self.lines.values()) <= MAX_CHANGE_LINES


def mended_lines(patch: str) -> list[int]:
    """The lines of code that one file's patch, made with no context, removes or rewrites."""
    numbers, number = [], None
    for line in patch.split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif number is not None and line.startswith("-"):
            if not _COMMENT_OR_BLANK.match(line[1:]):
                numbers.append(number)
            number += 1
    return numbers


def lines_above_additions(patch: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?m)^@@ -([1-9]\d*),0 ", patch)]


class Blamed(NamedTuple):
    """Where a line was written."""

    commit: str
    path: str
    line: int


def culprit(lines: Sequence[Blamed]) -> Blamed | None:
    """The first line of the commit that wrote more than half of them."""
    counts = Counter(line.commit for line in lines)
    return next((line for line in lines if counts[line.commit] * 2 > len(lines)), None)


def blamed_lines(porcelain: Iterable[str]) -> list[Blamed]:
    """From the lines of `git blame --line-porcelain`."""
    blamed, commit, number = [], "", 0
    for line in porcelain:
        if header := re.fullmatch(r"([0-9a-f]{40,64}) (\d+) \d+( \d+)?", line):
            commit, number = header[1], int(header[2])
        elif line.startswith("filename "):
            blamed.append(Blamed(commit, line.removeprefix("filename "), number))
    return blamed
