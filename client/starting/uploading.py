"""Starting a run in a bucket, whose workers can borrow nothing from the checkout."""

from typing import NamedTuple

from pydantic import BaseModel

from adapters.git.checkout import Checkout
from adapters.git.shipping import ship
from adapters.storage.runs import RunStore
from domain.content.file_kinds import path_filter
from domain.content.text import listing
from domain.errors import BurnishError
from domain.run import Origin
from domain.run.record import Shipment
from domain.run.settings import Settings
from domain.run.trees import trees_in

_STAY_HOME = "unset the store and run this in the home folder"


class Uploaded(NamedTuple):
    shipment: Shipment
    told: str


def without_the_checkout(origin: Origin) -> Origin:
    lent = ("other_worktrees", "dependencies", "copied")
    return origin.model_copy(update={name: [] for name in lent} | {"checkout_tree": None})


def require_nothing_left_behind(origin: Origin, settings: Settings) -> None:
    """Commands that lacked these would fail for no fault of the change, or pass with their tests skipped."""
    for what, paths, remedy in (
        ("`copy` files", list(filter(path_filter(settings.copied), origin.copied)), "let `setup` make them, or "),
        ("LFS files", list(origin.large_files), ""),
    ):
        if paths:
            raise BurnishError(
                f"{what} do not travel to a bucket's workers: {listing(paths, 20)}; {remedy}{_STAY_HOME}"
            )


def upload(checkout: Checkout, store: RunStore, origin: Origin, *inputs: BaseModel) -> Uploaded:
    shipment, sent = ship(checkout, store, origin, trees_in(origin, *inputs))
    what = "the run's texts, the files that it starts from and their history"
    return Uploaded(shipment, f"{what}, to {store.shared.address('')} ({sent / 1000:,.0f} kB of git objects were new)")
