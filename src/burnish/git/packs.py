"""Git objects in a bucket: uploading what a run starts from and what it makes, and filling a clone from them.

Callers need not know whether a run has a bucket. Without one its clone has the only copy, and these do nothing.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated, NamedTuple

from filelock import FileLock
from pydantic import BaseModel, StringConstraints, ValidationError

from burnish.content.ids import TreeId
from burnish.core.record import Origin, Shipment
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout, is_in_place, promisor_remote
from burnish.git.clone import Clone
from burnish.git.command import Git, GitError, as_lines
from burnish.git.snapshot import REF_KINDS, commits_at_hand, copy_checked_out
from burnish.store.base import Damaged, Store
from burnish.store.home import remove_folder, replace_file
from burnish.store.runs import CHECKPOINTS, REFS, RESULTS, RunStore

OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
NOTES = "parcels"
_RECENT_COMMITS = 20
_FEW_OBJECTS = 100
_PIECE_BYTES = 32 * 1024 * 1024
_LOOSE_UP_TO = 100
"""Objects. Git slows down with every pack that it has to open."""

_Hash = Annotated[str, StringConstraints(pattern=f"^({OBJECT_ID.pattern})$")]


class _Header(BaseModel):
    """The first line of a stored pack, which is called a parcel. The pack's first piece follows it."""

    needs: list[_Hash]
    more_pieces: list[_Hash]


class PackStore:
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
                git.stdin.write(as_lines(lines))
            pieces = iter(partial(git.stdout.read, _PIECE_BYTES), b"")
            first, hashes = next(pieces, b""), []
            for piece in pieces:
                hashes.append(hashlib.sha256(piece).hexdigest())
                self._put(f"{key}.{hashes[-1]}", piece)
            if git.wait():
                raise GitError(f"git cannot pack {name}: {git.stderr.read().decode(errors='replace').strip()}")
        self._put(key, _Header(needs=list(needs), more_pieces=hashes).model_dump_json().encode() + b"\n" + first)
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
            header = _Header.model_validate_json(line)
        except ValidationError:
            raise Damaged(self._store.address(key)) from None
        is_small = int.from_bytes(first[8:12]) <= _LOOSE_UP_TO
        with self._clone.git.process(*(("unpack-objects", "-q") if is_small else ("index-pack", "--stdin"))) as git:
            assert git.stdin and git.stderr
            with suppress(BrokenPipeError), git.stdin:
                git.stdin.writelines(chain([first], self._pieces(key, header)))
            complaint = git.stderr.read().decode(errors="replace").strip()
            if git.wait():
                raise Damaged(self._store.address(key), complaint)
        # A parcel that adds nothing stands for an object that is in those that it needs.
        if int.from_bytes(first[8:12]) and OBJECT_ID.fullmatch(name) and not self._clone.has(name):
            raise Damaged(self._store.address(key))
        return header.needs

    def _find(self, name: str) -> tuple[str, bytes]:
        for key in (f"{prefix}/{name}" for prefix in self._prefixes):
            if (parcel := self._store.get(key)) is not None:
                return key, parcel
        raise BurnishError(f'{self._store.address(key)} is gone: it was deleted, or freed by "burnish clean"')

    def _pieces(self, key: str, header: _Header) -> Iterator[bytes]:
        for digest in header.more_pieces:
            piece = self._store.get(f"{key}.{digest}") or b""
            if hashlib.sha256(piece).hexdigest() != digest:
                raise Damaged(self._store.address(f"{key}.{digest}"))
            yield piece


def fetch_checkpoints(store: RunStore, trees: Iterable[TreeId] = ()) -> None:
    """These, and all that the run started from."""
    if not (shipment := store.record.shipment):
        return
    clone = Clone(store.record.origin.git_dir)
    packs = _packs_of(store, CHECKPOINTS, RESULTS)
    if all(map(packs.is_exchanged, wanted := [*shipment.parcels, *trees])):
        return
    clone.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(clone.folder / "fetch.lock"):
        _fetch_the_start(store, shipment, clone)
        for name in shipment.parcels:
            packs.note_exchanged(name)
        for name in wanted:
            packs.receive(name)


def keep_checkpoints(store: RunStore, trees: Iterable[TreeId], *, after: Sequence[TreeId]) -> None:
    """Upload what each adds to those that it was made from, which must have been fetched or kept."""
    if store.record.shipment:
        packs = _packs_of(store, CHECKPOINTS)
        for tree in trees:
            if tree not in after and not packs.is_exchanged(tree):
                _send(packs, tree, after or [store.record.origin.tree])


def keep_results(store: RunStore, trees: Iterable[TreeId]) -> None:
    """Upload these so that they need no checkpoint in between, which "burnish clean" can then free."""
    if shipment := store.record.shipment:
        new = [tree for tree in dict.fromkeys(trees) if tree not in shipment.parcels]
        for before, tree in pairwise([store.record.origin.tree, *new]):
            _send(_packs_of(store, RESULTS), tree, [before])


def cache_filled_at(store: RunStore) -> int | None:
    """When the clone was made, if it is only a cache of what the store has."""
    with suppress(FileNotFoundError):
        if store.record.shipment:
            return (Clone(store.record.origin.git_dir).folder / "HEAD").stat().st_mtime_ns
    return None


def distrust_cache(store: RunStore) -> bool:
    """Whether the clone is one. If so, everything is fetched again when it is next needed."""
    if store.record.shipment:
        remove_folder(Clone(store.record.origin.git_dir).folder / NOTES)
    return bool(store.record.shipment)


def _packs_of(store: RunStore, *places: str) -> PackStore:
    return PackStore(store.shared, Clone(store.record.origin.git_dir), *map(store.key, places))


def _send(packs: PackStore, tree: TreeId, needs: Sequence[TreeId]) -> None:
    # Looking for deltas would cost more time than it saves in a pack of a few objects.
    packs.send(tree, needs, [tree, *(f"^{other}" for other in needs)], "--revs", "--window=0")


def _fetch_the_start(store: RunStore, shipment: Shipment, clone: Clone) -> None:
    packs, origin = PackStore(store.shared, clone, f"repositories/{shipment.repository}"), store.record.origin
    if all(map(packs.is_exchanged, shipment.parcels)):
        return
    user = Git.in_git_folder(origin.git_dir, as_user=True) if is_in_place(origin) else None
    if user:
        clone.sync(user)
    else:
        clone.create("sha1" if len(origin.tree) == 40 else "sha256")
        if shipment.shallow:
            replace_file(clone.folder / "shallow", shipment.shallow)
    whole = user if user and not promisor_remote(user) else None
    for name in shipment.parcels:
        packs.receive(name, lambda name: bool(whole and whole.present([f"{name}^{{commit}}"])))


class Shipped(NamedTuple):
    shipment: Shipment
    bytes_sent: int


def ship(checkout: Checkout, store: RunStore, origin: Origin, trees: Sequence[TreeId]) -> Shipped:
    git, heads = checkout.clone.git, [origin.head] if origin.head else []
    roots = git.text("rev-list", "--max-parents=0", *heads).split() if heads else []
    recent = git.text("rev-list", f"--max-count={_RECENT_COMMITS}", *heads).split() if heads else []
    shallow = path.read_text() if (path := checkout.clone.folder / "shallow").exists() else ""
    # Only clones that lack the same objects can vouch for each other's commits.
    lacks = [shallow, str(checkout.git_dir) if not heads or promisor_remote(checkout.git) else ""]
    repository = _digest([*sorted(roots), *lacks])[:32]

    uploader = _Uploader(checkout, PackStore(store.shared, checkout.clone, f"repositories/{repository}"))
    for head in heads:
        uploader.send_history(head)
    for tree in trees:
        uploader.send_tree(tree, heads)
    if origin.submodules:
        copy_checked_out(checkout.clone, checkout.root, origin.tree)
    submodules = sorted({commit for tree in trees for commit in commits_at_hand(checkout.clone, tree)})
    for tree in (their_trees := list(map(checkout.clone.tree_of, submodules))):
        uploader.send_tree(tree, [])
    loose = uploader.send_objects([*_keep_refs_that_travel(checkout, store, heads), *submodules])
    uploader.last_tree.write_text(origin.tree)
    shipment = Shipment(
        root=origin.root,
        repository=repository,
        parcels=[*heads, *trees, *their_trees, *loose],
        shallow=shallow,
        landmarks=list(dict.fromkeys([*recent, *roots[:_RECENT_COMMITS]])),
    )
    for name in shipment.parcels:
        uploader.packs.note_exchanged(name)
    return Shipped(shipment, uploader.packs.bytes_sent)


class _Uploader:
    def __init__(self, checkout: Checkout, packs: PackStore) -> None:
        self.packs, self._clone = packs, checkout.clone
        self._is_partial = bool(promisor_remote(checkout.git))
        self._stored = set(packs.names())
        self.last_tree = self._clone.folder / "last-shipped-tree"

    def send_history(self, head: str) -> None:
        if head not in self._stored:
            needs = self._covering(head)
            lines = [head, *(f"^{commit}" for commit in needs)]
            self.packs.send(head, needs, lines, "--revs", f"--missing={'allow-any' if self._is_partial else 'error'}")

    def send_tree(self, tree: TreeId, heads: list[str]) -> None:
        if tree not in self._stored:
            # What a partial clone sent of its history may lack any file, so there a tree builds only on a tree.
            needs = [] if self._is_partial else heads
            last = self.last_tree.read_text() if self.last_tree.exists() else ""
            if last in self._stored and self._clone.has(last):
                alone = self._count(tree, needs)
                needs = [*needs, last] if alone > _FEW_OBJECTS + 2 * self._count(tree, [*needs, last]) else needs
            self.packs.send(tree, needs, _less(tree, needs), "--revs")
            self._stored.add(tree)

    def send_objects(self, objects: list[str]) -> list[str]:
        """Without what they point to."""
        if objects and (name := f"objects-{_digest(objects)}") not in self._stored:
            self.packs.send(name, [], objects)
        return [name] if objects else []

    def _count(self, tree: TreeId, needs: list[str]) -> int:
        return len(self._ask(["rev-list", "--objects", "--no-object-names", "--stdin"], _less(tree, needs)))

    def _covering(self, head: str) -> list[str]:
        """A few stored commits that between them hold all of this history that the store has."""
        names = filter(OBJECT_ID.fullmatch, sorted(self._stored))
        stored = self._clone.git.present(f"{name}^{{commit}}" for name in names)
        new = self._ask(["rev-list", "--boundary", "--stdin"], [head, *(f"^{commit}" for commit in stored)])
        edges = [row[1:] for row in new if row.startswith("-")] if new else [head]
        return sorted({self._nearest_holder(edge, stored) for edge in edges})

    def _nearest_holder(self, commit: str, stored: list[str]) -> str:
        if commit in stored:
            return commit
        later = self._ask(["rev-list", "--ancestry-path", "--topo-order", "--stdin"], [f"^{commit}", *stored])
        return next(filter(set(stored).__contains__, reversed(later)))

    def _ask(self, command: list[str], lines: list[str]) -> list[str]:
        return self._clone.git.text(*command, stdin=as_lines(lines)).splitlines()


def _less(tree: TreeId, needs: list[str]) -> list[str]:
    return [tree, *(f"^{other}^{{tree}}" for other in needs)]


def _keep_refs_that_travel(checkout: Checkout, store: RunStore, heads: list[str]) -> list[str]:
    """Other branches stay behind. Returns the annotated tags among the rest, which are objects of their own."""
    form = "--format=%(objecttype) %(*objecttype) %(objectname) %(refname)"
    listed = checkout.git_into_clone("for-each-ref", form, f"--merged={heads[0]}", *REF_KINDS) if heads else b""
    rows = [row for row in (line.split(b" ", 2) for line in listed.splitlines(keepends=True)) if row[1] != b"tag"]
    store.write(REFS, b"".join(ref for _, _, ref in rows))
    return sorted({ref.split()[0].decode() for kind, _, ref in rows if kind == b"tag"})


def _digest(words: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()
