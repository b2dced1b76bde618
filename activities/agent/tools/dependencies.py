"""Reading the checkout's installed dependencies, which are in no checkpoint."""

from collections.abc import Iterator
from pathlib import Path

from activities.agent.tools.grep import matching_lines
from adapters.git.command import Git
from domain.agent.tools import Search
from domain.content.file_kinds import is_secret
from domain.content.paths import is_within
from domain.content.sizes import FILE_BYTES
from domain.errors import ToolError
from domain.run import Origin


class InstalledFolder:
    def __init__(self, origin: Origin) -> None:
        self._root = origin.root
        self._allowed = [(origin.root / folder).resolve() for folder in origin.dependencies]

    def read(self, path: str) -> bytes:
        file = self._confined(path)
        if not file.is_file() or is_secret(file.name) or file.stat().st_size > FILE_BYTES:
            raise ToolError(f"{path} is not a file that can be read")
        return file.read_bytes()

    def names(self, path: str) -> list[str]:
        """One level only: all that is below node_modules would fill hundreds of pages."""
        folder = self._confined(path)
        if not folder.is_dir():
            return [path]
        return sorted(f"{path}/{entry.name}{'/' if entry.is_dir() else ''}" for entry in folder.iterdir())

    def search(self, asked: Search, path: str) -> Iterator[str]:
        target = self._confined(path)
        folder, name, shown = (target, "", path) if target.is_dir() else (target.parent, target.name, Path(path).parent)
        asked = asked.model_copy(update={"glob": ""}) if name else asked
        git = Git(folder).using(GIT_CEILING_DIRECTORIES=folder.parent)
        for file, rest in matching_lines(git, asked, "--no-index", name):
            if not is_secret(file):
                yield f"{shown}/{file}{rest}"

    def _confined(self, path: str) -> Path:
        real = (self._root / path).resolve()
        if not any(real.is_relative_to(folder) for folder in self._allowed):
            raise ToolError(f"{path} is a link that leaves the installed dependencies")
        if not real.exists():
            raise ToolError(f"{path} does not exist")
        return real


def installed_folder(origin: Origin, path: str) -> InstalledFolder | None:
    return InstalledFolder(origin) if is_within(path, origin.dependencies) else None
