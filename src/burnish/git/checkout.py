"""The user's checkout. Nothing here writes to it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from burnish.content.file_kinds import CACHES, DEPENDENCY_FOLDERS
from burnish.content.ids import TreeId
from burnish.content.sizes import UNTRACKED_FILE_BYTES, megabytes
from burnish.core.record import Origin, Place
from burnish.errors import BurnishError
from burnish.git.clone import Clone
from burnish.git.command import Git, GitError, nul_separated

_HALF_DONE = {
    "rebase-merge": ("a rebase", "git rebase --abort"),
    "rebase-apply/applying": ('a "git am"', "git am --abort"),
    "rebase-apply": ("a rebase", "git rebase --abort"),
    "CHERRY_PICK_HEAD": ("a cherry-pick", "git cherry-pick --abort"),
    "REVERT_HEAD": ("a revert", "git revert --abort"),
    "sequencer": ("a cherry-pick or revert", "git cherry-pick --quit"),
    "BISECT_LOG": ("a bisect", "git bisect reset"),
}


@dataclass(frozen=True)
class Checkout:
    root: Path
    git_dir: Path
    """The git folder that all of the repository's worktrees share."""

    @classmethod
    def containing(cls, folder: Path) -> Self:
        if not folder.is_dir():
            raise BurnishError(f"{folder} is not a folder; check --repo")
        git = Git(folder.resolve(), as_user=True)
        try:
            root, git_dir = git.text(
                "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"
            ).split("\n")
        except GitError as error:
            if "not a git repository" in str(error) or "must be run in a work tree" in str(error):
                remedy = 'run this inside one, pass --repo, or run "git init"'
                raise BurnishError(f"{git.folder} is not a git repository with files checked out; {remedy}") from error
            raise
        return cls(Path(root), Path(git_dir).resolve())

    @property
    def place(self) -> Place:
        return Place(self.root, self.git_dir, self.git_dir.stat().st_ino)

    def is_repository_of(self, origin: Origin) -> bool:
        return origin.git_dir == self.git_dir and is_in_place(origin)

    @property
    def git(self) -> Git:
        return Git(self.root, as_user=True)

    @property
    def clone(self) -> Clone:
        return Clone(self.git_dir)

    @property
    def git_into_clone(self) -> Git:
        """The user's configuration and refs, with our objects."""
        return self.git.using(GIT_OBJECT_DIRECTORY=self.clone.objects)

    def commit(self, name: str) -> str | None:
        return self.git.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def head_tree(self) -> TreeId:
        """As it is now, with all that it holds in the private clone."""
        head = self.commit("HEAD")
        self.clone.sync(self.git)
        return self.clone.tree_of(head)

    def has_in_history(self, commit: str, of: str = "HEAD") -> bool:
        known = self.commit(commit)
        return bool(known and self.commit(of)) and self.git.maybe("merge-base", commit, of) == known

    def branch(self) -> str | None:
        return self.git.maybe("symbolic-ref", "--quiet", "--short", "HEAD")

    def branches(self) -> dict[str, str]:
        """The local ones, each with its commit."""
        rows = self.git.text("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads").split("\n")
        return {name: commit for name, _, commit in (row.partition(" ") for row in rows if row)}

    def remotes(self) -> dict[str, str]:
        """Each one's URL, the one that pull requests most likely go to first."""
        rows = (self.git.maybe("config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines()
        urls = {key[len("remote.") : -len(".url")]: url for key, _, url in (row.partition(" ") for row in rows)}
        return {name: urls[name] for name in sorted(urls, key=lambda name: (name != "upstream", name != "origin"))}

    def other_worktrees(self) -> list[Path]:
        rows = self.git.fields("worktree", "list", "--porcelain", "-z")
        roots = [Path(row.removeprefix("worktree ")).resolve() for row in rows if row.startswith("worktree ")]
        return [root for root in roots if root not in (self.root, self.git_dir)]

    def git_path(self, name: str) -> Path:
        """In this worktree's own git folder."""
        from git import InvalidGitRepositoryError, NoSuchPathError, Repo

        try:
            with Repo(self.root, expand_vars=False) as repository:
                return Path(repository.git_dir, name).resolve()
        except (InvalidGitRepositoryError, NoSuchPathError) as error:
            raise GitError(f"the repository has left {self.root}; run this again where it is now") from error

    def require_nothing_half_done(self) -> None:
        """While one of these is stopped, HEAD is not the branch that the user has in mind."""
        own_folder = self.git_path("HEAD").parent
        # With reftable these two are not files.
        marks = self.git.text("cat-file", "--batch-check", stdin=b"CHERRY_PICK_HEAD\nREVERT_HEAD\n").splitlines()
        for mark, (what, way_out) in _HALF_DONE.items():
            if (own_folder / mark).exists() or (mark.endswith("_HEAD") and f"{mark} missing" not in marks):
                raise BurnishError(f'{what} is in progress; finish it, or run "{way_out}"')

    def require_no_conflicts(self) -> None:
        if self.git_path("MERGE_HEAD").exists():
            raise BurnishError('a merge is in progress; finish it, or run "git merge --abort"')
        if unmerged := self.git.fields("ls-files", "-z", "--unmerged"):
            path = unmerged[0].partition("\t")[2]
            raise BurnishError(
                f'{path} has an unresolved conflict; resolve it and run "git add", or abort what caused it'
            )

    def require_room_for_branches(self) -> None:
        if self.commit("refs/heads/burnish"):
            raise BurnishError('the branch "burnish" is in the way of burnish/<run>; rename it with "git branch -m"')

    def fetch_privately(self, remote: str, names: Iterable[str], *fetch: str) -> None:
        """Get refs or objects into the private clone, moving none of the user's refs. `fetch` starts the command."""
        quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-write-commit-graph", "--no-prune")
        wanted = "".join(f"{name}\n" for name in names).encode()
        arguments = (*quietly, "--no-recurse-submodules", "--refmap=", "--stdin", "--", remote)
        self.git_into_clone(*fetch, *arguments, stdin=wanted)

    def require_contents(self, *commits: str) -> None:
        """A partial clone knows of files that it has never downloaded. They are fetched as git would fetch them."""
        if not (remote := promisor_remote(self.git)):
            return
        asked: list[str] = []
        while missing := self._missing(commits):
            try:
                if missing == asked:
                    raise GitError("it did not send them")
                lazily = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--filter=blob:none")
                self.fetch_privately(remote, asked := missing, *lazily)
            except GitError as error:
                raise BurnishError(
                    f"this partial clone lacks files that the run needs, and cannot fetch them ({error}); "
                    f"try again when {remote} can be reached"
                ) from error

    def _missing(self, commits: Iterable[str]) -> list[str]:
        rows = self.clone.git.text("rev-list", "--objects", "--no-walk", "--missing=print", *commits).split("\n")
        return [row[1:] for row in rows if row.startswith("?")]

    def excludes(self) -> bytes:
        """The ignore rules that are in no tree."""
        return self._rules_outside_the_tree("core.excludesFile", personal="ignore", local="exclude")

    def attributes(self) -> bytes:
        return self._rules_outside_the_tree("core.attributesFile", personal="attributes", local="attributes")

    def _rules_outside_the_tree(self, setting: str, *, personal: str, local: str) -> bytes:
        from platformdirs.unix import Unix

        own = self.git.maybe("config", "--type=path", setting) or Unix("git").user_config_path / personal
        files = (self.root / own, self.git_dir / "info" / local)
        return b"".join(file.read_bytes().removeprefix(b"\xef\xbb\xbf") + b"\n" for file in files if file.is_file())

    def refs(self) -> bytes:
        """Branches and tags in the format of packed-refs, for commands such as `git describe`."""
        kinds = ("refs/heads", "refs/remotes", "refs/tags")
        return self.git("for-each-ref", "--format=%(objectname) %(refname)", *kinds)


def is_in_place(origin: Origin) -> bool:
    """Whether the repository is where the run knows it to be. Another may have taken its path."""
    with suppress(OSError):
        return origin.inode in (None, origin.git_dir.stat().st_ino) and (origin.git_dir / "HEAD").exists()
    return False


def promisor_remote(git: Git) -> str | None:
    """The remote that a partial clone gets its missing objects from."""
    return next(iter(git.switched_on("remote", "promisor")), None)


NEVER_WORK = (*CACHES, *DEPENDENCY_FOLDERS)


def untracked_work(git: Git, *options: str) -> list[str]:
    """New files that someone meant to write: not ignored, not a cache, not an installed dependency."""
    paths = git.fields(*options, "ls-files", "-z", "--others", "--exclude-standard", *excluding(NEVER_WORK))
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


def overlooked(git: Git) -> dict[str, list[str]]:
    """The files whose edits git has been told not to see, by the option of update-index that told it."""
    rows = [row for row in git.fields("ls-files", "-z", "-v") if row[0] != "H"]
    return {
        "assume-unchanged": [row[2:] for row in rows if row[0].islower()],
        "skip-worktree": [row[2:] for row in rows if row[0] in "Ss"],
    }


def stop_overlooking(git: Git, is_wanted: Callable[[str], bool] = bool) -> list[str]:
    """In a scratch index. Files that a sparse checkout leaves out stay as they are, and do not count as deleted."""
    seen = []
    for flag, paths in overlooked(git).items():
        if present := [path for path in paths if is_wanted(path) and os.path.lexists(git.folder / path)]:
            git("update-index", f"--no-{flag}", "-z", "--stdin", stdin=nul_separated(present))
            seen += present
    return seen


def edited(git: Git) -> list[str]:
    """The files that differ from the index."""
    git("update-index", "-q", "--ignore-submodules", "--refresh", allow=(1,))
    return git.fields("diff-files", "-z", "--name-only", "--ignore-submodules")


def excluding(patterns: Sequence[str]) -> list[str]:
    return [f"--exclude={pattern}" for pattern in patterns]


def staged(git: Git, *pathspec: str) -> Iterator[tuple[str, str, str]]:
    for row in git.fields("ls-files", "-z", "--stage", "--", *pathspec):
        facts, path = row.split("\t", 1)
        mode, blob, _ = facts.split()
        yield mode, blob, path
