"""What a workspace gets from the checkout because no tree holds it: submodules, LFS contents and copied files."""

import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from adapters.git.clone import Clone
from adapters.git.command import Git, GitError
from adapters.git.tree import SUBMODULE
from adapters.git.untracked import staged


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
