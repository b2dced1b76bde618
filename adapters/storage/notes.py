"""A run's notes: numbered objects, each written once, so that a note and the run's end cannot pass each other."""

from collections.abc import Iterator
from itertools import count

from adapters.storage.store import Store
from domain.errors import BurnishError
from domain.run.notes import MOST_NOTES, Note

_SEAL = b"sealed"


class Notes:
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
