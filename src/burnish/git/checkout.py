"""The user's checkout. Nothing here writes to it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from burnish.content.ids import TreeId
from burnish.core.record import Origin, Place
from burnish.errors import BurnishError
from burnish.git.clone import Clone
from burnish.git.command import Git, GitError, as_lines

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
            answer = git.text("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        except GitError as error:
            if "not a git repository" in str(error) or "must be run in a work tree" in str(error):
                remedy = 'run this inside one, pass --repo, or run "git init"'
                raise BurnishError(f"{git.folder} is not a git repository with files checked out; {remedy}") from error
            raise
        root, git_dir = map(Path, answer.split("\n"))
        return cls(root, git_dir.resolve())

    @property
    def place(self) -> Place:
        return Place(self.root, self.git_dir, self.git_dir.stat().st_ino)

    @property
    def worktree(self) -> str | None:
        return own.name if (own := self.git_path("")) != self.git_dir else None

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

    def branches(self, *filters: str) -> dict[str, str]:
        """The local ones, each with its commit."""
        rows = self.git.text("for-each-ref", "--format=%(refname:strip=2) %(objectname)", *filters, "refs/heads")
        return {name: commit for name, _, commit in (row.partition(" ") for row in rows.split("\n") if row)}

    def remotes(self) -> dict[str, str]:
        """Each one's URL, the one that pull requests most likely go to first."""
        rows = (self.git.maybe("config", "--get-regexp", r"^remote\..*\.url$") or "").splitlines()
        urls = {key[len("remote.") : -len(".url")]: url for key, _, url in (row.partition(" ") for row in rows)}
        return {name: urls[name] for name in sorted(urls, key=lambda name: (name != "upstream", name != "origin"))}

    def other_worktrees(self) -> list[Path]:
        rows = self.git.fields("worktree", "list", "--porcelain", "-z") if (self.git_dir / "worktrees").exists() else []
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
        own_folder, refs_are_no_files = self.git_path("HEAD").parent, (self.git_dir / "reftable").exists()
        for mark, (what, way_out) in _HALF_DONE.items():
            if (own_folder / mark).exists() or (refs_are_no_files and mark.endswith("_HEAD") and self.commit(mark)):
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
        arguments = (*quietly, "--no-recurse-submodules", "--refmap=", "--stdin", "--", remote)
        self.git_into_clone(*fetch, *arguments, stdin=as_lines(names))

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


def is_in_place(origin: Origin) -> bool:
    """Whether the repository is where the run knows it to be. Another may have taken its path."""
    with suppress(OSError):
        return origin.inode in (None, origin.git_dir.stat().st_ino) and (origin.git_dir / "HEAD").exists()
    return False


def promisor_remote(git: Git) -> str | None:
    """The remote that a partial clone gets its missing objects from."""
    return next(iter(git.switched_on("remote", "promisor")), None)
