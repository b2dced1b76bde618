"""The private clone, one for each repository, and the checkpoints in it, read and made through git objects alone."""

import hashlib
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from burnish.content.ids import TreeId
from burnish.content.paths import confine
from burnish.content.sizes import FILE_BYTES, megabytes
from burnish.content.text import printable
from burnish.errors import ToolError
from burnish.git.command import Git, GitError, nul_separated
from burnish.store.base import Memory
from burnish.store.home import home_path

_FACTS = Memory(8_000_000)
_NOT_OBJECTS = shutil.ignore_patterns(
    "info", "tmp_*", ".tmp*", "incoming-*", "multi-pack-index*", "*.lock", "*.keep", "*.promisor", "*.bitmap"
)


class Clone:
    def __init__(self, git_dir: Path) -> None:
        self._source = git_dir
        name = home_path() / "clones" / f"{hashlib.sha256(bytes(git_dir)).hexdigest()[:16]}.git"
        self.folder = name.parent / name.readlink() if name.is_symlink() else name
        self.objects = self.folder / "objects"
        self.git = Git.in_git_folder(self.folder)

    def sync(self, user: Git) -> None:
        """Own every object that the repository has, so that nothing the user prunes is missed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder.with_suffix(".lock")):
            if is_new := not self.objects.exists():
                self.create(user.text("rev-parse", "--show-object-format"))
            folders, known = _object_folders(self._source / "objects"), _packs(self.objects)
            for objects in folders:
                try:
                    self._adopt(objects)
                except shutil.Error:  # The user's gc moved objects into a new pack meanwhile.
                    self._adopt(objects)
            theirs = _packs(*folders)
            if not is_new and (theirs - known or len(known - theirs) > 1):
                self._drop_copies(theirs)
            (self.folder / "shallow").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copy(self._source / "shallow", self.folder)

    def take_over(self, earlier: "Clone") -> None:
        """After the repository has moved. The folder stays where it is, since open runs are at work in it."""
        if earlier.folder != self.folder and earlier.objects.exists():
            try:
                self.folder.symlink_to(earlier.folder.name)
            except FileExistsError:
                if Clone(self._source).folder != earlier.folder:
                    self._adopt(earlier.objects)

    def create(self, object_format: str) -> None:
        # Workspaces copy this configuration and write packed-refs, whatever format git comes to prefer.
        git = self.git.using(GIT_DEFAULT_REF_FORMAT="files")
        git("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")

    def _adopt(self, objects: Path) -> None:
        shutil.copytree(objects, self.objects, ignore=_NOT_OBJECTS, copy_function=_link_or_copy, dirs_exist_ok=True)

    def _drop_copies(self, users_packs: set[str]) -> None:
        """All that these packs lack goes into one of our own. Nothing is judged unneeded, so no run can miss it."""
        options = ("-adnq", "--keep-unreachable", "--no-write-bitmap-index", "--window=0")
        with suppress(GitError):  # A damaged pack stays as it is.
            self.git("repack", *options, *(f"--keep-pack={name}" for name in users_packs))

    def has(self, name: str) -> bool:
        return self.git.maybe("rev-parse", "--quiet", "--verify", f"{name}^{{object}}") is not None

    def first_bytes(self, blob: str) -> bytes:
        with self.git.process("cat-file", "blob", blob) as process:
            return process.stdout.read(8000) if process.stdout else b""

    def tree_of(self, commit: str | None) -> TreeId:
        return TreeId(self.fact("rev-parse", f"{commit}^{{tree}}").strip() if commit else self.git.text("mktree"))

    def fact(self, *question: str) -> str:
        """Git's answer about objects that are named by their ids. It cannot change, so git is asked once."""
        if (answer := _FACTS.get(key := repr((self.folder, question)))) is None:
            _FACTS.put(key, answer := self.git(*question))
        return os.fsdecode(answer)

    def commit(self, tree: TreeId, parent: str | None, message: str, moment: datetime) -> str:
        """The same arguments give the same commit, so a retry makes nothing new."""
        parents = ["-p", parent] if parent else []
        return self.git.as_burnish(moment).text(
            "commit-tree", tree, *parents, stdin=f"{printable(message).strip()}\n".encode()
        )


def _object_folders(objects: Path) -> list[Path]:
    alternates = objects / "info" / "alternates"
    lines = alternates.read_text().splitlines() if alternates.exists() else []
    others = [objects / line for line in lines if line and not line.startswith("#")]
    return [objects, *(folder for other in others if other.is_dir() for folder in _object_folders(other))]


def _packs(*folders: Path) -> set[str]:
    return {pack.name for objects in folders for pack in objects.glob("pack/pack-*.pack")}


def _link_or_copy(source: str, target: str) -> None:
    """A file that the user has replaced is taken again, since that is how a damaged object is mended."""
    theirs, ours, partial = Path(source), Path(target), Path(f"{target}.partial")
    is_known = ours.exists()
    if is_known and ours.samefile(theirs):
        return
    partial.unlink(missing_ok=True)
    try:
        os.link(theirs, partial)
    except OSError:  # Another file system, or another user's file.
        if is_known and _is_a_later_copy(ours.stat(), theirs.stat()):
            return
        shutil.copy(theirs, partial)
    if is_known and _is_damaged(theirs):
        partial.unlink()
    else:
        partial.replace(ours)


def _is_a_later_copy(ours: os.stat_result, theirs: os.stat_result) -> bool:
    return ours.st_size == theirs.st_size and ours.st_mtime_ns >= theirs.st_mtime_ns


def _is_damaged(file: Path) -> bool:
    """A pack of the user's holds no run's work, so only a loose object is checked before ours is given up."""
    try:
        return file.parent.name != "pack" and not zlib.decompress(file.read_bytes())
    except zlib.error:
        return True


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
        if (content := _FACTS.get(key := f"{self.clone.folder} {entry.id}")) is not None:
            return content
        with self.clone.git.process("cat-file", "blob", entry.id) as process:
            assert process.stdout
            content = process.stdout.read(FILE_BYTES + 1)
            if len(content) > FILE_BYTES:
                raise ToolError(f"the file is over {megabytes(FILE_BYTES)}, more than the file tools handle")
            if process.wait():
                raise OSError(f"cannot read object {entry.id} from {self.clone.folder}")
        _FACTS.put(key, content)
        return content

    def files(self, folder: TreeEntry) -> list[str]:
        return self.clone.fact("ls-tree", "-r", "-z", "--name-only", folder.id).split("\0")[:-1]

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
    rows = (row.split("\t", 1) for row in Git.in_git_folder(git_dir).fields("ls-tree", "-z", folder))
    return {name: TreeEntry(*facts.split()[::2]) for facts, name in rows}
