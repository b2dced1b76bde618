"""The commits of submodules in the private clone: each with its files, and without its history."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from adapters.git.clone import Clone
from adapters.git.command import Git, GitError
from adapters.git.tree import SUBMODULE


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
