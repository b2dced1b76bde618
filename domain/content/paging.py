"""Cutting long text into pages that a model can ask for one by one."""

from collections.abc import Iterable
from itertools import islice

from domain.content.sizes import PAGE_BYTES


def page(lines: Iterable[str], offset: int, limit: int | None, column: int = 1, *, numbered: bool = False) -> str:
    """Lines from number `offset` on, the first from `column` on, and how to go on if they do not all fit."""
    shown: list[str] = []
    room = PAGE_BYTES
    for number, whole_line in enumerate(islice(lines, offset - 1, None), start=offset):
        line = whole_line if shown else whole_line[column - 1 :]
        label = f"{number}\t" if numbered else ""
        size = len(label) + len(line.encode()) + 1
        if shown and (size > room or len(shown) == limit):
            return "\n".join([*shown, f"[There is more: go on with offset={number}.]"])
        if size > room:
            piece = line.encode()[:room].decode(errors="ignore")
            return f"{label}{piece}\n[The line is longer: go on with offset={number}, column={column + len(piece)}.]"
        shown.append(label + line)
        room -= size
    return "\n".join(shown)
