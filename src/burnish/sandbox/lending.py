"""What a workspace gets from the checkout because no tree holds it, and overlays that keep the checkout as it is."""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from burnish.content.file_kinds import is_secret
from burnish.git.checkout import staged
from burnish.git.clone import Clone
from burnish.git.command import Git, GitError
from burnish.git.tree import SUBMODULE
from burnish.store.home import remove_folder


def make_room(files: Path, path: str) -> bool:
    """A checkpoint may have put a link on the way, which would send our writes outside."""
    target = files / path
    if target.resolve() != target:
        return False
    with suppress(FileExistsError, NotADirectoryError):
        target.parent.mkdir(parents=True, exist_ok=True)
        return True
    return False


def copy_in(files: Path, root: Path, path: str, *, replace: bool = True) -> None:
    source = root / path
    if not source.exists() or not make_room(files, path) or (not replace and (files / path).exists()):
        return
    if source.is_dir():
        shutil.copytree(source, files / path, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy2(source, files / path)


def fill_submodule(target: Path, source: Path, commit: str, clone: Clone | None) -> None:
    """With the commit that the tree records, since that is what is delivered. It stays empty if that is not at hand.

    A bucket's worker has no checkout, and takes it from its `clone`.
    """
    if not (git_dir := clone.folder if clone else source / ".git").exists():
        return
    with tempfile.TemporaryDirectory() as scratch, suppress(GitError):
        git = Git(target, as_user=True).using(
            GIT_DIR=git_dir, GIT_WORK_TREE=target, GIT_INDEX_FILE=Path(scratch, "index")
        )
        git("read-tree", "--no-sparse-checkout", "--reset", "-u", commit)
        for mode, inner, path in staged(git):
            if mode == SUBMODULE:
                fill_submodule(target / path, source / path, inner, clone)


def changed_since_last_look(files: Path, paths: list[str], notes: Path) -> list[str]:
    """By size and time, because git is not watching these files and they may be large."""
    found = (file for path in paths for file in (files / path, *(files / path).rglob("*")) if file.is_file())
    now = {str(file.relative_to(files)): [file.stat().st_size, file.stat().st_mtime_ns] for file in found}
    before = json.loads(notes.read_text()) if notes.exists() else now
    notes.write_text(json.dumps(now))
    return sorted(path for path in now.keys() | before.keys() if now.get(path) != before.get(path))


def layer_of(owner: Path, target: Path) -> Path:
    """Where the workspace with that folder keeps what its commands wrote at the target."""
    return owner / "layers" / _name(target)


@dataclass(frozen=True)
class Overlays:
    owners: Sequence[Path]
    """The workspaces whose layers a command sees, from the lowest to its own."""
    keep: bool
    """Whether the command's writes go into its own layer. Otherwise they vanish."""
    stand_ins: Path

    def over(self, source: Path, target: Path, *, as_one: bool = False) -> Iterator[str | Path]:
        """Bubblewrap's arguments.

        The kernel refuses to overlay a folder that has a mount below it, so a copy stands in for that. With `as_one`
        it is a copy of everything, in which an installer can delete folders. Otherwise, as for a cache of any size,
        it is one level deep, and each folder in it gets an overlay of its own.
        """
        if not any(source in mount.parents for mount in self._mounts):
            yield from self._mount(source, target)
            return
        stand_in = self._stand_in(source, as_one)
        yield from self._mount(stand_in, target)
        for name in () if as_one else (entry.name for entry in _folders(stand_in)):
            if os.access(source / name, os.R_OK | os.X_OK):
                yield from self.over(source / name, target / name)

    def _mount(self, source: Path, target: Path) -> Iterator[str | Path]:
        layers = [layer_of(owner, target) for owner in self.owners]
        for lower in filter(Path.is_dir, [source, *(layers[:-1] if self.keep else layers)]):
            yield from ("--overlay-src", lower)
        if not self.keep:
            yield from ("--tmp-overlay", target)
            return
        work = self.owners[-1] / "overlay-work" / uuid.uuid4().hex
        layers[-1].mkdir(parents=True, exist_ok=True)
        work.mkdir(parents=True)
        yield from ("--overlay", layers[-1], work, target)

    def _stand_in(self, source: Path, is_whole: bool) -> Path:
        def left_out(folder: str, names: list[str]) -> list[str]:
            if is_whole:
                return []
            return list(filter(is_secret, names)) if folder == str(source) else names

        stand_in = self.stand_ins / _name(source)
        if not stand_in.exists():
            draft = stand_in.with_name(uuid.uuid4().hex)
            with suppress(shutil.Error):  # It lists what could not be read, which a command could not read either.
                shutil.copytree(source, draft, symlinks=True, ignore=left_out, copy_function=_link_or_copy)
            with suppress(OSError):  # Another command was first.
                draft.rename(stand_in)
            remove_folder(draft)
        return stand_in

    @cached_property
    def _mounts(self) -> list[Path]:
        return [Path(mount.mountpoint) for mount in psutil.disk_partitions(all=True)]


def _name(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


def _folders(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if not entry.is_symlink() and entry.is_dir()]


def _link_or_copy(source: str, target: str) -> None:
    # Removing a run's folder makes all in it writable, which through a link would change the user's own file.
    if os.access(source, os.W_OK) and Path(source).stat().st_mode & 0o600 == 0o600:
        with suppress(OSError):
            return os.link(source, target)
    shutil.copy2(source, target)
    return None
