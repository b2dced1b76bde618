"""What Burnish keeps on this machine: the home folder, which is a store unless a bucket is, and fetched programs."""

import asyncio
import errno
import os
import re
import shutil
import subprocess
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from platformdirs.unix import Unix

from burnish.content.text import one_line
from burnish.documents import read_config
from burnish.errors import BurnishError
from burnish.store.base import Journal, JournalEntry, Memory, Store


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


def is_plain_file(path: Path) -> bool:
    return not path.is_symlink() and path.is_file()


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        # Commands and overlay mounts leave folders that their owner may not enter.
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True, check=False)
        shutil.rmtree(folder, ignore_errors=True)


# The XDG folders on macOS too: "Application Support" has a space, which breaks the scripts of a virtual environment.
FOLDERS = Unix("burnish")
_resolved: Callable[[Path], Path] = cache(Path.resolve)  # A turn asks for the home folder many times.


def home_path() -> Path:
    return _resolved(Path(os.environ.get("BURNISH_HOME") or FOLDERS.user_data_path).expanduser().absolute())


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


class FolderStore:
    is_remote = False
    memory = Memory(0)

    def __init__(self, root: Path) -> None:
        self._root = root

    def get(self, key: str) -> bytes | None:
        # Building a Path costs more than the read.
        with suppress(FileNotFoundError, NotADirectoryError), open(self.address(key), "rb") as file:  # noqa: PTH123
            return file.read()
        return None

    def put(self, key: str, data: bytes, *, durable: bool = True) -> None:
        replace_file(self._root / key, data, sync=durable)

    def put_if_absent(self, key: str, data: bytes) -> bytes:
        held = self.get(key)
        return write_once(self._root / key, data) if held is None else held

    def list(self, prefix: str) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return sorted(entry.name for entry in os.scandir(self._root / prefix) if not entry.name.startswith("."))
        return []

    def sizes(self, prefix: str) -> dict[str, int]:
        files = (path for path in (self._root / prefix).rglob("[!.]*") if path.is_file())
        return {str(path.relative_to(self._root)): path.stat().st_size for path in files}

    def delete(self, prefix: str) -> None:
        path = self._root / prefix
        if path.is_dir():
            remove_folder(path)
        else:
            path.unlink(missing_ok=True)

    def delete_each(self, keys: Sequence[str]) -> None:
        for key in keys:
            (self._root / key).unlink(missing_ok=True)

    def journal(self, key: str) -> Journal:
        return _Lines(self._root / key)

    def backlog(self) -> None:
        return None

    def address(self, key: str) -> str:
        return f"{self._root}/{key}"

    def check(self) -> str:
        return "the home folder"  # Opening it has shown the rest.


@dataclass(frozen=True)
class _Lines:
    _path: Path

    def append(self, data: bytes) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab") as file:
            file.write(b"\n" + data)  # The break comes first, so that a torn line does not swallow the next.

    def read(self, position: int = 0) -> list[JournalEntry]:
        entries = []
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(position)
            for line in file:
                if line.strip():
                    entries.append(JournalEntry(position, line.strip()))
                position += len(line)
        return entries


_BUCKET_URL = re.compile(r"s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](/[\w=+-][\w.=+-]*)*/?", re.ASCII)
_LONGEST_URL = 500
_NOTE = "store"


def open_store(run: str | None = None) -> Store:
    if run and (run_folder(run) / "run.json").exists():
        return FolderStore(home_path())
    url = (run_folder(run) / _NOTE).read_text() if run and is_started_here(run) else _chosen_url()
    return _bucket(url) if url else FolderStore(home_path())


def note_started_here(run: str, store: Store) -> None:
    replace_file(run_folder(run) / _NOTE, store.address(""))


def is_started_here(run: str) -> bool:
    """With this home folder. It asks no bucket."""
    return (run_folder(run) / "run.json").exists() or (run_folder(run) / _NOTE).exists()


def started_in_buckets_since(moment: float) -> list[str]:
    return [note.parent.name for note in home_path().glob(f"runs/*/{_NOTE}") if note.stat().st_mtime > moment]


def runs_started_here() -> list[str]:
    return list(filter(is_started_here, FolderStore(home_path()).list("runs")))


def _chosen_url() -> str | None:
    """Read apart from the other settings, since commands that have no use for those need it too."""
    url, source = os.environ.get("BURNISH_STORE"), "BURNISH_STORE"
    if not url and (file := FOLDERS.user_config_path / "config.toml").exists():
        url, source = read_config(file).get("store"), f'"store" in {file}'
    if url and not (isinstance(url, str) and len(url) <= _LONGEST_URL and _BUCKET_URL.fullmatch(url.strip())):
        raise BurnishError(
            f"{source} is not valid: it should be like s3://bucket/prefix, with letters, digits and . _ = + - "
            f"in the prefix, and at most {_LONGEST_URL} characters"
        )
    return url.strip() if url else None


@cache
def _bucket(url: str) -> Store:
    from burnish.store.bucket import BucketStore

    return BucketStore(url)


TEMPORAL = ("temporal", "temporalio-cli")
BUBBLEWRAP = ("bwrap", "bubblewrap>=0.11")
SOCAT = ("socat", "socat")


def find_program(name: str, package: str) -> Path:
    return Path(found) if (found := shutil.which(name)) else fetched_program(name, package)


def fetched_program(name: str, package: str) -> Path:
    """conda-forge's build, in the user's cache."""
    from filelock import FileLock

    prefix = FOLDERS.user_cache_path / "programs" / name
    complete = prefix / "complete"
    if not complete.exists():
        try:
            prefix.mkdir(parents=True, exist_ok=True)
            # A thread of its own, because the caller's may be running an event loop.
            with FileLock(prefix.with_suffix(".lock")), ThreadPoolExecutor() as thread:
                if not complete.exists():
                    thread.submit(asyncio.run, _install(package, prefix)).result()
                    complete.touch()
        except Exception as error:  # py-rattler's errors share no base class.
            raise BurnishError(
                f"cannot fetch {name} from conda-forge ({one_line(str(error), 200)}); install it and put it on PATH"
            ) from error
    return prefix / "bin" / name


async def _install(package: str, prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    cache = FOLDERS.user_cache_path / "packages"
    records = await solve(
        ["conda-forge"], [package], Gateway(cache_dir=cache), virtual_packages=VirtualPackage.detect()
    )
    await install(records, prefix, cache_dir=cache, show_progress=False)
