"""The private clone: one for each repository, holding the checkpoints of all its runs."""

import hashlib
import os
import shutil
import zlib
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from burnish.content.ids import TreeId
from burnish.content.text import printable
from burnish.git.command import Git, GitError
from burnish.store.home import home_path

_NOT_OBJECTS = shutil.ignore_patterns(
    "info", "tmp_*", ".tmp*", "incoming-*", "multi-pack-index*", "*.lock", "*.keep", "*.promisor", "*.bitmap"
)


class Clone:
    def __init__(self, git_dir: Path) -> None:
        self._source = git_dir
        name = home_path() / "clones" / f"{hashlib.sha256(bytes(git_dir)).hexdigest()[:16]}.git"
        self.folder = name.parent / name.readlink() if name.is_symlink() else name
        self.objects = self.folder / "objects"
        self.git = Git(self.folder).using(GIT_DIR=self.folder)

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
        return _answer(self.folder, question)

    def commit(self, tree: TreeId, parent: str | None, message: str, moment: datetime) -> str:
        """The same arguments give the same commit, so a retry makes nothing new."""
        parents = ["-p", parent] if parent else []
        return self.git.as_burnish(moment).text(
            "commit-tree", tree, *parents, stdin=f"{printable(message).strip()}\n".encode()
        )


@lru_cache(maxsize=128)
def _answer(git_dir: Path, question: tuple[str, ...]) -> str:
    return os.fsdecode(Git(git_dir).using(GIT_DIR=git_dir)(*question))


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
