"""Changing several files of a working tree, all or none.

The new files are first written in full to a folder in the working tree, and then renamed into place. The old ones
are kept there until the last rename, so that a failure, or the next attempt after a kill, can put them back.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from adapters.git.checkout import Checkout
from adapters.storage.files import replace_file


class _Move(BaseModel):
    path: str
    """In hexadecimal, since a file's name need not be text."""
    new: tuple[int, int, int] | None
    """The inode, size and time of the file that is put there. None removes."""


_JOURNAL = TypeAdapter(list[_Move])


class Swap:
    def __init__(self, checkout: Checkout) -> None:
        self._root = checkout.root
        self._folder = checkout.root / ".burnish-apply"
        self._journal = checkout.git_path("burnish-apply.json")  # Where no commit can put one.
        self._old = self._folder / "old"
        self.new = self._folder / "new"
        """Where the caller writes the new files, each under its own path."""

    def begin(self) -> None:
        self._folder.mkdir()
        (self._folder / ".gitignore").write_text("*\n")
        self._old.mkdir()

    def carry_out(self, removed: Sequence[str], written: Sequence[str]) -> None:
        for file in (self.new / path for path in written if not (self.new / path).is_symlink()):
            with file.open("rb") as opened:
                os.fsync(opened.fileno())
        stamps = dict.fromkeys(removed) | {path: _stamp(self.new / path) for path in written}
        moves = [_Move(path=os.fsencode(path).hex(), new=stamp) for path, stamp in stamps.items()]
        replace_file(self._journal, _JOURNAL.dump_json(moves))
        for number, (path, stamp) in enumerate(stamps.items()):
            target = self._root / path
            if os.path.lexists(target):
                _set_aside(target, self._old / str(number), stays=stamp is not None)
            if stamp:
                target.parent.mkdir(parents=True, exist_ok=True)
                (self.new / path).replace(target)
        self._journal.unlink()
        for path in removed:
            self._prune(self._root / path)

    def clear_up(self) -> None:
        """Undo a swap that did not finish. A file that has been edited since stays as it is."""
        moves = _JOURNAL.validate_json(self._journal.read_bytes()) if self._journal.exists() else []
        for number, move in reversed(list(enumerate(moves))):
            target, old = self._root / os.fsdecode(bytes.fromhex(move.path)), self._old / str(number)
            is_ours = move.new is not None and _stamp(target) == move.new
            if is_ours and (not os.path.lexists(old) or is_folder(old)):
                target.unlink()
            if os.path.lexists(old) and (is_ours or not os.path.lexists(target)):
                target.parent.mkdir(parents=True, exist_ok=True)
                old.replace(target)
            self._prune(target)
        self._journal.unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _prune(self, file: Path) -> None:
        """Git keeps no empty folders, but for the one that the user stands in."""
        for folder in file.parents:
            with suppress(OSError):
                if folder in (self._root, Path.cwd()):
                    return
                folder.rmdir()


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _set_aside(path: Path, aside: Path, *, stays: bool) -> None:
    """With a second name, a file that is about to be replaced is never missing. A folder cannot have one."""
    if stays:
        with suppress(OSError):
            os.link(path, aside, follow_symlinks=False)
            return
    path.rename(aside)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        facts = path.lstat()
        return facts.st_ino, facts.st_size, facts.st_mtime_ns
    return None
