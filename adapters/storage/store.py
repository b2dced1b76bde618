"""What a place that keeps runs must be able to do. Keys are names with slashes, and none is below another."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

from domain.content.text import one_line
from domain.errors import BurnishError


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

    def address(self, key: str) -> str:
        """Where a person finds it."""

    def check(self) -> None:
        """Make sure that it can be written to, and that the first writer wins."""
