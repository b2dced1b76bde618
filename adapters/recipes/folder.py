"""The files beside a workflow's own, frozen as one text so that any worker can give them to a command."""

import base64
import json
import os
from collections.abc import Iterator
from pathlib import Path

from domain.content.file_kinds import is_secret
from domain.content.sizes import megabytes
from domain.errors import BurnishError
from domain.recipe import limits


def pack(folder: Path) -> str:
    packed: list[tuple[str, int, str]] = []
    size = 0
    for file in _files(folder):
        status = file.stat()
        size += status.st_size
        if len(packed) == limits.FOLDER_FILES or size > limits.FOLDER_BYTES:
            raise BurnishError(
                f"{folder} is over the limit for $RELAY_PLAN_DIR of {limits.FOLDER_FILES} files and "
                f"{megabytes(limits.FOLDER_BYTES)}; give the workflow and its scripts a folder of their own"
            )
        try:
            content = base64.b64encode(file.read_bytes()).decode()
        except OSError as error:
            raise BurnishError(f"cannot read {file}: {error.strerror}; move it away from the workflow") from error
        packed.append((str(file.relative_to(folder)), status.st_mode & 0o555, content))
    return json.dumps(packed)


def unpack(packed: str, folder: Path) -> None:
    for name, mode, content in json.loads(packed):
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(base64.b64decode(content))
        file.chmod(mode | 0o400)


def _files(folder: Path) -> Iterator[Path]:
    """Not links, hidden files or secrets: a workflow may lie beside things that the sandbox hides."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if file.is_file() and not file.is_symlink() and not is_secret(str(file.relative_to(folder))):
                yield file
