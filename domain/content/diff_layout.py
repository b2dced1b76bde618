"""How a diff is laid out for the agent that reads it."""

import re
from collections.abc import Iterator

_GOLDEN_SECTION = 0.618


def numbered(diff: str) -> str:
    """Each line of the new version starts with its number and a tab, as in read_file, so that findings can cite it."""
    return "\n".join(_numbered(diff.split("\n")))


def _numbered(lines: list[str]) -> Iterator[str]:
    number = None
    for line in lines:
        if hunk := re.match(r"@@ \S+ \+(\d+)", line):
            number = int(hunk[1])
        elif line.startswith("diff --git "):
            number = None
        if number is None or not line.startswith((" ", "+", "-")):
            yield line
        elif line.startswith("-"):
            yield f"\t{line}"
        else:
            yield f"{number}\t{line}"
            number += 1


def rotated(diff: str, seed: int) -> str:
    """The same files from another start, since what comes first is read best. Seeds in a row give different starts."""
    before, *files = re.split(r"(?m)^(?=diff --git )", diff)
    start = seed * round(len(files) * _GOLDEN_SECTION) % len(files) if files else 0
    return "".join([before, *files[start:], *files[:start]])
