"""Searching with git grep, and reading the checkout's installed dependencies, which are in no checkpoint."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from burnish.content.file_kinds import is_secret
from burnish.content.paths import is_within, without_braces
from burnish.content.sizes import FILE_BYTES
from burnish.core.record import Origin
from burnish.errors import ToolError
from burnish.git.command import Git, literal

_EXCERPT_BYTES = 300


class Query(NamedTuple):
    pattern: str
    glob: str
    context: int


def matching_lines(git: Git, asked: Query, source: str, path: str) -> Iterator[tuple[str, str]]:
    """Each line's file, and the rest as grep writes it: `:7:a match`, `-8-its context`."""
    options = ("-I", "-z", "--line-number", "--column", "--perl-regexp", f"--context={asked.context}")
    with git.process("grep", *options, "-e", asked.pattern, source, *_files(path, asked.glob)) as process:
        assert process.stdout and process.stderr
        for row in process.stdout:
            # Other rows part two groups, or are the start of a file name that has a line break in it.
            match row.rstrip(b"\r\n").split(b"\0", 3):
                case [file, number, column, line] if column.isdigit():
                    shown = b":" + number + b":" + _excerpt(line, int(column))
                case [file, number, line, *_]:
                    shown = b"-" + number + b"-" + _excerpt(line, 1)
                case _:
                    continue
            yield file.decode(errors="replace").removeprefix(f"{source}:"), shown.decode(errors="replace")
        if process.wait() > 1:
            raise ToolError(f"the search failed: {process.stderr.read(500).decode(errors='replace')}")


def _files(path: str, glob: str) -> list[str]:
    if not glob:
        return literal(path)
    folder = re.sub(r"[][*?\\]", r"\\\g<0>", f"{path}/" if path else "")
    below = glob.removeprefix("./").removeprefix(f"{path}/")
    return ["--", *(f":(glob){folder}**/{choice}" for choice in without_braces(below))]


def _excerpt(line: bytes, column: int) -> bytes:
    if len(line) <= _EXCERPT_BYTES:
        return line
    start = max(column - _EXCERPT_BYTES // 3, 0)
    return b"[near column %d] " % column + line[start : start + _EXCERPT_BYTES]


class InstalledFolder:
    def __init__(self, origin: Origin) -> None:
        self._root = origin.root
        self._allowed = [(origin.root / folder).resolve() for folder in origin.dependencies]

    def read(self, path: str) -> bytes:
        file = self._confined(path)
        if not file.is_file() or is_secret(file.name) or file.stat().st_size > FILE_BYTES:
            raise ToolError(f"{path} is not a file that can be read")
        return file.read_bytes()

    def names(self, path: str) -> list[str]:
        """One level only: all that is below node_modules would fill hundreds of pages."""
        folder = self._confined(path)
        if not folder.is_dir():
            return [path]
        return sorted(f"{path}/{entry.name}{'/' if entry.is_dir() else ''}" for entry in folder.iterdir())

    def search(self, asked: Query, path: str) -> Iterator[str]:
        target = self._confined(path)
        folder, name, shown = (target, "", path) if target.is_dir() else (target.parent, target.name, Path(path).parent)
        asked = asked._replace(glob="") if name else asked
        git = Git(folder).using(GIT_CEILING_DIRECTORIES=folder.parent)
        for file, rest in matching_lines(git, asked, "--no-index", name):
            if not is_secret(file):
                yield f"{shown}/{file}{rest}"

    def _confined(self, path: str) -> Path:
        real = (self._root / path).resolve()
        if not any(real.is_relative_to(folder) for folder in self._allowed):
            raise ToolError(f"{path} is a link that leaves the installed dependencies")
        if not real.exists():
            raise ToolError(f"{path} does not exist")
        return real


def installed_folder(origin: Origin, path: str) -> InstalledFolder | None:
    return InstalledFolder(origin) if is_within(path, origin.dependencies) else None
