"""Git objects in a store. A parcel is a pack of what one commit or tree adds to the parcels that it needs."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints, ValidationError

from adapters.git.clone import Clone
from adapters.git.command import GitError
from adapters.storage.store import Damaged, Store
from domain.errors import BurnishError

OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
NOTES = "parcels"
_PIECE_BYTES = 32 * 1024 * 1024
_LOOSE_UP_TO = 100
"""Objects. Git slows down with every pack that it has to open."""

_Hash = Annotated[str, StringConstraints(pattern=f"^({OBJECT_ID.pattern})$")]


class _Label(BaseModel):
    """A parcel's first line. The pack's first piece follows it."""

    needs: list[_Hash]
    more_pieces: list[_Hash]


class Shelf:
    """The parcels below some prefixes of a store, and a clone to fill from them. New ones go below the first."""

    def __init__(self, store: Store, clone: Clone, *prefixes: str) -> None:
        self._store, self._clone, self._prefixes = store, clone, prefixes
        self._notes = clone.folder / NOTES / hashlib.sha256(store.address(prefixes[0]).encode()).hexdigest()[:16]
        self.bytes_sent = 0

    def names(self) -> list[str]:
        return [name for name in self._store.list(self._prefixes[0]) if "." not in name]

    def is_exchanged(self, name: str) -> bool:
        """Whether the clone and the store are both known to have all of it."""
        return self._note(name).exists()

    def note_exchanged(self, name: str) -> None:
        self._notes.mkdir(parents=True, exist_ok=True)
        self._note(name).touch()

    def send(self, name: str, needs: Sequence[str], lines: Iterable[str], *options: str) -> None:
        """`lines` and `options` tell `git pack-objects` what goes into it."""
        key = f"{self._prefixes[0]}/{name}"
        with self._clone.git.process("pack-objects", "--quiet", "--stdout", "--delta-base-offset", *options) as git:
            assert git.stdin and git.stdout and git.stderr
            with suppress(BrokenPipeError), git.stdin:
                git.stdin.write("".join(f"{line}\n" for line in lines).encode())
            pieces = iter(partial(git.stdout.read, _PIECE_BYTES), b"")
            first, hashes = next(pieces, b""), []
            for piece in pieces:
                hashes.append(hashlib.sha256(piece).hexdigest())
                self._put(f"{key}.{hashes[-1]}", piece)
            if git.wait():
                raise GitError(f"git cannot pack {name}: {git.stderr.read().decode(errors='replace').strip()}")
        self._put(key, _Label(needs=list(needs), more_pieces=hashes).model_dump_json().encode() + b"\n" + first)
        self.note_exchanged(name)

    def receive(self, name: str, is_at_hand: Callable[[str], bool] = lambda _: False) -> None:
        """With all that it needs. Git names each object by its hash as it unpacks it, so none can pass for another."""
        wanted, unpacked = [name], set[str]()
        while wanted:
            if (name := wanted.pop()) not in unpacked and not (self.is_exchanged(name) or is_at_hand(name)):
                wanted += self._unpack(name)
                unpacked.add(name)
        for name in unpacked:  # Only now is each of them whole.
            self.note_exchanged(name)

    def _put(self, key: str, data: bytes) -> None:
        self._store.put_if_absent(key, data)
        self.bytes_sent += len(data)

    def _note(self, name: str) -> Path:
        if not OBJECT_ID.fullmatch(name.removeprefix("objects-")):
            raise BurnishError(f"{name[:80]!r} is not the id of a checkpoint")
        return self._notes / name

    def _unpack(self, name: str) -> list[str]:
        key, parcel = self._find(name)
        line, _, first = parcel.partition(b"\n")
        try:
            label = _Label.model_validate_json(line)
        except ValidationError:
            raise Damaged(self._store.address(key)) from None
        is_small = int.from_bytes(first[8:12]) <= _LOOSE_UP_TO
        with self._clone.git.process(*(("unpack-objects", "-q") if is_small else ("index-pack", "--stdin"))) as git:
            assert git.stdin and git.stderr
            with suppress(BrokenPipeError), git.stdin:
                git.stdin.writelines(chain([first], self._pieces(key, label)))
            complaint = git.stderr.read().decode(errors="replace").strip()
            if git.wait():
                raise Damaged(self._store.address(key), complaint)
        # A parcel that adds nothing stands for an object that is in those that it needs.
        if int.from_bytes(first[8:12]) and OBJECT_ID.fullmatch(name) and not self._clone.has(name):
            raise Damaged(self._store.address(key))
        return label.needs

    def _find(self, name: str) -> tuple[str, bytes]:
        for key in (f"{prefix}/{name}" for prefix in self._prefixes):
            if (parcel := self._store.get(key)) is not None:
                return key, parcel
        raise BurnishError(f'{self._store.address(key)} is gone: it was deleted, or freed by "burnish clean"')

    def _pieces(self, key: str, label: _Label) -> Iterator[bytes]:
        for digest in label.more_pieces:
            piece = self._store.get(f"{key}.{digest}") or b""
            if hashlib.sha256(piece).hexdigest() != digest:
                raise Damaged(self._store.address(f"{key}.{digest}"))
            yield piece
