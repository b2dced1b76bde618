"""From the many ways in which a model names a place in the code to the one that the repository has."""

import re
from collections.abc import Callable, Iterator
from posixpath import normpath
from typing import NamedTuple

_LONGEST = 2000
_LINE = re.compile(r"(?::L?|#L|,? line )(\d{1,9})(?:[-:]L?\d+)?$")


class Location(NamedTuple):
    path: str
    line: int | None


def locate(named: str, has_path: Callable[[str], bool]) -> Location | None:
    """The name as it stands comes first, since a folder may be called `b` and a file `notes:1`."""
    named = named[:_LONGEST]
    bare = named.strip("`'\" ").removeprefix("file://").replace("\\", "/")
    readings = [Location(named, None), Location(bare, None)]
    if line := _LINE.search(bare):
        readings.append(Location(bare[: line.start()], int(line[1])))
    return next((one._replace(path=path) for one in readings for path in _spellings(one.path) if has_path(path)), None)


def _spellings(path: str) -> Iterator[str]:
    """An absolute path starts with some folder that holds the repository, and a path in a diff with a/ or b/."""
    parts = [part for part in normpath(path).split("/") if part not in ("", ".")]
    droppable = len(parts) if path.startswith("/") else int(path.startswith(("a/", "b/")))
    return ("/".join(parts[start:]) for start in range(droppable + 1) if parts[start:])
