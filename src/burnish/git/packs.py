"""Git objects in a bucket, and keeping a clone in step with them."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import BaseModel, StringConstraints, ValidationError

from burnish.content.ids import TreeId
from burnish.core.record import Shipment
from burnish.errors import BurnishError
from burnish.git.checkout import promisor_remote
from burnish.git.clone import Clone
from burnish.git.command import Git, GitError
from burnish.store.base import Damaged, Store
from burnish.store.home import remove_folder, replace_file
from burnish.store.runs import CHECKPOINTS, RESULTS, RunStore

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


def fetch_checkpoints(store: RunStore, trees: Iterable[TreeId] = ()) -> None:
    """These, and all that the run started from."""
    if not (shipment := store.record.shipment):
        return
    clone = Clone(store.record.origin.git_dir)
    shelf = _shelf(store, CHECKPOINTS, RESULTS)
    if all(map(shelf.is_exchanged, wanted := [*shipment.parcels, *trees])):
        return
    clone.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(clone.folder / "fetch.lock"):
        _fetch_the_start(store, shipment, clone)
        for name in shipment.parcels:
            shelf.note_exchanged(name)
        for name in wanted:
            shelf.receive(name)


def keep_checkpoints(store: RunStore, trees: Iterable[TreeId], *, after: Sequence[TreeId]) -> None:
    """Upload what each adds to those that it was made from, which must have been fetched or kept."""
    if store.record.shipment:
        shelf = _shelf(store, CHECKPOINTS)
        for tree in trees:
            if tree not in after and not shelf.is_exchanged(tree):
                _send(shelf, tree, after or [store.record.origin.tree])


def keep_results(store: RunStore, trees: Iterable[TreeId]) -> None:
    """Upload these so that they need no checkpoint in between, which "burnish clean" can then free."""
    if shipment := store.record.shipment:
        new = [tree for tree in dict.fromkeys(trees) if tree not in shipment.parcels]
        for before, tree in pairwise([store.record.origin.tree, *new]):
            _send(_shelf(store, RESULTS), tree, [before])


def distrust_clone(store: RunStore) -> None:
    """Everything is fetched again when it is next needed."""
    remove_folder(Clone(store.record.origin.git_dir).folder / NOTES)


def _shelf(store: RunStore, *places: str) -> Shelf:
    return Shelf(store.shared, Clone(store.record.origin.git_dir), *map(store.key, places))


def _send(shelf: Shelf, tree: TreeId, needs: Sequence[TreeId]) -> None:
    # Looking for deltas would cost more time than it saves in a pack of a few objects.
    shelf.send(tree, needs, [tree, *(f"^{other}" for other in needs)], "--revs", "--window=0")


def _fetch_the_start(store: RunStore, shipment: Shipment, clone: Clone) -> None:
    shelf, origin = Shelf(store.shared, clone, f"repositories/{shipment.repository}"), store.record.origin
    if all(map(shelf.is_exchanged, shipment.parcels)):
        return
    user = Git(origin.git_dir, as_user=True).using(GIT_DIR=origin.git_dir) if origin.git_dir.exists() else None
    if user:
        clone.sync(user)
    else:
        clone.create("sha1" if len(origin.tree) == 40 else "sha256")
        if shipment.shallow:
            replace_file(clone.folder / "shallow", shipment.shallow)
    is_whole = user and not promisor_remote(user)

    def is_the_users(name: str) -> bool:
        return bool(
            user and is_whole and user.text("cat-file", "--batch-check", stdin=name.encode()).split()[1] == "commit"
        )

    for name in shipment.parcels:
        shelf.receive(name, is_the_users)
