"""Finding workflows and actors by name."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from adapters.documents import read_document
from adapters.storage.home import FOLDERS
from domain.content.text import storable
from domain.errors import BurnishError
from domain.recipe import limits
from domain.recipe.source import Source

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
    if len(files) > limits.FOLDER_FILES:
        raise BurnishError(f"{folder} has more than the limit of {limits.FOLDER_FILES} {kind} files; move some out")
    for file in files:
        name = None
        with suppress(BurnishError):
            front = read_source(file, kind).front_matter().data
            name = front.get("name") if isinstance(front, dict) else None
        yield storable(name if isinstance(name, str) else file.stem), file
