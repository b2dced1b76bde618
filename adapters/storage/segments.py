"""A journal in a store that cannot append. Each process rewrites an object of its own, so none waits for another."""

import threading
import uuid

from adapters.storage.store import JournalEntry, Store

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
