"""The files that steer a run. A change under review cannot rewrite the rules that it is judged by."""

from pathlib import Path

from adapters.documents import decode_document, read_document
from adapters.git.changes import changed_paths
from adapters.git.checkout import Checkout
from adapters.git.tree import FOLDER, Tree
from domain.content.file_kinds import is_secret
from domain.errors import ToolError


class SteeringFiles:
    """The checkout's version of each file, or the base's where the commits under review alter it."""

    def __init__(self, checkout: Checkout, base: str | None = None, head: str | None = None) -> None:
        self._root = checkout.root
        self._base = Tree(checkout.clone, checkout.clone.tree_of(base)) if base else None
        self._altered = set(changed_paths(checkout.clone, base, head)) if base and head else set()

    def read(self, path: str) -> str | None:
        if self._base and self._is_altered(path):
            entry = self._base.entry(self._in_base(path))
            return decode_document(self._base.read(entry), path) if entry and entry.is_file else None
        file = (self._root / path).resolve()
        # A link may lead to shared instructions elsewhere, and must not lead to a private file under a harmless name.
        plausible = not is_secret(file.name) and (file.suffix == ".md" or file.name == Path(path).name)
        return read_document(file, "file", may_be_empty=True) if plausible and file.is_file() else None

    def markdown_below(self, folder: str) -> dict[str, str]:
        names = {str(path.relative_to(self._root / folder)) for path in (self._root / folder).rglob("*.md")}
        if self._base and (entry := self._base.entry(self._in_base(folder))) and entry.mode == FOLDER:
            names |= {name for name in self._base.files(entry) if name.endswith(".md")}
        texts = {name: self.read(f"{folder}/{name}") for name in sorted(names)}
        return {name: text for name, text in texts.items() if text is not None}

    def _is_altered(self, path: str) -> bool:
        """A file is altered along with any link on the way to it, and with whatever it leads to."""
        ways = [Path(path), Path(self._in_base(path))]
        if (target := (self._root / path).resolve()).is_relative_to(self._root):
            ways.append(target.relative_to(self._root))
        return any(str(step) in self._altered for way in ways for step in (way, *way.parents))

    def _in_base(self, path: str) -> str:
        try:
            return self._base.resolve(path) if self._base else path
        except ToolError:
            return path
