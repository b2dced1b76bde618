"""Which results were applied in a checkout. Contents cannot tell: a hook or a hand may have changed them since."""

import hashlib
from pathlib import Path

from adapters.git.checkout import Checkout
from domain.run import TreeId


def note_applied(checkout: Checkout, result: TreeId) -> None:
    file = _file(checkout, result)
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"{checkout.commit('HEAD') or ''} {_branch(checkout)}")


def was_applied(checkout: Checkout, result: TreeId) -> bool:
    """On this branch, whose commits may have been rewritten since, or on one that it grew from."""
    if not (file := _file(checkout, result)).exists():
        return False
    head, _, branch = file.read_text().partition(" ")
    return (bool(branch) and branch == _branch(checkout)) or checkout.has_in_history(head)


def _branch(checkout: Checkout) -> str:
    return ascii(name) if (name := checkout.branch()) else ""


def _file(checkout: Checkout, result: TreeId) -> Path:
    return checkout.clone.folder / "applied" / f"{result}-{hashlib.sha256(bytes(checkout.root)).hexdigest()[:16]}"
