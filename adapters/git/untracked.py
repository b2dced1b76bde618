"""A folder and its index: what is staged, and which of the rest is work, a dependency or unfit for a checkpoint."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from adapters.git.command import Git, nul_separated
from domain.content.file_kinds import CACHES, DEPENDENCY_FOLDERS
from domain.content.sizes import UNTRACKED_FILE_BYTES, megabytes
from domain.errors import BurnishError

NEVER_WORK = (*CACHES, *DEPENDENCY_FOLDERS)


def untracked_work(git: Git, *options: str) -> list[str]:
    """New files that someone meant to write: not ignored, not a cache, not an installed dependency."""
    paths = git.fields(*options, "ls-files", "-z", "--others", "--exclude-standard", *excluding(NEVER_WORK))
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))
    return [path for path in paths if not path.startswith(environments)]


def outside_the_tree(git: Git) -> list[str]:
    """What the index does not have, with a folder standing for all that is in it."""
    return [path.rstrip("/") for path in git.fields("ls-files", "-z", "--others", "--directory")]


def is_dependency_folder(path: Path) -> bool:
    with suppress(PermissionError):
        return path.is_dir() and (path.name in DEPENDENCY_FOLDERS or (path / "pyvenv.cfg").exists())
    return False


def unfit(root: Path, path: str) -> str | None:
    if path.endswith("/"):
        return "a repository of its own"
    try:
        size = (root / path).lstat().st_size
    except OSError as error:
        raise BurnishError(f"cannot read {path}: {error.strerror}; try again when nothing is changing it") from error
    return f"over {megabytes(UNTRACKED_FILE_BYTES)}" if size > UNTRACKED_FILE_BYTES else None


def add_files(git: Git, paths: Sequence[str]) -> None:
    if paths:
        git("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_separated(paths))


def overlooked(git: Git) -> dict[str, list[str]]:
    """The files whose edits git has been told not to see, by the option of update-index that told it."""
    rows = [row for row in git.fields("ls-files", "-z", "-v") if row[0] != "H"]
    return {
        "assume-unchanged": [row[2:] for row in rows if row[0].islower()],
        "skip-worktree": [row[2:] for row in rows if row[0] in "Ss"],
    }


def stop_overlooking(git: Git, is_wanted: Callable[[str], bool] = bool) -> list[str]:
    """In a scratch index. Files that a sparse checkout leaves out stay as they are, and do not count as deleted."""
    seen = []
    for flag, paths in overlooked(git).items():
        if present := [path for path in paths if is_wanted(path) and os.path.lexists(git.folder / path)]:
            git("update-index", f"--no-{flag}", "-z", "--stdin", stdin=nul_separated(present))
            seen += present
    return seen


def edited(git: Git) -> list[str]:
    """The files that differ from the index."""
    git("update-index", "-q", "--ignore-submodules", "--refresh", allow=(1,))
    return git.fields("diff-files", "-z", "--name-only", "--ignore-submodules")


def excluding(patterns: Sequence[str]) -> list[str]:
    return [f"--exclude={pattern}" for pattern in patterns]


def staged(git: Git, *pathspec: str) -> Iterator[tuple[str, str, str]]:
    for row in git.fields("ls-files", "-z", "--stage", "--", *pathspec):
        facts, path = row.split("\t", 1)
        mode, blob, _ = facts.split()
        yield mode, blob, path
