"""Work that was built on a run after it ended, which a run that continues it does not have."""

from collections.abc import Iterator
from contextlib import suppress

from adapters.git.changes import changed_paths
from adapters.git.checkout import Checkout
from adapters.storage.runs import RunStore
from adapters.storage.store import StoreFault
from domain.content.text import listing

_SEQUELS = "sequels"


def note_sequel(earlier: RunStore, run: str) -> None:
    with suppress(OSError, StoreFault):  # The run has started, and the user must still be told of it.
        earlier.write(f"{_SEQUELS}/{run}", "")


def left_behind(earlier: RunStore, checkout: Checkout) -> Iterator[str]:
    if sequels := earlier.names(_SEQUELS):
        yield (
            f"{earlier.id} was already continued as {listing(sequels)}, whose work this run does not have; "
            "to build on that work, cancel this run and continue that one"
        )
    outcome = earlier.outcome()
    if not (outcome and outcome.branch and (tip := checkout.commit(f"refs/heads/{outcome.branch}"))):
        return
    if paths := changed_paths(checkout.clone, outcome.tree, tip):
        yield (
            f"this run does not have your commits on {outcome.branch} ({listing(paths)}); "
            "merge them afterwards, or cancel it and start a new run on that branch"
        )
