"""Reading a repository's history for faults that were later fixed. What is written goes to the private clone."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from adapters.git.clone import Clone
from adapters.git.command import Git, GitError
from domain.evaluation.mining import Blamed, PastCommit, blamed_lines


class Past:
    def __init__(self, clone: Clone) -> None:
        self._git = clone.git.using(GIT_LITERAL_PATHSPECS="1")

    def commits(self, head: str) -> dict[str, PastCommit]:
        """Newest first, without merges."""
        form = ("-z", "--no-merges", "--no-renames", "--numstat", "--format=%x00%x00%H %P%x00%B")
        commits = {}
        for record in os.fsdecode(self._git("log", *form, head)).split("\0\0\0"):
            ids, message, *rows = [*record.strip("\0").split("\0"), ""]
            counts = (row.lstrip("\n").split("\t", 2) for row in rows if row)
            lines = {path: int(added) + int(removed) if added != "-" else 0 for added, removed, path in counts}
            commit, *parents = ids.split()
            commits[commit] = PastCommit(commit, parents, message.strip(), lines)
        return commits

    def patch(self, before: str, after: str, paths: Sequence[str] = ()) -> bytes:
        return self._git("diff-tree", "-r", "--binary", "--full-index", before, after, "--", *paths)

    def text_of(self, fix: PastCommit, paths: Sequence[str], context: int = 3) -> str:
        return self._git.text("diff-tree", "-r", f"-U{context}", fix.parents[0], fix.id, "--", *paths)

    def blame(self, fix: PastCommit, lines_in: Callable[[str], list[int]]) -> list[Blamed]:
        """Where these lines of a fix's patches came from, through moves and changes of spacing."""
        blamed = []
        for path in fix.sources:
            if lines := lines_in(self.text_of(fix, [path], context=0)):
                ranges = [f"-L{line},{line}" for line in lines]
                text = self._git.text(
                    "blame", "--line-porcelain", "-w", "-M", "-C", *ranges, fix.parents[0], "--", path
                )
                blamed += blamed_lines(text.split("\n"))
        return blamed

    def with_fix(self, tree: str, fix: PastCommit) -> str | None:
        """The tree with the fix's source merged in, or None if they conflict."""
        with self._index(tree) as git:
            try:
                git("apply", "--cached", "--3way", stdin=self.patch(fix.parents[0], fix.id, fix.sources))
                return git.text("write-tree")
            except GitError:
                return None

    def kept_tests(self, fix: PastCommit) -> list[str]:
        return self._git.fields("ls-tree", "-r", "-z", "--name-only", fix.id, "--", *fix.tests)

    @contextmanager
    def files_of(self, commit: str, with_tests_of: PastCommit) -> Iterator[Path]:
        with self._index(commit) as git, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            tests = git("ls-tree", "-r", "-z", with_tests_of.id, "--", *with_tests_of.tests)
            git("update-index", "-z", "--replace", "--index-info", stdin=tests)
            git.using(GIT_WORK_TREE=folder)("checkout-index", "--all")
            yield Path(folder)

    @contextmanager
    def _index(self, tree: str) -> Iterator[Git]:
        with tempfile.TemporaryDirectory() as folder:
            git = self._git.using(GIT_INDEX_FILE=Path(folder) / "index")
            git("read-tree", tree)
            yield git
