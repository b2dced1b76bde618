"""Which store to use: the one that a run was started in, or else the one that the user has set."""

import os
import re
import tomllib
from functools import cache

from burnish.documents import read_document
from burnish.errors import BurnishError
from burnish.store.base import Store
from burnish.store.folder import FolderStore
from burnish.store.home import FOLDERS, home_path, replace_file, run_folder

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
        try:
            url = tomllib.loads(read_document(file, "config file", may_be_empty=True)).get("store")
        except tomllib.TOMLDecodeError as error:
            raise BurnishError(f"{file} is not valid TOML: {error}; mend that line") from error
        source = f'"store" in {file}'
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
