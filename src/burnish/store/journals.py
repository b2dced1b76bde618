"""What a run's workers and its user append to: its charges and its notes."""

import threading
import uuid
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from pydantic import ValidationError

from burnish.core.record import MOST_NOTES, Note
from burnish.core.spend import Charge
from burnish.errors import BurnishError
from burnish.store.base import Journal, JournalEntry, Store


class Spending(NamedTuple):
    charges: list[Charge]
    unreadable: list[bytes]
    """Lines that may stand for money spent. A line that was only cut short is not among them."""


class SpendingReader:
    """Parses each charge once."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._lock = journal, threading.Lock()
        self._charges: list[Charge] = []
        self._position = 0

    def read(self) -> Spending:
        with self._lock:
            entries = self._journal.read(self._position)
            found = [_parse(entry.data) for entry in entries]
            charges = self._charges + [one for one in found if isinstance(one, Charge)]
            unreadable = [one for one in found if isinstance(one, bytes)]
            if unreadable:  # The user will mend the file, and every position may move.
                self._charges, self._position = [], 0
            elif entries:  # The last line may still be growing, and is read again.
                self._charges += [one for one in found[:-1] if isinstance(one, Charge)]
                self._position = entries[-1].position
            return Spending(charges, unreadable)


reader_of = lru_cache(maxsize=256)(SpendingReader)


def _parse(line: bytes) -> Charge | bytes | None:
    try:
        return Charge.model_validate_json(line.rstrip(b"\0"))  # A power cut can leave zeros where the end was.
    except ValidationError as error:
        fault = error.errors()[0]
        ends_early = fault["type"] == "json_invalid" and str(fault["ctx"]["error"]).startswith("EOF")
        return None if ends_early and line[:1] in b"{\0" else line


_ENTRIES_IN_A_SEGMENT = 200


class SegmentedJournal:
    """Positions are the order in which this instance first saw the entries."""

    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key = store, key
        self._writing, self._reading = threading.Lock(), threading.Lock()
        self._own_key = ""
        self._own: list[bytes] = []
        self._segments: dict[str, bytes] = {}
        self._entries: list[bytes] = []

    def append(self, data: bytes) -> None:
        with self._writing:
            # A write that fails may still arrive, and late, so nothing more goes into its segment.
            lines, self._own = [*self._own, data + b"\n"], []
            if len(lines) == 1:
                self._own_key = f"{self._key}/{uuid.uuid4().hex}"
            self._store.put(self._own_key, segment := b"".join(lines))
            self._own = lines if len(lines) < _ENTRIES_IN_A_SEGMENT else []
            with self._reading:
                self._take_in(self._own_key, segment)

    def read(self, position: int = 0) -> list[JournalEntry]:
        with self._reading:
            if position == 0:  # Which is how a reader starts again, after a person has mended an entry.
                self._segments, self._entries = {}, []
            for key, size in self._store.sizes(self._key).items():
                if size > len(self._segments.get(key, b"")):
                    self._take_in(key, self._store.get(key) or b"")
            return [JournalEntry(*entry) for entry in enumerate(self._entries[position:], position)]

    def _take_in(self, key: str, segment: bytes) -> None:
        if added := segment[len(self._segments.get(key, b"")) :]:
            self._segments[key] = segment
            self._entries += added.splitlines()


_SEAL = b"sealed"


class NoteJournal:
    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder

    def after(self, known: int) -> Iterator[Note]:
        for number in count(known + 1):
            if (data := self._store.get(self._key(number))) is None or data == _SEAL:
                return
            yield Note.model_validate_json(data)

    def all(self) -> list[Note]:
        notes = list(self.after(0))
        for number, note in enumerate(notes, start=1):
            note.read |= self._store.get(f"{self._key(number)}.read") is not None
        return notes

    def add(self, note: Note) -> bool:
        """False if the run is ending, and would not see it."""
        data = note.model_dump_json().encode()
        for number in range(self.count() + 1, MOST_NOTES + 1):
            if (stored := self._store.put_if_absent(self._key(number), data)) in (data, _SEAL):
                return stored == data
        raise BurnishError(f"a run and those that continue it take {MOST_NOTES} notes at most; start a new one")

    def carry_over(self, notes: Iterable[Note]) -> None:
        """Into a run that has not started. The limit is on what the user sends, and these are there already."""
        for number, note in enumerate(notes, start=self.count() + 1):
            self._store.put(self._key(number), note.model_dump_json().encode())

    def mark_read(self, number: int) -> None:
        self._store.put(f"{self._key(number)}.read", b"", durable=False)

    def count(self) -> int:
        return sum(1 for _ in self.after(0))

    def seal(self) -> int:
        """Take no more. Returns how many there are."""
        return next(n for n in count(self.count()) if self._store.put_if_absent(self._key(n + 1), _SEAL) == _SEAL)

    def unseal(self) -> None:
        if self._store.get(key := self._key(self.count() + 1)) == _SEAL:
            self._store.delete(key)

    def _key(self, number: int) -> str:
        return f"{self._folder}/{number}"
