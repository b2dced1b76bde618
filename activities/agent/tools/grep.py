"""Searching with git grep, reading no more of its output than is asked for."""

import re
from collections.abc import Iterator

from adapters.git.command import Git, literal
from domain.agent.tools import Search
from domain.content.globs import without_braces
from domain.errors import ToolError

_EXCERPT_BYTES = 300


def matching_lines(git: Git, asked: Search, source: str, path: str) -> Iterator[tuple[str, str]]:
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
