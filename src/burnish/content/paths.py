"""Paths as users and models write them, confined to the repository."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from posixpath import join, normpath
from typing import NamedTuple

from burnish.errors import ToolError

_MAX_LINKS = 20
_MAX_DEPTH = 100
_MAX_LENGTH = 2000


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def named_in(command: str, workdir: str) -> list[str]:
    """Each word of a command as the file or the Python module that it may be, by its path from the root."""
    words = re.findall(r"[\w./-]+", command)
    return [normpath(join(workdir, path)) for word in words for path in (word, f"{word.replace('.', '/')}.py")]


def confine(path: str, read_link: Callable[[str], str | None], *, root: str = "", follow_last: bool = True) -> str:
    """The repository path that `path` names once its links are followed; the empty string is the root.

    `read_link` gives the target of a link, and None for anything else. An absolute path counts as inside
    only below `root`, which is where commands see the repository.
    """

    def parts_of(name: str) -> list[str]:
        if name.startswith("/"):
            if not root or not is_within(name, [root]):
                raise ToolError(f"{path} leaves the repository; use a path relative to its root")
            walked.clear()
        relative = name.removeprefix(root) if name.startswith("/") else name
        return [part for part in relative.split("/") if part not in ("", ".")]

    if "\0" in path:
        raise ToolError("a path cannot hold a NUL character")
    if path.count("/") > _MAX_DEPTH or len(path) > _MAX_LENGTH:
        raise ToolError("the path is too long")
    walked: list[str] = []
    ahead, links = parts_of(path), 0
    while ahead:
        part = ahead.pop(0)
        if part == "..":
            if not walked:
                raise ToolError(f"{path} leaves the repository")
            walked.pop()
        elif _names_git_folder(part):
            raise ToolError(f"{path} enters .git, which is off limits")
        elif len(part.encode(errors="replace")) > 255:
            raise ToolError("a file name can have at most 255 bytes")
        elif (ahead or follow_last) and (target := read_link("/".join([*walked, part]))) is not None:
            links += 1
            if links > _MAX_LINKS:
                raise ToolError(f"{path} goes through too many links")
            ahead = parts_of(target) + ahead
        else:
            walked.append(part)
    return "/".join(walked)


def _names_git_folder(name: str) -> bool:
    """Some file systems ignore case, invisible characters and trailing dots, so git refuses all of these."""
    visible = "".join(filter(str.isprintable, name)).lower()
    return any(piece.split(":")[0].rstrip(". ") in (".git", "git~1") for piece in visible.split("\\"))


MOST_GLOBS = 200
LONGEST_GLOB = 500


def without_braces(glob: str) -> list[str]:
    """`*.{js,ts}` as two globs, since git knows no braces."""
    return list(islice(_choices(glob[:LONGEST_GLOB]), MOST_GLOBS))


def _choices(glob: str) -> Iterator[str]:
    if braces := re.search(r"\{([^{}]*)\}", glob):
        for choice in braces[1].split(","):
            yield from _choices(glob[: braces.start()] + choice + glob[braces.end() :])
    else:
        yield glob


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
