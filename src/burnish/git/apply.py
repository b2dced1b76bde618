"""Bringing a run's own changes into a working tree that may have moved on.

The new files are first written in full to a folder in the working tree, and then renamed into place. The old ones
are kept there until the last rename, so that a failure, or the next attempt after a kill, can put them back.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from burnish.content.ids import TreeId
from burnish.content.text import listing
from burnish.core.record import RunRecord
from burnish.errors import BurnishError
from burnish.git.changes import changed_paths, commit_with
from burnish.git.checkout import Checkout
from burnish.git.clone import Tree
from burnish.git.command import Git, GitError, nul_separated
from burnish.git.delivery import branch_warning, tip_of
from burnish.git.merging import Chain, is_file, note_applied, was_applied
from burnish.git.snapshot import add_files, edited, scratch_index, snapshot_into, stop_overlooking
from burnish.store.home import replace_file


class _Move(BaseModel):
    path: str
    """In hexadecimal, since a file's name need not be text."""
    new: tuple[int, int, int] | None
    """The inode, size and time of the file that is put there. None removes."""


_JOURNAL = TypeAdapter(list[_Move])


class Swap:
    def __init__(self, checkout: Checkout) -> None:
        self._root = checkout.root
        self._folder = checkout.root / ".burnish-apply"
        self._journal = checkout.git_path("burnish-apply.json")  # Where no commit can put one.
        self._old = self._folder / "old"
        self.new = self._folder / "new"
        """Where the caller writes the new files, each under its own path."""

    def begin(self) -> None:
        self._folder.mkdir()
        (self._folder / ".gitignore").write_text("*\n")
        self._old.mkdir()

    def carry_out(self, removed: Sequence[str], written: Sequence[str]) -> None:
        for file in (self.new / path for path in written if not (self.new / path).is_symlink()):
            with file.open("rb") as opened:
                os.fsync(opened.fileno())
        stamps = dict.fromkeys(removed) | {path: _stamp(self.new / path) for path in written}
        moves = [_Move(path=os.fsencode(path).hex(), new=stamp) for path, stamp in stamps.items()]
        replace_file(self._journal, _JOURNAL.dump_json(moves))
        for number, (path, stamp) in enumerate(stamps.items()):
            target = self._root / path
            if os.path.lexists(target):
                _set_aside(target, self._old / str(number), stays=stamp is not None)
            if stamp:
                target.parent.mkdir(parents=True, exist_ok=True)
                (self.new / path).replace(target)
        self._journal.unlink()
        for path in removed:
            self._prune(self._root / path)

    def clear_up(self) -> None:
        try:
            self._undo()
        except OSError as error:
            raise BurnishError(
                f"an unfinished apply in {self._root} cannot be undone ({error}); mend that, and apply again"
            ) from error

    def _undo(self) -> None:
        """A swap that did not finish. A file that has been edited since stays as it is."""
        moves = _JOURNAL.validate_json(self._journal.read_bytes()) if self._journal.exists() else []
        for number, move in reversed(list(enumerate(moves))):
            target, old = self._root / os.fsdecode(bytes.fromhex(move.path)), self._old / str(number)
            is_ours = move.new is not None and _stamp(target) == move.new
            if is_ours and (not os.path.lexists(old) or is_folder(old)):
                target.unlink()
            if os.path.lexists(old) and (is_ours or not os.path.lexists(target)):
                target.parent.mkdir(parents=True, exist_ok=True)
                old.replace(target)
            self._prune(target)
        self._journal.unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _prune(self, file: Path) -> None:
        """Git keeps no empty folders, but for the one that the user stands in."""
        for folder in file.parents:
            with suppress(OSError):
                if folder in (self._root, Path.cwd()):
                    return
                folder.rmdir()


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _set_aside(path: Path, aside: Path, *, stays: bool) -> None:
    """With a second name, a file that is about to be replaced is never missing. A folder cannot have one."""
    if stays:
        with suppress(OSError):
            os.link(path, aside, follow_symlinks=False)
            return
    path.rename(aside)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        facts = path.lstat()
        return facts.st_ino, facts.st_size, facts.st_mtime_ns
    return None


class Conflict(BurnishError):
    exit_code = 1


def apply_changes(checkout: Checkout, record: RunRecord, result: TreeId) -> list[str]:
    """Merge what leads from the first tree of the run's chain to `result`. Returns the paths that changed.

    The merge is made in memory, and files are touched only if all of it fits.
    """
    clone, swap = checkout.clone, Swap(checkout)
    with scratch_index(checkout) as git:
        swap.clear_up()
        chain = chain_in(git, checkout, record, result)
        now = chain.now
        merged, conflicts = chain.merged_into(now)
        paths = changed_paths(clone, now, merged)
        written = [path for path in paths if is_file(Tree(clone, merged), path)]
        removed = [path for path in paths if is_file(Tree(clone, now), path) and not is_file(Tree(clone, merged), path)]
        if conflicts := conflicts or list(_unseen_files_in_the_way(checkout.root, Tree(clone, now), written)):
            raise conflict_in(conflicts, checkout, record, chain)
        if paths:
            try:
                _write(git, swap, merged, removed, written)
            except (OSError, GitError) as error:
                raise BurnishError(
                    f"cannot write to {checkout.root} ({error}), so nothing was changed; "
                    "check its free space and permissions, and apply again"
                ) from error
            finally:
                swap.clear_up()
        note_applied(checkout, result)
    return paths


def chain_in(git: Git, checkout: Checkout, record: RunRecord, result: TreeId) -> Chain:
    """The files that it touches count as they are on disk, though git was told to overlook them."""
    trees = [*record.earlier_trees, result]
    touched = {path for tree in trees[1:] for path in changed_paths(checkout.clone, trees[0], tree)}
    add_files(git, stop_overlooking(git, touched.__contains__))
    now = snapshot_into(git, checkout, record.settings.copied).tree
    return Chain(checkout.clone, trees, now, partial(was_applied, checkout))


def conflict_in(paths: list[str], checkout: Checkout, record: RunRecord, chain: Chain) -> Conflict:
    """Git does not know that a link was applied, so a merge of the whole branch would bring it a second time."""
    since = chain.taken and commit_with(checkout.clone, chain.last_taken, tip_of(record, []))
    command = f"git cherry-pick {since[:12]}..{record.branch}" if since else f"git merge {record.branch}"
    first = "commit or stash your work, " if chain.now != checkout.head_tree() else ""
    also = " (that branch also holds work that you had not committed)" if not since and branch_warning(record) else ""
    return Conflict(
        f"the changes of {record.id} conflict with yours in {listing(paths)}, so nothing was changed; "
        f'{first}run "{command}" and resolve the conflict there{also}'
    )


def _write(git: Git, swap: Swap, merged: TreeId, removed: list[str], written: list[str]) -> None:
    swap.begin()
    # Git writes the files, so that they get the user's line endings and filters.
    staging = git.using(GIT_INDEX_FILE=f"{git.env['GIT_INDEX_FILE']}.merged")
    staging("read-tree", "--no-sparse-checkout", merged)
    staging("checkout-index", f"--prefix={swap.new}/", "-z", "--stdin", stdin=nul_separated(written))
    if moving := sorted({*removed, *written}.intersection(edited(git))):
        raise Conflict(f"{listing(moving)} changed just now, so nothing was applied; apply again")
    swap.carry_out(removed, written)


def _unseen_files_in_the_way(root: Path, now: Tree, written: list[str]) -> Iterator[str]:
    """Ignored files are in no tree, and a snapshot leaves out some untracked ones."""
    at_risk: list[Path] = []
    for path in map(Path, written):
        steps = [root / step for step in (*reversed(path.parents), path)]
        obstacle = next((step for step in steps if not is_folder(step)), None)
        at_risk += [obstacle] if obstacle else (root / path).rglob("*")
    for file in dict.fromkeys(at_risk):
        if os.path.lexists(file) and not is_folder(file) and not is_file(now, name := str(file.relative_to(root))):
            yield name
