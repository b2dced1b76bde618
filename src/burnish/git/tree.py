"""Reading a checkpoint, and making the next one, through git objects alone."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from burnish.content.ids import TreeId
from burnish.content.paths import confine
from burnish.content.sizes import FILE_BYTES, megabytes
from burnish.errors import ToolError
from burnish.git.clone import Clone
from burnish.git.command import Git, nul_separated

FILE, FOLDER, LINK, SUBMODULE = "100644", "040000", "120000", "160000"


class TreeEntry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Tree:
    def __init__(self, clone: Clone, tree: TreeId, root: Path | None = None) -> None:
        self.clone = clone
        self.id = tree
        self._root = str(root or "")

    def resolve(self, path: str, *, follow_last: bool = True) -> str:
        return confine(path, self._link_target, root=self._root, follow_last=follow_last)

    def entry(self, path: str, *, into_submodules: bool = False) -> TreeEntry | None:
        entry: TreeEntry | None = TreeEntry(FOLDER, self.id)
        for name in filter(None, path.split("/")):
            if into_submodules and entry and entry.mode == SUBMODULE:
                entry = self.inside(entry)
            entry = _listing(self.clone.folder, entry.id).get(name) if entry and entry.mode == FOLDER else None
        return entry

    def inside(self, submodule: TreeEntry) -> TreeEntry | None:
        """A submodule as a folder, if its commit is at hand."""
        return TreeEntry(FOLDER, self.clone.tree_of(submodule.id)) if self.clone.has(submodule.id) else None

    def read(self, entry: TreeEntry) -> bytes:
        with self.clone.git.process("cat-file", "blob", entry.id) as process:
            assert process.stdout
            content = process.stdout.read(FILE_BYTES + 1)
            if len(content) > FILE_BYTES:
                raise ToolError(f"the file is over {megabytes(FILE_BYTES)}, more than the file tools handle")
            if process.wait():
                raise OSError(f"cannot read object {entry.id} from {self.clone.folder}")
        return content

    def files(self, folder: TreeEntry) -> list[str]:
        return self.clone.git.fields("ls-tree", "-r", "-z", "--name-only", folder.id)

    def store(self, content: bytes, mode: str) -> TreeEntry:
        return TreeEntry(mode, self.clone.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content))

    def with_entries(self, changes: Mapping[str, TreeEntry | None]) -> TreeId:
        """Only the folders above the changes are read and rewritten. None deletes."""
        return TreeId(self._rebuilt(self.id, changes) or self.clone.tree_of(None))

    def ignores(self, path: str, excludes: bytes) -> bool:
        check = ("check-ignore", "--no-index", "--", f"./{path}")
        with self.rules_alone(".gitignore", [path], "core.excludesFile", excludes) as (git, setting):
            return git.maybe(*setting, *check) is not None

    def rule_files(self, name: str, paths: Iterable[str]) -> dict[Path, TreeEntry]:
        """The files of this name in the folders above the paths."""
        places = {folder / name for path in paths for folder in Path(path).parents}
        return {place: entry for place in places if (entry := self.entry(str(place))) and entry.is_file}

    @contextmanager
    def rules_alone(
        self, name: str, paths: Iterable[str], setting: str, personal: bytes
    ) -> Iterator[tuple[Git, tuple[str, str]]]:
        """Git in a folder that holds nothing but `rule_files`, and the option that adds the personal rules."""
        with tempfile.TemporaryDirectory() as scratch, tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(personal)
            for place, entry in self.rule_files(name, paths).items():
                (scratch / place).parent.mkdir(parents=True, exist_ok=True)
                (scratch / place).write_bytes(self.read(entry))
            yield Git(Path(scratch), self.clone.git.env).using(GIT_WORK_TREE=scratch), ("-c", f"{setting}={file.name}")

    def _link_target(self, path: str) -> str | None:
        entry = self.entry(path)
        return os.fsdecode(self.read(entry)) if entry and entry.mode == LINK else None

    def _rebuilt(self, folder: str | None, changes: Mapping[str, TreeEntry | None]) -> str | None:
        entries: dict[str, TreeEntry | None] = dict(_listing(self.clone.folder, folder)) if folder else {}
        below: dict[str, dict[str, TreeEntry | None]] = {}
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below.setdefault(name, {})[rest] = entry
            else:
                entries[name] = entry
        for name, inner in below.items():
            old = entries.get(name)
            is_folder = old is not None and old.mode == FOLDER
            if rebuilt := self._rebuilt(old.id if old and is_folder else None, inner):
                entries[name] = TreeEntry(FOLDER, rebuilt)
            elif is_folder:
                entries[name] = None
        kinds = {FOLDER: "tree", SUBMODULE: "commit"}
        rows = [f"{one.mode} {kinds.get(one.mode, 'blob')} {one.id}\t{name}" for name, one in entries.items() if one]
        return self.clone.git.text("mktree", "-z", "--missing", stdin=nul_separated(rows)) if rows else None


@lru_cache(maxsize=256)
def _listing(git_dir: Path, folder: str) -> dict[str, TreeEntry]:
    rows = (row.split("\t", 1) for row in Git(git_dir).using(GIT_DIR=git_dir).fields("ls-tree", "-z", folder))
    return {name: TreeEntry(*facts.split()[::2]) for facts, name in rows}
