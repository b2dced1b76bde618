"""The user's checkout. Nothing here writes to it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from adapters.git.clone import Clone
from adapters.git.command import Git, GitError
from domain.errors import BurnishError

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

    def has_in_history(self, commit: str) -> bool:
        known, head = self.commit(commit), self.commit("HEAD")
        return bool(known and head) and self.git.maybe("merge-base", commit, "HEAD") == known

    def branch(self) -> str | None:
        return self.git.maybe("symbolic-ref", "--quiet", "--short", "HEAD")

    def other_worktrees(self) -> list[Path]:
        rows = self.git.fields("worktree", "list", "--porcelain", "-z")
        roots = [Path(row.removeprefix("worktree ")).resolve() for row in rows if row.startswith("worktree ")]
        return [root for root in roots if root not in (self.root, self.git_dir)]

    def git_path(self, name: str) -> Path:
        return Path(self.git.text("rev-parse", "--path-format=absolute", "--git-path", name))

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


def promisor_remote(git: Git) -> str | None:
    """The remote that a partial clone gets its missing objects from."""
    return next(iter(git.switched_on("remote", "promisor")), None)
