"""Uploading what a run starts from: the history of its head, its first trees, and nothing that the store has."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from burnish.content.ids import TreeId
from burnish.core.record import Origin, Shipment
from burnish.git.checkout import Checkout, promisor_remote
from burnish.git.packs import OBJECT_ID, Shelf
from burnish.git.snapshot import commits_at_hand, copy_checked_out
from burnish.store.runs import REFS, RunStore

_RECENT_COMMITS = 20
_SMALL_PARCEL = 100
"""Objects."""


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

    sender = _Sender(checkout, Shelf(store.shared, checkout.clone, f"repositories/{repository}"))
    for head in heads:
        sender.send_history(head)
    for tree in trees:
        sender.send_tree(tree, heads)
    if origin.submodules:
        copy_checked_out(checkout.clone, checkout.root, origin.tree)
    submodules = sorted({commit for tree in trees for commit in commits_at_hand(checkout.clone, tree)})
    for tree in (their_trees := list(map(checkout.clone.tree_of, submodules))):
        sender.send_tree(tree, [])
    loose = sender.send_objects([*_keep_refs_that_travel(checkout, store, heads), *submodules])
    sender.last_tree.write_text(origin.tree)
    shipment = Shipment(
        root=origin.root,
        repository=repository,
        parcels=[*heads, *trees, *their_trees, *loose],
        shallow=shallow,
        landmarks=list(dict.fromkeys([*recent, *roots[:_RECENT_COMMITS]])),
    )
    for name in shipment.parcels:
        sender.shelf.note_exchanged(name)
    return Shipped(shipment, sender.shelf.bytes_sent)


class _Sender:
    def __init__(self, checkout: Checkout, shelf: Shelf) -> None:
        self.shelf, self._clone = shelf, checkout.clone
        self._is_partial = bool(promisor_remote(checkout.git))
        self._stored = set(shelf.names())
        self.last_tree = self._clone.folder / "last-shipped-tree"

    def send_history(self, head: str) -> None:
        if head not in self._stored:
            needs = self._covering(head)
            lines = [head, *(f"^{commit}" for commit in needs)]
            self.shelf.send(head, needs, lines, "--revs", f"--missing={'allow-any' if self._is_partial else 'error'}")

    def send_tree(self, tree: TreeId, heads: list[str]) -> None:
        if tree not in self._stored:
            # What a partial clone sent of its history may lack any file, so there a tree builds only on a tree.
            needs = [] if self._is_partial else heads
            last = self.last_tree.read_text() if self.last_tree.exists() else ""
            if last in self._stored and self._clone.has(last):
                alone = self._count(tree, needs)
                needs = [*needs, last] if alone > _SMALL_PARCEL + 2 * self._count(tree, [*needs, last]) else needs
            self.shelf.send(tree, needs, _less(tree, needs), "--revs")
            self._stored.add(tree)

    def send_objects(self, objects: list[str]) -> list[str]:
        """Without what they point to."""
        if objects and (name := f"objects-{_digest(objects)}") not in self._stored:
            self.shelf.send(name, [], objects)
        return [name] if objects else []

    def _count(self, tree: TreeId, needs: list[str]) -> int:
        return len(self._ask(["rev-list", "--objects", "--no-object-names", "--stdin"], _less(tree, needs)))

    def _covering(self, head: str) -> list[str]:
        """A few stored commits that between them hold all of this history that the store has."""
        rows = self._ask(["cat-file", "--batch-check"], list(filter(OBJECT_ID.fullmatch, sorted(self._stored))))
        stored = [row.split()[0] for row in rows if row.split()[1] == "commit"]
        new = self._ask(["rev-list", "--boundary", "--stdin"], [head, *(f"^{commit}" for commit in stored)])
        edges = [row[1:] for row in new if row.startswith("-")] if new else [head]
        return sorted({self._nearest_holder(edge, stored) for edge in edges})

    def _nearest_holder(self, commit: str, stored: list[str]) -> str:
        if commit in stored:
            return commit
        later = self._ask(["rev-list", "--ancestry-path", "--topo-order", "--stdin"], [f"^{commit}", *stored])
        return next(filter(set(stored).__contains__, reversed(later)))

    def _ask(self, command: list[str], lines: list[str]) -> list[str]:
        return self._clone.git.text(*command, stdin="".join(f"{line}\n" for line in lines).encode()).splitlines()


def _less(tree: TreeId, needs: list[str]) -> list[str]:
    return [tree, *(f"^{other}^{{tree}}" for other in needs)]


def _keep_refs_that_travel(checkout: Checkout, store: RunStore, heads: list[str]) -> list[str]:
    """Other branches stay behind. Returns the annotated tags among the rest, which are objects of their own."""
    form = "--format=%(objecttype) %(*objecttype) %(objectname) %(refname)"
    kinds = ("refs/heads", "refs/remotes", "refs/tags")
    listed = checkout.git_into_clone("for-each-ref", form, f"--merged={heads[0]}", *kinds) if heads else b""
    rows = [row for row in (line.split(b" ", 2) for line in listed.splitlines(keepends=True)) if row[1] != b"tag"]
    store.write(REFS, b"".join(ref for _, _, ref in rows))
    return sorted({ref.split()[0].decode() for kind, _, ref in rows if kind == b"tag"})


def _digest(words: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()
