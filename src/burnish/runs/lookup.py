"""Finding the run that the user means."""

import logging
from contextlib import suppress
from pathlib import Path

from burnish.content.text import listing
from burnish.errors import BurnishError
from burnish.store.choice import started_in_buckets_since
from burnish.store.home import open_home
from burnish.store.runs import RunStore, UnreadableRun


def is_in_a_repository(folder: Path) -> bool:
    return any((above / ".git").exists() for above in (folder.resolve(), *folder.resolve().parents))


def runs_in(folder: Path | None, *, everyones: bool = False) -> list[RunStore]:
    """The runs of the folder's repository, or of every repository, newest first. A bucket has those of others too."""
    open_home()
    stores = list(filter(_is_readable, RunStore.named("") if everyones else RunStore.all()))
    if folder is not None:
        from burnish.git.checkout import Checkout

        git_dir = Checkout.containing(folder).git_dir
        stores = [store for store in stores if store.record.origin.git_dir == git_dir]
    return sorted(stores, key=lambda store: store.record.started, reverse=True)


def _is_readable(store: RunStore) -> bool:
    try:
        _ = store.record, store.outcome()
    except BurnishError as error:
        logging.getLogger("burnish").warning("Skipped %s: %s", store.id, error)
        return False
    return True


def find_run(name: str | None, folder: Path = Path()) -> RunStore:
    if name is None:
        latest = runs_in(folder)
        # A bucket that does not answer must not make an earlier run pass for the latest.
        for run in started_in_buckets_since(latest[0].record.started.timestamp() if latest else 0):
            with suppress(UnreadableRun):
                RunStore(run).outcome()
        if latest:
            return latest[0]
        raise BurnishError('this repository has no runs yet; name one from "burnish list --all"')
    open_home()
    prefix = name.removeprefix("burnish/")
    matches = RunStore.named(prefix) if prefix else []
    matches = [store for store in matches if store.id == prefix] or matches
    if not matches:
        raise BurnishError(f'there is no run "{name}"; see "burnish list --all"')
    if len(matches) > 1:
        raise BurnishError(
            f'"{name}" could be {listing(sorted(store.id for store in matches), 4)}; give more of the id'
        )
    if matches[0].shared.is_remote and is_in_a_repository(folder):
        from burnish.git.checkout import Checkout
        from burnish.runs.collecting import adopt

        adopt(matches[0], Checkout.containing(folder))
    return matches[0]
