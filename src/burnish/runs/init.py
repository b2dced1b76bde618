"""Trying the commands that a project's files suggest, and writing burnish.toml."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from burnish.content.projects import Project, propose
from burnish.core.commands import CommandResult
from burnish.documents import read_document
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.rule_files import RuleFiles
from burnish.git.snapshot import take_snapshot
from burnish.runs.start.preflight import command_facts, with_workdir
from burnish.runs.trust import require_trust, trust
from burnish.sandbox.checking import store_for_a_trial
from burnish.settings import REPOSITORY_FILE, load_settings
from burnish.store.home import open_home
from burnish.verify.verifier import Verifier


class NewSettings:
    """For the project in a folder, or else the nearest above it.

    Commands that the user gives outrank the proposal, and their verify is for the folder in which they stand.
    """

    def __init__(self, folder: Path, given: dict[str, str]) -> None:
        root, folder = Checkout.containing(folder).root, folder.resolve()
        self.file = root / REPOSITORY_FILE
        if os.path.lexists(self.file):
            raise self._exists()
        folders = [one for one in (folder, *folder.parents) if one.is_relative_to(root)]
        proposals = ((one, propose(_project(one, folders[index + 1 :]))) for index, one in enumerate(folders))
        self.folder, proposal = next((found for found in proposals if found[1] or "verify" in given), (folder, None))
        if not proposal and "verify" not in given:
            raise BurnishError(
                f"found no tests of a Python, Node, Rust, Go, Maven or Make project in {folder}; "
                'run this in the project\'s own folder, or name the command with --verify "CMD"'
            )
        values = (proposal._asdict() if proposal else {}) | given
        values["workdir"] = str(self.folder.relative_to(root)) if self.folder != root else None
        self.checks = list(proposal.checks) if proposal and "verify" not in given else []
        self.left_out: list[str] = []
        self.values = {name: values[name] for name in ("workdir", "setup", "build", "verify") if values.get(name)}

    @property
    def flags(self) -> dict[str, str]:
        return {"workdir": "."} | self._all_values

    @property
    def _all_values(self) -> dict[str, str]:
        """The tests come first, so that each has a result whatever a linter says."""
        checks = (check for check in self.checks if check not in self.left_out)
        return self.values | {"verify": " && ".join([self.values["verify"], *checks])}

    @property
    def text(self) -> str:
        """A JSON string is a TOML string."""
        lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in self._all_values.items()]
        return "".join([*lines, *(f"# Add this to verify once it passes: {check}\n" for check in self.left_out)])

    def write(self) -> None:
        try:
            with self.file.open("x", encoding="utf-8") as file:
                file.write(self.text)
        except FileExistsError:
            raise self._exists() from None
        except OSError as error:
            raise BurnishError(f"cannot write {self.file}: {error.strerror}; mend that") from error
        trust(self.file.parent)

    def _exists(self) -> BurnishError:
        return BurnishError(f'{self.file} exists, and is left as it is; try it with "burnish doctor --verify"')


def _project(folder: Path, above: list[Path]) -> Project:
    def read(name: str) -> str:
        return read_document(folder / name, "file", may_be_empty=True) if (folder / name).is_file() else ""

    return Project({one.name for one in folder.iterdir()}, {one.name for up in above for one in up.iterdir()}, read)


class VerifyTrial:
    def __init__(self, folder: Path, flags: Mapping[str, Any]) -> None:
        open_home()
        self._checkout = Checkout.containing(folder)
        flags = with_workdir({**flags, "task_queue": ""}, folder, self._checkout.root)
        self._settings = load_settings(flags, files := RuleFiles(self._checkout))
        if not self._settings.verify:
            raise BurnishError('there is no verify command; pass --verify "CMD", or run "burnish init"')
        require_trust(self._settings, files, {**flags, "budget": 0})  # It spends nothing.
        self._verify = self._settings.verify
        self._origin = take_snapshot(self._checkout, self._settings.copied)
        self._checkout.require_contents(self._origin.tree)
        self.facts = [*command_facts(self._origin, self._settings, folder), ("Verify", self._verify)]

    def run(self) -> CommandResult:
        with store_for_a_trial(self._checkout, self._origin, self._settings) as store:
            return Verifier(store, self._verify).verify_start(self._origin.tree)
