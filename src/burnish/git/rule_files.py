"""The files that steer a run. A change under review cannot rewrite the rules that it is judged by."""

from contextlib import suppress
from pathlib import Path

from burnish.content.file_kinds import is_secret
from burnish.content.ids import TreeId
from burnish.content.paths import confine
from burnish.documents import decode_document, read_document
from burnish.errors import ToolError
from burnish.git.changes import changed_paths
from burnish.git.checkout import Checkout
from burnish.git.tree import FOLDER, Tree


class SteeringFiles:
    """The checkout's version of each file, or the base's where the commits under review alter it."""

    def __init__(self, checkout: Checkout, base: str | None = None, head: str | None = None) -> None:
        self.checkout, self._root = checkout, checkout.root
        self.base = Tree(checkout.clone, checkout.clone.tree_of(base), checkout.root) if base else None
        self._altered = set(changed_paths(checkout.clone, base, head)) if base and head else set()
        self.consulted: set[str] = set()
        """Each path that was asked for, and where it led."""

    def read(self, path: str) -> str | None:
        if self.consult(path):
            return _read_in(self.base, path)
        file = self._on_disk(path)
        # A link may lead to shared instructions elsewhere, and must not lead to a private file under a harmless name.
        plausible = not is_secret(file.name) and (file.suffix == ".md" or file.name == Path(path).name)
        return read_document(file, "file", may_be_empty=True) if plausible and file.is_file() else None

    def names_below(self, folder: str) -> list[str]:
        self.consult(folder)
        on_disk = self._root / folder
        names = {str(path.relative_to(on_disk)) for path in on_disk.rglob("*") if not path.is_dir()}
        return sorted(names | _names_in(self.base, folder))

    def leads_elsewhere(self, path: str) -> bool:
        file = self._root / path
        return (file.is_symlink() or file.exists()) and self._on_disk(path) != file

    def consult(self, path: str) -> bool:
        """Note that the path steers the run, and say if the change alters it, a link on the way, or its target."""
        steps: list[str] = []
        ends = [path]

        def link_target(step: str) -> str | None:
            steps.append(step)
            if not (self._root / step).is_symlink():
                return None
            ends.append(step)
            return str((self._root / step).readlink())

        with suppress(ToolError, OSError):
            ends.append(confine(path, link_target, root=str(self._root)))
        with suppress(ToolError):
            ends += [self.base.resolve(path)] if self.base else []
        if (target := self._on_disk(path)).is_relative_to(self._root):  # A link can leave the checkout and come back.
            ends.append(str(target.relative_to(self._root)))
        self.consulted.update(ends)
        return not self._altered.isdisjoint([*steps, *ends])

    def _on_disk(self, path: str) -> Path:
        with suppress(RuntimeError, OSError, ValueError):  # A loop of links, or a name that no file can have.
            return (self._root / path).resolve()
        return self._root


class TrackedFiles:
    """For a path that a repository names. It is followed within the snapshot or the base, never on the disk."""

    def __init__(self, steering: SteeringFiles, snapshot: TreeId) -> None:
        self._steering = steering
        self._snapshot = Tree(steering.checkout.clone, snapshot, steering.checkout.root)

    def read(self, path: str) -> str | None:
        text = None if self._steering.consult(path) else _read_in(self._snapshot, path)
        return _read_in(self._steering.base, path) if text is None else text

    def has(self, path: str) -> bool:
        return (self._steering.base or self._snapshot).entry(path) is not None

    def names_below(self, folder: str) -> list[str]:
        if folder:
            self._steering.consult(folder)
        return sorted(_names_in(self._snapshot, folder) | _names_in(self._steering.base, folder))


def _read_in(tree: Tree | None, path: str) -> str | None:
    with suppress(ToolError):
        if tree and (entry := tree.entry(tree.resolve(path))) and entry.is_file:
            return decode_document(tree.read(entry), path)
    return None


def _names_in(tree: Tree | None, folder: str) -> set[str]:
    with suppress(ToolError):
        if tree and (entry := tree.entry(tree.resolve(folder))) and entry.mode == FOLDER:
            return set(tree.files(entry))
    return set()
