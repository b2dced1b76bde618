"""The embedded server's database. Temporal lays out a new file and never migrates one, so its maker is remembered."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from adapters.programs import TEMPORAL, find_program
from adapters.storage.files import replace_file


class Maker(NamedTuple):
    program: str
    version: str


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "temporal.db"
        self._maker = folder / "maker.json"
        self._unfinished = folder / "unfinished"

    @property
    def maker(self) -> Maker | None:
        return Maker(**json.loads(self._maker.read_bytes())) if self._maker.exists() else None

    def program(self) -> Path:
        if (maker := self.maker) and os.access(maker.program, os.X_OK):
            return Path(maker.program)
        found = find_program(*TEMPORAL).absolute()
        # A package manager's link moves on to the next version. A link to another name is a launcher that reads it.
        return found.resolve() if found.resolve().name == found.name else found

    def prepare(self) -> None:
        """A file whose first server never came up holds no run, and may lack tables that no later one would add."""
        if self._unfinished.exists() or not self.path.exists():
            replace_file(self._unfinished, "")
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            self._maker.unlink(missing_ok=True)

    def note_maker(self, program: Path) -> None:
        if not self._maker.exists():
            version = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
            replace_file(self._maker, json.dumps(Maker(str(program), version.strip())._asdict()))

    def mark_finished(self) -> None:
        self._unfinished.unlink(missing_ok=True)

    def remedy(self) -> str | None:
        """What to do if the server does not start because of this file."""
        if self._unfinished.exists():
            return None
        maker = self.maker
        restore = f"put {maker.version} back at {maker.program}" if maker else "put the temporal that made it on PATH"
        return (
            f"If it cannot open its database, {restore}, or move {self.path} away: "
            "closed runs stay whole, and open ones end with their last checkpoint"
        )
