"""What a place that keeps runs must be able to do. Keys are names with slashes, and never paths."""

from typing import NamedTuple, Protocol


class JournalEntry(NamedTuple):
    position: int
    data: bytes


class Journal(Protocol):
    """A list that any process can add to without a lock, which a frozen worker could hold for ever."""

    def append(self, data: bytes) -> None: ...

    def read(self, position: int = 0) -> list[JournalEntry]:
        """The entry at this position and those after it. A crash can leave any of them cut short."""


class Store(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes, *, durable: bool = True) -> None:
        """All or nothing. What is not `durable` may be lost or damaged by a power cut."""

    def put_if_absent(self, key: str, data: bytes) -> bytes:
        """What the key holds afterwards. The first writer wins, so a frozen worker cannot replace its successor's."""

    def list(self, prefix: str) -> list[str]:
        """The names directly below a prefix, sorted."""

    def delete(self, prefix: str) -> None:
        """The key, and every key below it."""

    def journal(self, key: str) -> Journal: ...

    def address(self, key: str) -> str:
        """Where a person finds it."""
