"""The folder that holds all of Burnish's state, written so that a crash leaves all or nothing."""

import errno
import os
import shutil
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs.unix import Unix

from burnish.errors import BurnishError


@contextmanager
def _staged(path: Path, data: str | bytes, *, sync: bool) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with staged.open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        yield staged
    finally:
        staged.unlink(missing_ok=True)


def replace_file(path: Path, data: str | bytes, *, sync: bool = True) -> None:
    with _staged(path, data, sync=sync) as staged:
        staged.replace(path)


def write_once(path: Path, data: str | bytes) -> bytes:
    """The first writer wins, so a worker that was only frozen cannot replace its successor's work."""
    with _staged(path, data, sync=True) as staged, suppress(FileExistsError):
        os.link(staged, path)
    return path.read_bytes()


def remove_folder(folder: Path) -> None:
    if folder.exists():
        # Commands and overlay mounts leave folders that their owner may not enter.
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True, check=False)
        shutil.rmtree(folder, ignore_errors=True)


# The XDG folders on macOS too: "Application Support" has a space, which breaks the scripts of a virtual environment.
FOLDERS = Unix("burnish")


def home_path() -> Path:
    return Path(os.environ.get("BURNISH_HOME") or FOLDERS.user_data_path).expanduser().resolve()


def run_folder(run: str) -> Path:
    """For what a run keeps on this machine alone, such as its worker's log."""
    return home_path() / "runs" / run


def workspaces_folder(run: str) -> Path:
    return run_folder(run) / "work"


def setups_folder() -> Path:
    """For what `setup` has made on this machine for runs in a bucket."""
    return home_path() / "setups"


def stand_in_folder(repository: str) -> Path:
    """Where commands see a repository whose checkout is on another machine."""
    return home_path() / "stand-ins" / repository


FORMAT = 2
"""Of what is stored. runs/upgrades.py converts a run of an earlier one when a command first looks at it."""


def open_home() -> Path:
    """Create the home folder, or mark it as this version's, so that no earlier one misreads what is added to it."""
    home = home_path()
    try:
        if not home.exists():  # It may be inside a repository, as it often is in CI.
            write_once(home / ".gitignore", "*\n")
        if not (found := _format_of(home)):
            home.chmod(0o700)
        if found < FORMAT:
            replace_file(home / "format", f"{FORMAT}\n")
    except OSError as error:
        raise BurnishError(f"cannot use {home} as the home folder: {error.strerror}; set BURNISH_HOME") from error
    if found > FORMAT:
        raise BurnishError(
            f"{home} has format {found}, from a newer Burnish than this one (format {FORMAT}); "
            "upgrade Burnish, or set BURNISH_HOME to another folder"
        )
    return home


def _format_of(home: Path) -> int:
    marker = home / "format"
    text = marker.read_text("utf-8-sig", errors="replace").strip() if marker.exists() else "0"
    if not text.isdecimal():
        raise BurnishError(f"{marker} does not hold a format's number; restore it, or set BURNISH_HOME elsewhere")
    return int(text)


_LEAST_FREE_BYTES = 256 * 1024


def is_disk_full(error: Exception) -> bool:
    """Git says so only in words, so the disk itself is looked at too."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    with suppress(OSError):
        disk = shutil.disk_usage(home_path())
        return disk.free < _LEAST_FREE_BYTES < disk.total
    return False
