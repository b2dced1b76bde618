"""The first checkpoint: the checkout as it stands, with its uncommitted and untracked work."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from activities.git.checkout import Checkout
from activities.git.command import Git, nul_separated
from activities.git.tree import SUBMODULE
from activities.home import home_path
from activities.store import RunStore
from domain.errors import BurnishError
from domain.file_kinds import CACHES, DEPENDENCY_FOLDERS, is_install_product, is_secret, matcher
from domain.limits import UNTRACKED_FILE_BYTES, megabytes
from domain.run import Origin

_NEVER_WORK = (*CACHES, *DEPENDENCY_FOLDERS)


@contextmanager
def scratch_index(checkout: Checkout) -> Iterator[Git]:
    """Git as the user has set it up, on a copy of their index, writing objects to the private clone."""
    checkout.require_no_conflicts()
    checkout.clone.sync(checkout.git)
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        with suppress(FileNotFoundError):
            # The copy keeps its time, which is how git notices a file changed in the same second as the index.
            shutil.copy2(checkout.git_path("index"), index)
        yield checkout.git_into_clone.using(GIT_INDEX_FILE=index)


def take_snapshot(checkout: Checkout, copy: Sequence[str]) -> Origin:
    with scratch_index(checkout) as git:
        return snapshot_into(git, checkout, copy)


def snapshot_into(git: Git, checkout: Checkout, copy: Sequence[str]) -> Origin:
    head = checkout.commit("HEAD")
    is_copied = matcher(tuple(copy))
    git("add", "--update")
    untracked = [path for path in untracked_work(git) if not is_copied(path)]
    untracked = [path for path in untracked if not (checkout.root / path).is_relative_to(home_path())]
    reasons = {path: "named like a secret" if is_secret(path) else unfit(checkout.root, path) for path in untracked}
    add_files(git, [path for path in untracked if not reasons[path]])

    outside = outside_the_tree(git)
    dependencies = [path for path in outside if is_dependency_folder(checkout.root / path)]
    wanted = git.fields("ls-files", "-z", "--others", "--ignored", *_excluding(copy)) if copy else []
    copied = [path for path in outside if is_install_product(path)] + wanted
    return Origin(
        root=checkout.root,
        git_dir=checkout.git_dir,
        head=head,
        tree=git.text("write-tree"),
        dependencies=dependencies,
        submodules=[path for mode, _, path in _staged(git) if mode == SUBMODULE],
        large_files={path: blob for _, blob, path in _staged(git, ":(attr:filter=lfs)")},
        copied=[path for path in copied if not any(path.startswith(f"{folder}/") for folder in dependencies)],
        left_out=[f"{path} ({reason})" for path, reason in reasons.items() if reason],
    )


def freeze_git_facts(checkout: Checkout, store: RunStore) -> None:
    """What workspaces need from the user's git set-up, which may change while the run goes on."""
    store.folder.mkdir(parents=True, exist_ok=True)
    (store.folder / "excludes").write_bytes(checkout.excludes() + "\n".join(_NEVER_WORK).encode())
    (store.folder / "refs").write_bytes(checkout.refs())


def untracked_work(git: Git, *options: str) -> list[str]:
    """New files that someone meant to write: not ignored, not a cache, not an installed dependency."""
    paths = git.fields(*options, "ls-files", "-z", "--others", "--exclude-standard", *_excluding(_NEVER_WORK))
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))
    return [path for path in paths if not path.startswith(environments)]


def outside_the_tree(git: Git) -> list[str]:
    """What the index does not have, with a folder standing for all that is in it."""
    return [path.rstrip("/") for path in git.fields("ls-files", "-z", "--others", "--directory")]


def is_dependency_folder(path: Path) -> bool:
    with suppress(PermissionError):
        return path.is_dir() and (path.name in DEPENDENCY_FOLDERS or (path / "pyvenv.cfg").exists())
    return False


def unfit(root: Path, path: str) -> str | None:
    if path.endswith("/"):
        return "a repository of its own"
    try:
        size = (root / path).lstat().st_size
    except OSError as error:
        raise BurnishError(f"cannot read {path}: {error.strerror}; try again when nothing is changing it") from error
    return f"over {megabytes(UNTRACKED_FILE_BYTES)}" if size > UNTRACKED_FILE_BYTES else None


def add_files(git: Git, paths: Sequence[str]) -> None:
    if paths:
        git("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_separated(paths))


def _excluding(patterns: Sequence[str]) -> list[str]:
    return [f"--exclude={pattern}" for pattern in patterns]


def _staged(git: Git, *pathspec: str) -> Iterator[tuple[str, str, str]]:
    for row in git.fields("ls-files", "-z", "--stage", "--", *pathspec):
        facts, path = row.split("\t", 1)
        mode, blob, _ = facts.split()
        yield mode, blob, path
