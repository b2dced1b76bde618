"""The first checkpoint: the checkout as it stands, with its uncommitted and untracked work."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from burnish.content.file_kinds import is_install_product, is_secret, path_filter
from burnish.content.ids import TreeId
from burnish.content.paths import is_within
from burnish.core.record import Origin
from burnish.git.checkout import (
    NEVER_WORK,
    Checkout,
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
from burnish.git.clone import Clone
from burnish.git.command import Git, GitError, nul_separated
from burnish.git.tree import SUBMODULE, Tree
from burnish.store.home import home_path
from burnish.store.runs import EXCLUDES, REFS, RunStore

_ATTRIBUTES, _REQUIRED = "git-attributes", "git-filters"
# A clone in which these are not set up must not be given plain contents either.
_ALWAYS_REQUIRED = ("lfs", "git-crypt", "crypt")


def freeze_filters(checkout: Checkout, store: RunStore) -> None:
    store.write(_ATTRIBUTES, checkout.attributes())
    store.write(_REQUIRED, "\n".join(checkout.git.switched_on("filter", "required")))


def required_filters(store: RunStore, tree: Tree, paths: Sequence[str]) -> dict[str, str]:
    """The filter of each path that needs one, by the rules of this tree or those that the run started with.

    A worker has neither those programs nor their keys, so a run does not write such files.
    """
    personal = store.read(_ATTRIBUTES) or b""
    first = Tree(tree.clone, store.record.origin.tree)
    rules = {frozenset(one.rule_files(".gitattributes", paths).items()): one for one in (first, tree)}
    found: dict[str, str] = {}
    for files, one in rules.items():
        if paths and (files or personal.strip()):
            required = {*_ALWAYS_REQUIRED, *(store.read(_REQUIRED) or b"").decode().split("\n")}
            with one.rules_alone(".gitattributes", paths, "core.attributesFile", personal) as (git, setting):
                answer = git(*setting, "check-attr", "-z", "--stdin", "filter", stdin=nul_separated(paths))
            fields = os.fsdecode(answer).split("\0")[:-1]
            for path, name in zip(fields[::3], fields[2::3], strict=True):
                if name in required or name.startswith("git-crypt-"):
                    found[path] = name
    return found


@contextmanager
def scratch_index(checkout: Checkout) -> Iterator[Git]:
    """Git as the user has set it up, on a copy of their index, writing objects to the private clone."""
    checkout.require_no_conflicts()
    with checkout.git_into_clone.with_own_index(checkout.git_path("index")) as git:
        checkout.clone.sync(checkout.git)
        yield git


def take_snapshot(checkout: Checkout, copy: Sequence[str]) -> Origin:
    checkout.require_nothing_half_done()
    with scratch_index(checkout) as git:
        return snapshot_into(git, checkout, copy)


def snapshot_into(git: Git, checkout: Checkout, copy: Sequence[str]) -> Origin:
    head = checkout.commit("HEAD")
    if head and not checkout.clone.has(head):  # The user has committed this very moment.
        checkout.clone.sync(checkout.git)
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
        **checkout.place._asdict(),
        branch=checkout.branch(),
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


def copy_commits(clone: Clone, submodule: Path, *commits: str) -> None:
    if not all(map(clone.has, commits)):
        git = Git(submodule, as_user=True)
        objects = git("rev-list", "--objects", "--no-object-names", "--no-walk", *commits)
        clone.git("index-pack", "--stdin", stdin=git("pack-objects", "--quiet", "--stdout", stdin=objects))


def copy_checked_out(clone: Clone, root: Path, tree: str) -> None:
    """What the tree records for each submodule, at any depth, as far as the checkout has it."""
    for path, commit in _recorded(clone, tree):
        if (root / path / ".git").exists():
            with suppress(GitError):
                copy_commits(clone, root / path, commit)
                copy_checked_out(clone, root / path, commit)


def commits_at_hand(clone: Clone, tree: str) -> Iterator[str]:
    for _, commit in _recorded(clone, tree):
        if clone.has(commit):
            yield commit
            yield from commits_at_hand(clone, commit)


def _recorded(clone: Clone, tree: str) -> list[tuple[str, str]]:
    rows = (row.split("\t", 1) for row in clone.git.fields("ls-tree", "-r", "-d", "-z", tree))
    return [(path, facts.split()[2]) for facts, path in rows if facts.startswith(SUBMODULE)]
