"""Finding workflows and actors by name, and freezing the files beside a workflow's own."""

import base64
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from burnish.content.file_kinds import is_secret
from burnish.content.sizes import megabytes
from burnish.content.text import storable
from burnish.documents import read_document
from burnish.errors import BurnishError
from burnish.store.home import FOLDERS, is_plain_file
from burnish.workflows.markdown.format import FOLDER_BYTES, FOLDER_FILES
from burnish.workflows.markdown.source import Source

Kind = Literal["workflow", "actor"]

SHIPPED = Path(__file__).with_name("shipped")
IN_REPOSITORY = ".burnish"


def _folders(kind: Kind, root: Path | None) -> list[Path | None]:
    """In the order in which they count: the repository's, the user's, pi-relay's two, and ours."""
    ours, theirs = f"{kind}s", {"workflow": "plans", "actor": "actors"}[kind]
    return [
        root and root / IN_REPOSITORY / ours,
        FOLDERS.user_config_path / ours,
        root and root / ".pi/pi-relay" / theirs,
        Path.home() / ".pi/agent/pi-relay" / theirs,
        SHIPPED / ours,
    ]


def read_source(file: Path, kind: Kind) -> Source:
    return Source(storable(str(file)), read_document(file, f"{kind} file"))


class Catalogue(Mapping[str, Source]):
    """A file is read whole only when it is asked for, so a broken one stops nobody who does not use it."""

    def __init__(self, kind: Kind, root: Path | None, first: Path | None = None) -> None:
        self._kind = kind
        self.files: dict[str, Path] = {}
        for folder in filter(None, [first, *_folders(kind, root)]):
            for name, file in _named_files(folder, kind):
                self.files.setdefault(name, file)

    def __getitem__(self, name: str) -> Source:
        return read_source(self.files[name], self._kind)

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


def _named_files(folder: Path, kind: Kind) -> Iterator[tuple[str, Path]]:
    """A file goes by the name in its front matter.

    A broken one goes by its own, so that asking for it shows its fault instead of running the next of that name.
    """
    files = sorted(file for file in folder.glob("[!.]*.md") if file.is_file() and file.name != "README.md")
    if len(files) > FOLDER_FILES:
        raise BurnishError(f"{folder} has more than the limit of {FOLDER_FILES} {kind} files; move some out")
    for file in files:
        name = None
        with suppress(BurnishError):
            front = read_source(file, kind).front_matter().data
            name = front.get("name") if isinstance(front, dict) else None
        yield storable(name if isinstance(name, str) else file.stem), file


def pack(folder: Path) -> str:
    packed: list[tuple[str, int, str]] = []
    size = 0
    for file in _files(folder):
        status = file.stat()
        size += status.st_size
        if len(packed) == FOLDER_FILES or size > FOLDER_BYTES:
            raise BurnishError(
                f"{folder} is over the limit for $RELAY_PLAN_DIR of {FOLDER_FILES} files and "
                f"{megabytes(FOLDER_BYTES)}; give the workflow and its scripts a folder of their own"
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
            if is_plain_file(file) and not is_secret(str(file.relative_to(folder))):
                yield file
