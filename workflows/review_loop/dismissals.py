"""Findings that the user does not want to be shown again, and the code for which that holds."""

import hashlib
import re
from collections.abc import Callable
from datetime import datetime
from itertools import accumulate

from pydantic import BaseModel

from burnish.core.settings import Severity
from burnish.workflows.review_loop.submissions import Finding, weight

_HEADING = re.compile(r"(?m)^(?=#+ )")
_UNINDENTED_AFTER_A_GAP = re.compile(r"(?<=\n\n)(?=[^\s)\]}])")


def passages(path: str, text: str) -> list[str]:
    """Markdown's sections, or else the blocks at the top level, such as a function or a class."""
    boundary = _HEADING if path.lower().endswith((".md", ".markdown")) else _UNINDENTED_AFTER_A_GAP
    return boundary.split(text.replace("\r\n", "\n").removeprefix("\ufeff"))


def passages_about(path: str, text: str, symbol: str, line: int | None) -> list[str] | None:
    """Those that name the symbol or hold the line. None if none names it, since a line alone may have moved."""
    found, names = passages(path, text), set(re.findall(r"\w+", symbol))
    naming = [one for one in found if names and names <= set(re.findall(r"\w+", one))]
    last_lines = accumulate(one.count("\n") for one in found)
    holding = [one for one, last in zip(found, last_lines, strict=True) if line and line <= last][:1]
    return [*naming, *holding] if naming else None


TextAt = Callable[[str], str]
"""From a path to the file's text in one tree."""


class DismissedCode(BaseModel):
    """A file that a finding is about, as it was when that was dismissed."""

    path: str
    symbol: str = ""
    passages: list[str]
    """Hashes: of the passages about the symbol, or without one of the whole file."""

    @classmethod
    def of(cls, path: str, text: str, symbol: str = "", line: int | None = None) -> "DismissedCode":
        if about := passages_about(path, text, symbol, line):
            return cls(path=path, symbol=symbol, passages=sorted(set(map(_hash, about))))
        return cls(path=path, passages=[_hash(text)])

    def is_as_it_was(self, text: str) -> bool:
        if not self.symbol:
            return self.passages == [_hash(text)]
        naming = set(map(_hash, passages_about(self.path, text, self.symbol, None) or ()))
        return naming <= set(self.passages) <= set(map(_hash, passages(self.path, text)))


class Dismissal(Finding):
    id: str
    why: str = ""
    run: str
    finding: str
    """Its id in that run."""
    when: datetime
    places: list[DismissedCode]

    @staticmethod
    def id_for(finding: Finding) -> str:
        """To dismiss a finding again replaces the earlier dismissal."""
        return "D" + _hash("\0".join(finding.identity))[:8]

    def stands_on(self, read: TextAt) -> bool:
        return all(place.is_as_it_was(read(place.path)) for place in self.places)

    def covers(self, severity: Severity) -> bool:
        return weight(severity) <= weight(self.severity)

    def is_about(self, file: str) -> bool:
        return any(place.path == file for place in self.places)


def _hash(text: str) -> str:
    return hashlib.sha256(text.replace("\r\n", "\n").strip("\n").encode(errors="replace")).hexdigest()[:32]
