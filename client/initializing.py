"""Proposing and writing a repository's burnish.toml."""

import json
import os
from pathlib import Path

from adapters.documents import read_document
from adapters.git.checkout import Checkout
from client.setting_sources import REPOSITORY_FILE
from domain.errors import BurnishError
from domain.run.proposal import Project, propose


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
        self.values = {name: values[name] for name in ("workdir", "setup", "build", "verify") if values.get(name)}

    @property
    def flags(self) -> dict[str, str]:
        return {"workdir": "."} | self.values

    @property
    def text(self) -> str:
        """A JSON string is a TOML string."""
        return "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in self.values.items())

    def write(self) -> None:
        try:
            with self.file.open("x", encoding="utf-8") as file:
                file.write(self.text)
        except FileExistsError:
            raise self._exists() from None
        except OSError as error:
            raise BurnishError(f"cannot write {self.file}: {error.strerror}; mend that") from error

    def _exists(self) -> BurnishError:
        return BurnishError(f'{self.file} exists, and is left as it is; try it with "burnish doctor --verify"')


def _project(folder: Path, above: list[Path]) -> Project:
    def read(name: str) -> str:
        return read_document(folder / name, "file", may_be_empty=True) if (folder / name).is_file() else ""

    return Project({one.name for one in folder.iterdir()}, {one.name for up in above for one in up.iterdir()}, read)
