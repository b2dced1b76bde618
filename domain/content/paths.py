"""Confining a path to the repository."""

import re
from collections.abc import Callable, Iterable
from posixpath import join, normpath

from domain.errors import ToolError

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
