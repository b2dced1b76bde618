"""Remembering objects that never change, so that a conversation is not downloaded again at every turn."""

import threading
from collections import OrderedDict


class Memory:
    """Forgets what was used longest ago."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._lock = threading.Lock()
        self._objects: OrderedDict[str, bytes] = OrderedDict()

    def get(self, address: str) -> bytes | None:
        with self._lock:
            if address in self._objects:
                self._objects.move_to_end(address)
            return self._objects.get(address)

    def put(self, address: str, data: bytes) -> None:
        with self._lock:
            self._room += len(self._objects.pop(address, b"")) - len(data)
            self._objects[address] = data
            while self._room < 0:
                self._room += len(self._objects.popitem(last=False)[1])
