"""The store that is a folder: by default, the home folder."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from burnish.store.base import Journal, JournalEntry, Memory
from burnish.store.home import remove_folder, replace_file, write_once


class FolderStore:
    is_remote = False
    memory = Memory(0)

    def __init__(self, root: Path) -> None:
        self._root = root

    def get(self, key: str) -> bytes | None:
        # Building a Path costs more than the read.
        with suppress(FileNotFoundError, NotADirectoryError), open(self.address(key), "rb") as file:  # noqa: PTH123
            return file.read()
        return None

    def put(self, key: str, data: bytes, *, durable: bool = True) -> None:
        replace_file(self._root / key, data, sync=durable)

    def put_if_absent(self, key: str, data: bytes) -> bytes:
        held = self.get(key)
        return write_once(self._root / key, data) if held is None else held

    def list(self, prefix: str) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return sorted(entry.name for entry in os.scandir(self._root / prefix) if not entry.name.startswith("."))
        return []

    def sizes(self, prefix: str) -> dict[str, int]:
        files = (path for path in (self._root / prefix).rglob("[!.]*") if path.is_file())
        return {str(path.relative_to(self._root)): path.stat().st_size for path in files}

    def delete(self, prefix: str) -> None:
        path = self._root / prefix
        if path.is_dir():
            remove_folder(path)
        else:
            path.unlink(missing_ok=True)

    def delete_each(self, keys: Sequence[str]) -> None:
        for key in keys:
            (self._root / key).unlink(missing_ok=True)

    def journal(self, key: str) -> Journal:
        return _Lines(self._root / key)

    def address(self, key: str) -> str:
        return f"{self._root}/{key}"

    def check(self) -> str:
        return "the home folder"  # Opening it has shown the rest.


@dataclass(frozen=True)
class _Lines:
    _path: Path

    def append(self, data: bytes) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as file:
            file.write(b"\n" + data)  # The break comes first, so that a torn line does not swallow the next.

    def read(self, position: int = 0) -> list[JournalEntry]:
        entries = []
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(position)
            for line in file:
                if line.strip():
                    entries.append(JournalEntry(position, line.strip()))
                position += len(line)
        return entries
