"""Running setup, build and verify as a run would, with no model, no key and no Temporal."""

import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from adapters.git.checkout import Checkout
from adapters.git.snapshot import freeze_git_facts, take_snapshot
from adapters.git.steering import SteeringFiles
from adapters.sandbox.checking import check_start
from adapters.storage.files import remove_folder
from adapters.storage.folder import FolderStore
from adapters.storage.home import open_home, run_folder
from adapters.storage.runs import RunStore
from client.settings import load_settings
from client.starting.commands import command_facts, with_workdir
from domain.errors import BurnishError
from domain.run import RunRecord
from domain.run.commands import CommandResult


class Trial:
    def __init__(self, folder: Path, flags: Mapping[str, Any]) -> None:
        open_home()
        self._checkout = Checkout.containing(folder)
        flags = with_workdir({**flags, "task_queue": ""}, folder, self._checkout.root)
        self._settings = load_settings(flags, SteeringFiles(self._checkout))
        if not self._settings.verify:
            raise BurnishError('there is no verify command; pass --verify "CMD", or run "burnish init"')
        self._verify = self._settings.verify
        self._origin = take_snapshot(self._checkout, self._settings.copied)
        self._checkout.require_contents(self._origin.tree)
        self.facts = [*command_facts(self._origin, self._settings, folder), ("Verify", self._verify)]

    def run(self) -> CommandResult:
        with self._store() as store:
            return check_start(store, self._verify, self._origin.tree)

    @contextmanager
    def _store(self) -> Iterator[RunStore]:
        """Apart from the real runs, so that no command lists it."""
        with tempfile.TemporaryDirectory() as folder:
            store = RunStore(f"trial-{secrets.token_hex(3)}", FolderStore(Path(folder)))
            freeze_git_facts(self._checkout, store)
            about = {"workflow": "Trial", "title": self._verify, "started": datetime.now(UTC)}
            store.save_record(RunRecord(id=store.id, origin=self._origin, settings=self._settings, **about))
            try:
                yield store
            finally:
                remove_folder(run_folder(store.id))
