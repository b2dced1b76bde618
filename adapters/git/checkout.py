"""The user's checkout. Nothing here writes to it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from adapters.git.clone import Clone
from adapters.git.command import Git, GitError
from domain.errors import BurnishError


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

    def branch(self) -> str | None:
        return self.git.maybe("symbolic-ref", "--quiet", "--short", "HEAD")

    def other_worktrees(self) -> list[Path]:
        rows = self.git.fields("worktree", "list", "--porcelain", "-z")
        roots = [Path(row.removeprefix("worktree ")).resolve() for row in rows if row.startswith("worktree ")]
        return [root for root in roots if root not in (self.root, self.git_dir)]

    def git_path(self, name: str) -> Path:
        return Path(self.git.text("rev-parse", "--path-format=absolute", "--git-path", name))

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

    def require_contents(self, *commits: str) -> None:
        """A partial clone knows of files that it has never downloaded."""
        if self.git.maybe("config", "--get-regexp", r"remote\..*\.promisor"):
            listed = self.clone.git("rev-list", "--objects", "--no-walk", "--missing=print", *commits)
            if b"\n?" in listed:
                remedy = "; ".join(f"git archive {commit[:12]} >/dev/null" for commit in commits)
                raise BurnishError(f'this partial clone lacks files that the run needs; fetch them with "{remedy}"')

    def excludes(self) -> bytes:
        """The ignore rules that are in no tree."""
        from platformdirs.unix import Unix

        personal = (
            self.git.maybe("config", "--type=path", "core.excludesFile") or Unix("git").user_config_path / "ignore"
        )
        files = (self.root / personal, self.git_dir / "info" / "exclude")
        return b"".join(file.read_bytes().removeprefix(b"\xef\xbb\xbf") + b"\n" for file in files if file.is_file())

    def refs(self) -> bytes:
        """Branches and tags in the format of packed-refs, for commands such as `git describe`."""
        kinds = ("refs/heads", "refs/remotes", "refs/tags")
        return self.git("for-each-ref", "--format=%(objectname) %(refname)", *kinds)
