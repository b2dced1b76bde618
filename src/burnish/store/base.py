"""What a place that keeps runs must be able to do. Keys are names with slashes, and none is below another."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple, Protocol

from burnish.content.text import one_line
from burnish.errors import BurnishError


class StoreFault(BurnishError):
    """It says nothing about what was asked for, so nothing may take it for an answer."""


class StoreDown(StoreFault):
    """It may answer later."""


class StoreRefused(StoreFault):
    """It will answer once someone has mended the credentials."""


class Damaged(BurnishError):
    def __init__(self, address: str, sign: str = "it does not match its hash") -> None:
        super().__init__(f"{address} was not used ({one_line(sign, 200)}); restore it from a backup")


class JournalEntry(NamedTuple):
    position: int
    data: bytes


class Journal(Hashable, Protocol):
    """A list that any process can add to without a lock, which a frozen worker could hold for ever."""

    def append(self, data: bytes) -> None: ...

    def read(self, position: int = 0) -> list[JournalEntry]:
        """The entry at this position and those after it. A crash can leave any of them cut short."""


class Store(Protocol):
    is_remote: bool
    """Whether its users may have no disk in common."""
    memory: "Memory"
    """For what never changes, as far as that is worth keeping."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes, *, durable: bool = True) -> None:
        """All or nothing. What is not `durable` may be lost or damaged by a power cut."""

    def put_if_absent(self, key: str, data: bytes) -> bytes:
        """What the key holds afterwards. The first writer wins, so a frozen worker cannot replace its successor's."""

    def list(self, prefix: str) -> list[str]:
        """The names directly below a prefix, sorted."""

    def sizes(self, prefix: str) -> dict[str, int]:
        """Every key below a prefix, with its bytes."""

    def delete(self, prefix: str) -> None:
        """The key, and every key below it."""

    def delete_each(self, keys: Sequence[str]) -> None:
        """Just these, which a bucket can do a thousand at a time."""

    def journal(self, key: str) -> Journal: ...

    def backlog(self) -> "Backlog | None":
        """For writing without waiting, where a write is slow enough to be worth that."""

    def address(self, key: str) -> str:
        """Where a person finds it."""

    def check(self) -> str:
        """Make sure that it can be written to and that the first writer wins, and say so."""


class Memory:
    """Forgets what was used longest ago."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._lock = threading.Lock()
        self._objects: OrderedDict[str, bytes] = OrderedDict()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            if key in self._objects:
                self._objects.move_to_end(key)
            return self._objects.get(key)

    def put(self, key: str, data: bytes) -> None:
        with self._lock:
            self._room += len(self._objects.pop(key, b"")) - len(data)
            self._objects[key] = data
            while self._room < 0:
                self._room += len(self._objects.popitem(last=False)[1])


_NEWS_EVERY_SECONDS = 0.3
_UPLOADERS = ThreadPoolExecutor(32)


class Backlog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock, self._publishing = threading.Lock(), threading.Lock()
        self._texts: dict[str, tuple[bytes, Future[None]]] = {}
        self._news: dict[str, bytes] = {}

    def add_text(self, key: str, data: bytes) -> None:
        with self._lock:
            self._texts[key] = data, _UPLOADERS.submit(self._store.put, key, data)

    def add_news(self, key: str, data: bytes) -> None:
        """Only the latest for a key is written, and only after the texts that it may name."""
        with self._lock:
            if not self._news:
                timer = threading.Timer(_NEWS_EVERY_SECONDS, self._try_to_finish)
                timer.daemon = True
                timer.start()
            self._news[key] = data

    def store_texts(self) -> None:
        """One that cannot be stored stays, for the next call to try again."""
        with self._lock:
            texts = dict(self._texts)
        for key, (data, upload) in texts.items():
            if upload.exception():
                self._store.put(key, data)
            with self._lock:
                self._texts.pop(key, None)

    def finish(self) -> None:
        with self._publishing:
            with self._lock:
                news, self._news = self._news, {}
            self.store_texts()
            for key, data in news.items():
                self._store.put(key, data, durable=False)

    def _try_to_finish(self) -> None:
        with suppress(StoreFault):
            self.finish()
