"""A folder that is brought to a checkpoint for a command, and whose changes become the next one."""

import filecmp
import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from burnish.content.file_kinds import has_code_suffix
from burnish.content.ids import TreeId
from burnish.content.paths import is_within
from burnish.core.commands import Install
from burnish.git.clone import SUBMODULE, Clone, Tree
from burnish.git.command import Git, GitError, nul_separated
from burnish.git.delivery import starting_commit
from burnish.git.snapshot import NEVER_WORK, add_files, excluding, staged, unfit, untracked_work
from burnish.store.home import is_plain_file, remove_folder, setups_folder, workspaces_folder
from burnish.store.runs import EXCLUDES, REFS, RunStore


class SetupLayer(BaseModel):
    """What the setup command left in its workspace."""

    workspace: str
    dependencies: list[str]
    files: list[str]


class Installed(NamedTuple):
    """A dependency folder's place in a workspace, and a folder that holds all or a layer of its contents."""

    path: str
    contents: Path


class OwnCopy(NamedTuple):
    """An installed copy of code from the repository. Paths start at its root, which is "."."""

    path: str
    """Absolute where it is outside the checkout."""
    package: str
    source: str | None
    """What to copy over it to bring it up to date. None if it takes more than that, as compiled code does."""

    def is_outdated_by(self, changed: Sequence[str]) -> bool:
        return self.source is None and any(self.package == "." or is_within(path, [self.package]) for path in changed)


def setup_marker(store: RunStore, install: Install | None = None) -> Path:
    """A bucket's worker keeps what setup made for every run that would make it from the same."""
    origin, settings = store.record.origin, store.record.settings
    if not store.record.shipment:
        return workspaces_folder(store.id) / (install.key if install else "") / "setup.json"
    how = settings.model_dump_json(include={"setup", "build", "workdir", "sandbox", "pass_env"})
    made_from = repr([origin.root, origin.head, origin.tree_for_setup, how, install and (store.id, install.key)])
    return setups_folder() / hashlib.sha256(made_from.encode()).hexdigest()[:16] / "setup.json"


class Workspace:
    def __init__(
        self, store: RunStore, name: str | None = None, *, is_for_setup: bool = False, install: Install | None = None
    ) -> None:
        """With an `install`, it has what that installed in place of what the run's setup did."""
        self.store, self.install, self._marker = store, install, setup_marker(store, install)
        self.origin = store.record.origin
        self.clone = Clone(self.origin.git_dir)
        places = runs_own, setups = workspaces_folder(store.id), self._marker.parent
        known = (place / name for place in places if name and (place / name / "index").exists())
        self.folder = next(known, (setups if is_for_setup else runs_own) / uuid.uuid4().hex[:8])
        self.name = self.folder.name
        self.is_for_setup = is_for_setup
        self.files = self.folder / "files"
        self.visible_git_dir = self.folder / "git"
        self._excludes = self.folder / "excludes"
        self.home = self.folder / "home"
        self.python_hook = self.folder / "python"
        # Our index and configuration are out of the command's reach, so it cannot hide a change from them.
        self.git = Git(self.files, self.clone.git.env).using(
            GIT_WORK_TREE=self.files, GIT_INDEX_FILE=self.folder / "index"
        )

    @cached_property
    def layer(self) -> SetupLayer | None:
        path = self._marker
        return SetupLayer.model_validate_json(path.read_bytes()) if path.exists() and not self.is_for_setup else None

    @property
    def setup_folder(self) -> Path | None:
        return self._marker.parent / self.layer.workspace if self.layer else None

    @property
    def tree_for_setup(self) -> TreeId:
        return self.install.tree if self.install else self.origin.tree_for_setup

    @property
    def checkouts(self) -> list[Path]:
        """The folders in which the dependencies were installed, and whose paths they may therefore name."""
        return [*([self.setup_folder / "files"] if self.setup_folder else []), self.origin.root]

    def bring_to(self, tree: TreeId, *, committed: bool, from_setup: Sequence[str] | None = None) -> None:
        """With `committed` the command sees a clean checkout; without, the run's work as uncommitted changes.

        A new folder gets these of the files that setup left, and by default all.
        """
        is_new = not self.files.exists()
        self.files.mkdir(parents=True, exist_ok=True)
        self.git("read-tree", "--reset", "-u", tree)
        if is_new:
            self._bring_checkout_files(Tree(self.clone, tree), from_setup)
        self._changed_checkout_files()
        head = starting_commit(self.store.record)
        if committed and tree != self.origin.tree:
            head = self.clone.commit(tree, head, "The work under review", self.store.record.started)
        self._show_git(head)

    def show_only(self, base: TreeId, change: TreeId) -> None:
        """For a blind reviewer. The clone's other objects, and the user's branches, would tell of earlier fixes."""
        git_dir, clone, moment = self.visible_git_dir, self.clone, datetime.fromtimestamp(10**9, UTC)
        head = clone.commit(change, clone.commit(base, None, "The base", moment), "The change", moment)
        for name in ("objects/info/alternates", "packed-refs", "shallow"):
            (git_dir / name).unlink(missing_ok=True)
        if not (packs := git_dir / "objects/pack").exists():
            packs.mkdir()
            options = ("--quiet", "--revs", "--window=0", "--missing=allow-any")
            clone.git("pack-objects", *options, packs / "pack", stdin=f"{head}\n".encode())
        (git_dir / "HEAD").write_text(f"{head}\n")

    @property
    def shown_objects(self) -> list[Path]:
        return [self.clone.objects] if (self.visible_git_dir / "objects/info/alternates").exists() else []

    def dependencies(self) -> dict[str, Path]:
        """Each dependency folder's place in the workspace, made ready, and where its contents are."""
        sources = {path: self.origin.root / path for path in self.origin.dependencies}
        if self.layer and self.setup_folder:
            made = {path: self.setup_folder / "files" / path for path in self.layer.dependencies}
            sources |= {path: folder for path, folder in made.items() if folder.resolve() == folder}
        usable = {path: source for path, source in sources.items() if source.is_dir() and _make_room(self.files, path)}
        for path in usable:
            (self.files / path).mkdir(exist_ok=True)
        return usable

    def installed(self) -> list[Installed]:
        found = [Installed(*one) for one in self.dependencies().items()]
        if self.setup_folder:
            found += [Installed(path, layer_of(self.setup_folder, self.origin.root / path)) for path, _ in found]
        return found

    def capture(self) -> tuple[TreeId, list[str]]:
        """The folder as a checkpoint, and the files that could not go into it."""
        added = self.git.using(LC_ALL="C").text("add", "--update", "--verbose")
        new = untracked_work(self.git, "-c", f"core.excludesFile={self._excludes}")
        reasons = {
            path: unfit(self.files, path) for path in new if not self.origin.lends(path) and not self._is_setups(path)
        }
        add_files(self.git, [path for path, reason in reasons.items() if not reason])
        for path in self._ignored_work(added):
            if not (self.origin.lends(path) or self._is_setups(path)):
                reasons.setdefault(path, "git ignores it")
        for path in self._changed_checkout_files():
            if path in self.origin.large_files and not (self.files / path).exists():
                self.git("update-index", "--force-remove", "--", path)
            else:
                reasons[path] = "in a submodule or in LFS"
        return TreeId(self.git.text("write-tree")), [f"{path} ({reason})" for path, reason in reasons.items() if reason]

    def _ignored_work(self, added: str) -> list[str]:
        """The source files that the last command wrote, and any that it moved, to where git does not look."""
        began = self._excludes.stat().st_mtime_ns
        removed = {Path(row[8:-1]).name for row in added.splitlines() if row.startswith("remove '")}
        others = self.git.fields("ls-files", "-z", "--others", *excluding(NEVER_WORK))
        work = [*(path for path in others if Path(path).name in removed), *filter(has_code_suffix, others)]
        return [path for path in work if (self.files / path).lstat().st_ctime_ns >= began]

    def remove(self) -> None:
        remove_folder(self.folder)

    def _is_setups(self, path: str) -> bool:
        """Made by the setup command and not touched since, so no part of the run's work."""
        if not (self.layer and self.setup_folder and is_within(path, self.layer.files)):
            return False
        with suppress(OSError):
            return filecmp.cmp(self.setup_folder / "files" / path, self.files / path, shallow=False)
        return False

    def _bring_checkout_files(self, tree: Tree, from_setup: Sequence[str] | None) -> None:
        origin, clone = self.origin, self.clone
        for path in origin.submodules:
            if (entry := tree.entry(path)) and entry.mode == SUBMODULE:
                _fill_submodule(self.files / path, origin.root / path, entry.id, clone)
        large = [
            path for path, pointer in origin.large_files.items() if (entry := tree.entry(path)) and entry.id == pointer
        ]
        for path in [*large, *(path for path in origin.copied if not tree.entry(path))]:
            _copy_in(self.files, origin.root / path, path)
        if self.layer and self.setup_folder:
            for path in self.layer.files if from_setup is None else from_setup:
                if not (self.files / path).exists():  # A link that setup made could lead to what commands may not see.
                    _copy_in(self.files, self.setup_folder / "files" / path, path, follow=False)
        if large:
            self.git("update-index", "--skip-worktree", "-z", "--stdin", stdin=nul_separated(large))

    def _changed_checkout_files(self) -> list[str]:
        """By size and time, because git is not watching these files and they may be large."""
        watched = [*self.origin.submodules, *self.origin.large_files]
        tops, notes = [self.files / path for path in watched], self.folder / "loans.json"
        found = (file for top in tops for file in (top, *top.rglob("*")) if file.is_file())
        now = {str(file.relative_to(self.files)): [file.stat().st_size, file.stat().st_mtime_ns] for file in found}
        before = json.loads(notes.read_text()) if notes.exists() else now
        notes.write_text(json.dumps(now))
        return sorted(path for path in now.keys() | before.keys() if now.get(path) != before.get(path))

    def _show_git(self, head: str) -> None:
        git_dir = self.visible_git_dir
        for folder in ("objects/info", "refs", "info"):
            (git_dir / folder).mkdir(parents=True, exist_ok=True)
        (git_dir / "objects/info/alternates").write_bytes(bytes(self.clone.objects))
        (git_dir / "HEAD").write_text(f"{head}\n")
        (git_dir / "config").write_text((self.clone.folder / "config").read_text() + "[core]\n\tbare = false\n")
        shutil.copy2(self.folder / "index", git_dir / "index")
        (git_dir / "packed-refs").write_bytes(self.store.require(REFS))
        self._excludes.write_bytes(self.store.require(EXCLUDES))
        shutil.copy(self._excludes, git_dir / "info/exclude")
        with suppress(FileNotFoundError):
            shutil.copy(self.clone.folder / "shallow", git_dir)
        pointer = self.files / ".git"
        if pointer.is_dir() and not pointer.is_symlink():
            remove_folder(pointer)
        pointer.unlink(missing_ok=True)
        pointer.write_bytes(b"gitdir: " + bytes(git_dir) + b"\n")


def layer_of(owner: Path, target: Path) -> Path:
    """Where the workspace with that folder keeps what its commands wrote at the target."""
    return owner / "layers" / hashlib.sha256(bytes(target)).hexdigest()[:16]


def first_bytes(path: Path) -> bytes:
    """What a command has left is read outside the sandbox, so no link may be followed."""
    if not (is_plain_file(path) and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(1000)


def _make_room(files: Path, path: str) -> bool:
    """A checkpoint may have put a link on the way, which would send our writes outside."""
    target = files / path
    if target.resolve() != target:
        return False
    with suppress(FileExistsError, NotADirectoryError):
        target.parent.mkdir(parents=True, exist_ok=True)
        return True
    return False


def _copy_in(files: Path, source: Path, path: str, *, follow: bool = True) -> None:
    if not ((source.exists() or not follow) and _make_room(files, path)):
        return
    if source.is_dir() and (follow or not source.is_symlink()):
        shutil.copytree(source, files / path, symlinks=True, dirs_exist_ok=True)
    else:
        with suppress(FileNotFoundError, FileExistsError):
            shutil.copy2(source, files / path, follow_symlinks=follow)


def _fill_submodule(target: Path, source: Path, commit: str, clone: Clone) -> None:
    """With the commit that the tree records, since that is what is delivered. It stays empty if that is not at hand.

    A worker that has no checkout takes it from its `clone`.
    """
    git_dir = source / ".git" if (source / ".git").exists() else clone.folder
    with tempfile.TemporaryDirectory() as scratch, suppress(GitError):
        git = Git(target, as_user=True).using(
            GIT_DIR=git_dir, GIT_WORK_TREE=target, GIT_INDEX_FILE=Path(scratch, "index")
        )
        git("read-tree", "--no-sparse-checkout", "--reset", "-u", commit)
        for mode, inner, path in staged(git):
            if mode == SUBMODULE:
                _fill_submodule(target / path, source / path, inner, clone)
