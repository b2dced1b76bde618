"""Collecting from a bucket what its workers cannot deliver: the branch, the plan's files and the report."""

import hashlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from burnish.content.ids import trees_in
from burnish.core.progress import Outcome, Progress
from burnish.core.record import Shipment
from burnish.core.view import RunView
from burnish.errors import BurnishError
from burnish.store.base import StoreFault
from burnish.store.choice import is_started_here
from burnish.store.home import replace_file, run_folder, write_once
from burnish.store.outbox import Posted, posted, posted_names
from burnish.store.runs import REPORT, RunStore
from burnish.workflows.refine_plan.files import is_artifact
from burnish.workflows.runtime.view import stored_view

if TYPE_CHECKING:  # GitPython is slow to load, and `status` seldom needs it.
    from burnish.git.checkout import Checkout

_log = logging.getLogger("burnish")


def adopt(store: RunStore, checkout: "Checkout") -> None:
    """Let the checkout stand for the one that the run started in, if it is a clone of the same repository."""
    shipment = store.record.shipment
    if shipment and checkout.git_dir != store.record.origin.git_dir and any(map(checkout.commit, shipment.landmarks)):
        store.use_checkout(checkout.root, checkout.git_dir)


def collected_view(store: RunStore, progress: Progress) -> RunView:
    """Each thing is collected once for a checkout, so what the user deletes stays deleted."""
    view = stored_view(store, progress)
    if not (shipment := store.record.shipment):
        return view
    collector = _Collector(store, shipment)
    if collector.has_checkout:
        collector.files(is_last=isinstance(progress, Outcome))
        view.details = {name: collector.moved(value) for name, value in view.details.items()}
    if isinstance(progress, Outcome):
        view.branch = view.branch if collector.has_checkout and collector.branch(progress) else None
        view.report = view.report and collector.report(progress)
    return view


class _Collector:
    def __init__(self, store: RunStore, shipment: Shipment) -> None:
        self._store, self._origin, self._first_root = store, store.record.origin, shipment.root
        self.has_checkout = self._origin.git_dir.exists()
        self._notes = run_folder(store.id) / "collected" / hashlib.sha256(bytes(self._origin.git_dir)).hexdigest()[:16]

    def branch(self, outcome: Outcome) -> bool:
        from burnish.git.branch import create_branch
        from burnish.git.packs import fetch_checkpoints

        try:
            fetch_checkpoints(self._store, trees_in(outcome.commits))
            if not (note := self._notes / f"branch-{outcome.ending}").exists():
                create_branch(self._store.record.for_ending(outcome.ending), outcome.commits)
                replace_file(note, "")
        except StoreFault:
            raise
        except BurnishError as error:
            _log.warning("The branch of %s was not made, and the next command tries again: %s", self._store.id, error)
            return False
        return True

    def report(self, outcome: Outcome) -> str:
        if not (path := run_folder(self._store.id) / REPORT).exists() or outcome.ending > 1:
            replace_file(path, self._store.require(REPORT))
        return str(path)

    def files(self, *, is_last: bool) -> None:
        if (self._notes / "files").exists():
            return
        new = [name for name in posted_names(self._store) if not (self._notes / name).exists()]
        for name in new:
            if self._write(posted(self._store, name)):
                replace_file(self._notes / name, "")
        if is_last and all((self._notes / name).exists() for name in new):
            replace_file(self._notes / "files", "")

    def moved(self, value: object) -> object:
        """A path in the starter's checkout, as it is in this one."""
        is_path = isinstance(value, str) and value.startswith(f"{self._first_root}/")
        return str(self._origin.root / Path(str(value)).relative_to(self._first_root)) if is_path else value

    def _write(self, file: Posted) -> bool:
        """Workers name these, so they can add nothing but a plan's files, and replace nothing."""
        path = Path(str(self.moved(str(file.path))))
        is_inside = path.resolve().is_relative_to(self._origin.root)
        if not is_artifact(path) or ".git" in path.parts or not (is_inside or is_started_here(self._store.id)):
            return True
        try:
            if write_once(path, file.text) != file.text.encode():
                _log.warning("%s is there already, and was left as it is", path)
        except OSError as error:
            _log.warning("Cannot write %s (%s); the next command tries again", path, error.strerror)
            return False
        return True
