"""Searching with git grep, reading no more of its output than is asked for."""

from collections.abc import Iterator

from adapters.git.command import Git
from domain.errors import ToolError

_EXCERPT_BYTES = 300


def matching_lines(git: Git, pattern: str, *where: str) -> Iterator[str]:
    with git.process(
        "grep", "-I", "-z", "--line-number", "--column", "--perl-regexp", "-e", pattern, *where
    ) as process:
        assert process.stdout and process.stderr
        for row in process.stdout:
            if row.count(b"\0") < 3:  # The start of a file name that has a line break in it.
                continue
            path, number, column, line = row.rstrip(b"\r\n").split(b"\0", 3)
            if len(line) > _EXCERPT_BYTES:
                start = max(int(column) - _EXCERPT_BYTES // 3, 0)
                line = b"[near column " + column + b"] " + line[start : start + _EXCERPT_BYTES]
            yield b":".join([path, number, line]).decode(errors="replace")
        if process.wait() > 1:
            raise ToolError(f"the search failed: {process.stderr.read(500).decode(errors='replace')}")
