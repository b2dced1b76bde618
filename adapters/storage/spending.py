"""A run's charges. They are checked before every model call, so each line is read once."""

import threading
from functools import lru_cache
from typing import NamedTuple

from pydantic import ValidationError

from adapters.storage.store import Journal
from domain.run.spend import Charge


class Spending(NamedTuple):
    charges: list[Charge]
    unreadable: list[bytes]
    """Lines that may stand for money spent. A line that was only cut short is not among them."""


class _Reader:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._charges: list[Charge] = []
        self._position = 0

    def read(self, journal: Journal) -> Spending:
        with self._lock:
            entries = journal.read(self._position)
            found = [_parse(entry.data) for entry in entries]
            charges = self._charges + [one for one in found if isinstance(one, Charge)]
            unreadable = [one for one in found if isinstance(one, bytes)]
            if unreadable:  # The user will mend the file, and every position may move.
                self._charges, self._position = [], 0
            elif entries:  # The last line may still be growing, and is read again.
                self._charges += [one for one in found[:-1] if isinstance(one, Charge)]
                self._position = entries[-1].position
            return Spending(charges, unreadable)


def read_spending(journal: Journal) -> Spending:
    return _reader_of(journal).read(journal)


@lru_cache(maxsize=256)
def _reader_of(journal: Journal) -> _Reader:
    return _Reader()


def _parse(line: bytes) -> Charge | bytes | None:
    try:
        return Charge.model_validate_json(line.rstrip(b"\0"))  # A power cut can leave zeros where the end was.
    except ValidationError as error:
        fault = error.errors()[0]
        ends_early = fault["type"] == "json_invalid" and str(fault["ctx"]["error"]).startswith("EOF")
        return None if ends_early and line[:1] in b"{\0" else line
