"""Findings that the user does not want to be shown again, and the code for which that holds."""

import hashlib
from collections.abc import Callable
from datetime import datetime

from pydantic import BaseModel

from domain.content.passages import passages, passages_about
from domain.review.findings import Finding, weight
from domain.run.settings import Severity

ReadFile = Callable[[str], str]
"""From a path to the file's text in one tree."""


class Place(BaseModel):
    """A file that a finding is about, as it was when that was dismissed."""

    path: str
    symbol: str = ""
    passages: list[str]
    """Hashes: of the passages about the symbol, or without one of the whole file."""

    @classmethod
    def of(cls, path: str, text: str, symbol: str = "", line: int | None = None) -> "Place":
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
    places: list[Place]

    @staticmethod
    def id_for(finding: Finding) -> str:
        """To dismiss a finding again replaces the earlier dismissal."""
        return "D" + _hash("\0".join(finding.identity))[:8]

    def stands_on(self, read: ReadFile) -> bool:
        return all(place.is_as_it_was(read(place.path)) for place in self.places)

    def covers(self, severity: Severity) -> bool:
        return weight(severity) <= weight(self.severity)

    def is_about(self, file: str) -> bool:
        return any(place.path == file for place in self.places)


def _hash(text: str) -> str:
    return hashlib.sha256(text.replace("\r\n", "\n").strip("\n").encode(errors="replace")).hexdigest()[:32]
