"""The first checkpoint: the checkout as it stands, with its uncommitted and untracked work."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from adapters.git.checkout import Checkout
from adapters.git.command import Git
from adapters.git.filters import freeze_filters
from adapters.git.tree import SUBMODULE
from adapters.git.untracked import (
    NEVER_WORK,
    add_files,
    edited,
    excluding,
    is_dependency_folder,
    outside_the_tree,
    staged,
    stop_overlooking,
    unfit,
    untracked_work,
)
from adapters.storage.home import home_path
from adapters.storage.runs import EXCLUDES, REFS, RunStore
from domain.content.file_kinds import is_install_product, is_secret, path_filter
from domain.content.paths import is_within
from domain.run import Origin, TreeId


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
    checkout.require_nothing_half_done()
    with scratch_index(checkout) as git:
        return snapshot_into(git, checkout, copy)


def snapshot_into(git: Git, checkout: Checkout, copy: Sequence[str]) -> Origin:
    head = checkout.commit("HEAD")
    is_copied = path_filter(tuple(copy))
    # Without these, git passes over a submodule that is set to be ignored, and an edit outside a sparse checkout.
    git("add", "--update", "--force", "--sparse")
    untracked = [path for path in untracked_work(git) if not is_copied(path)]
    untracked = [path for path in untracked if not (checkout.root / path).is_relative_to(home_path())]
    reasons = {path: "named like a secret" if is_secret(path) else unfit(checkout.root, path) for path in untracked}
    add_files(git, [path for path in untracked if not reasons[path]])

    outside = outside_the_tree(git)
    dependencies = [path for path in outside if is_dependency_folder(checkout.root / path)]
    wanted = git.fields("ls-files", "-z", "--others", "--ignored", *excluding(copy)) if copy else []
    copied = [path for path in outside if is_install_product(path)] + wanted
    submodules = [path for mode, _, path in staged(git) if mode == SUBMODULE]
    unseen = {path: "uncommitted work in a submodule" for path in submodules if _is_dirty(checkout.root / path)}
    if hidden := set(stop_overlooking(git)):
        unseen |= {path: "an edit that git was told to overlook" for path in edited(git) if path in hidden}
    return Origin(
        root=checkout.root,
        git_dir=checkout.git_dir,
        head=head,
        tree=TreeId(git.text("write-tree")),
        dependencies=dependencies,
        other_worktrees=checkout.other_worktrees(),
        submodules=submodules,
        large_files={path: blob for _, blob, path in staged(git, ":(attr:filter=lfs)")},
        copied=[path for path in copied if not is_within(path, dependencies)],
        left_out=[f"{path} ({reason})" for path, reason in (reasons | unseen).items() if reason],
    )


def freeze_git_facts(checkout: Checkout, store: RunStore) -> None:
    """What workspaces need from the user's git set-up, which may change while the run goes on."""
    home = [f"/{home_path().relative_to(checkout.root)}/"] if home_path().is_relative_to(checkout.root) else []
    store.write(EXCLUDES, checkout.excludes() + "\n".join([*NEVER_WORK, *home]).encode())
    store.write(REFS, checkout.refs())
    freeze_filters(checkout, store)


def _is_dirty(submodule: Path) -> bool:
    return (submodule / ".git").exists() and bool(Git(submodule, as_user=True)("status", "--porcelain", "-unormal"))
