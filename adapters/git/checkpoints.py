"""Keeping a clone in step with a run in a bucket. For a run in the home folder there is nothing to do."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from filelock import FileLock

from adapters.git.checkout import promisor_remote
from adapters.git.clone import Clone
from adapters.git.command import Git
from adapters.git.parcels import NOTES, Shelf
from adapters.storage.files import remove_folder, replace_file
from adapters.storage.runs import CHECKPOINTS, RESULTS, RunStore
from domain.run import TreeId
from domain.run.record import Shipment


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
