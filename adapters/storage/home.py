"""The folder that holds all of Burnish's state."""

import os
from pathlib import Path

from platformdirs.unix import Unix

from adapters.storage.files import write_once
from adapters.storage.folder import FolderStore
from adapters.storage.store import Store
from domain.errors import BurnishError

FORMAT = 1

# The XDG folders on macOS too: "Application Support" has a space, which breaks the scripts of a virtual environment.
FOLDERS = Unix("burnish")


def home_path() -> Path:
    return Path(os.environ.get("BURNISH_HOME") or FOLDERS.user_data_path).expanduser().resolve()


def open_store() -> Store:
    return FolderStore(home_path())


def run_folder(run: str) -> Path:
    """For what a run keeps on this machine alone, such as its worker's log."""
    return home_path() / "runs" / run


def workspaces_folder(run: str) -> Path:
    return run_folder(run) / "work"


def open_home() -> Path:
    """Create the home folder, or check that this version can read it."""
    home = home_path()
    marker = home / "format"
    try:
        if not marker.exists():
            if not home.exists():  # It may be inside a repository, as it often is in CI.
                write_once(home / ".gitignore", "*\n")
            home.chmod(0o700)
            write_once(marker, f"{FORMAT}\n")
        found = marker.read_text(errors="replace").strip()
    except OSError as error:
        raise BurnishError(f"cannot use {home} as the home folder: {error.strerror}; set BURNISH_HOME") from error
    if found != str(FORMAT):
        raise BurnishError(
            f"{home} has format {found}, from a newer Burnish than this one (format {FORMAT}); "
            "upgrade Burnish, or set BURNISH_HOME to another folder"
        )
    return home
