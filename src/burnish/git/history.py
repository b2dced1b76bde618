"""The history that leads to a change, less Burnish's own commits, which would tell a reviewer of earlier fixes."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from burnish.content.ids import TreeId
from burnish.content.text import headline
from burnish.git.clone import Clone
from burnish.git.command import OWN_EMAIL, literal

_FORMAT = "--format=%H%n%as%n%an%n%ae%n%B"
_TRAILER = "Burnish-Run: "
_SEARCHED_FOR_THE_BASE = 5000


class LogEntry(NamedTuple):
    id: str
    date: str
    author: str
    email: str
    message: str

    @property
    def is_burnishs(self) -> bool:
        """A rebase or a squash gives it another author, and keeps the trailer."""
        return self.email == OWN_EMAIL or re.search(rf"(?m)^[ \t]*{_TRAILER}", self.message) is not None

    @property
    def heading(self) -> str:
        return f"{self.id[:10]} {self.date} {self.author}"


def with_trailer(message: str, run: str) -> str:
    return f"{message.strip()}\n\n{_TRAILER}{run}\n"


def log(clone: Clone, head: str, *, since: str | None = None, path: str = "", most: int) -> list[LogEntry]:
    """Newest first."""
    span = [head, *([f"^{since}"] if since else [])]
    entries = _entries(clone, "--no-merges", f"--max-count={most}", *span, *literal(path))
    return [entry for entry in entries if not entry.is_burnishs]


def commit_with(clone: Clone, tree: TreeId, head: str) -> str | None:
    """The latest commit up to `head` that has this tree."""
    rows = clone.git.text("log", f"--max-count={_SEARCHED_FOR_THE_BASE}", "--format=%T %H", head, "--").split("\n")
    return next((row.partition(" ")[2] for row in rows if row.startswith(tree)), None)


def blame(clone: Clone, base: str, tree: TreeId, path: str) -> Iterator[str]:
    """The change counts as one commit on its base, so that its author's lines and a fixer's look alike."""
    change = clone.commit(tree, base, "The change", datetime.fromtimestamp(10**9, UTC))
    porcelain = clone.git("blame", "--porcelain", change, "--", path).decode(errors="replace")
    commits = re.findall(r"(?m)^([0-9a-f]{40,64}) \d+ \d+", porcelain)
    entries = _entries(clone, "--no-walk", "--stdin", stdin="\n".join({*commits, change}).encode())
    labels = {one.id: f"{one.id[:10]} {one.date} {headline(one.message, 50)}" for one in entries if not one.is_burnishs}
    labels[change] = "this change"
    for commit, line in zip(commits, re.findall(r"(?m)^\t(.*)", porcelain), strict=True):
        yield f"[{labels.get(commit, 'before this change')}]\t{line}"


def _entries(clone: Clone, *arguments: str, stdin: bytes = b"") -> list[LogEntry]:
    records = clone.git("log", "-z", _FORMAT, *arguments, stdin=stdin).decode(errors="replace").split("\0")[:-1]
    return [LogEntry(*record.split("\n", 4)) for record in records]
