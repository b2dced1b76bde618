"""Writing files so that a crash leaves all or nothing."""

import os
import shutil
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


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
