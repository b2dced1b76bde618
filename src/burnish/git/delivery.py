"""Delivering a run's branch and a plan's files: all that a run writes to the user's repository.

They go to the store first. From there they are delivered by whoever has the checkout at hand: the worker, or else the
next command that looks at the run.
"""

import hashlib
import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from burnish.content.ids import trees_in
from burnish.content.text import count, headline, listing, storable
from burnish.core.progress import Commit, Outcome
from burnish.core.record import RunRecord
from burnish.errors import BurnishError
from burnish.git.changes import LogEntry, changed_paths, log_entries, with_trailer
from burnish.git.checkout import Checkout, is_in_place, promisor_remote
from burnish.git.clone import Clone
from burnish.git.command import OWN_EMAIL, Git, GitError, as_lines
from burnish.git.packs import fetch_checkpoints
from burnish.store.base import StoreFault
from burnish.store.home import replace_file, run_folder
from burnish.store.runs import RunStore

_RECORDS_UNCOMMITTED = "Record uncommitted work"
_LONGEST_CHAIN = 1000
_OUTBOX = "outbox"
PLAN_FILE = re.compile(r"\d{8}-\d{6}Z?_(?P<slug>.+)_[^_]+")
_log = logging.getLogger("burnish")


class _OutboxFile(BaseModel):
    path: Path
    """As the run's starter had it."""
    text: str


def add_to_outbox(store: RunStore, files: Mapping[Path, str]) -> bool:
    """False if one of the names is taken. A retry finds its own claim to them."""
    claim = f"{store.id} {_digest(repr(files))}".encode()
    for path in files:
        key = f"file-names/{_digest(path)}"
        is_the_users = os.path.lexists(store.record.path_here(path)) and store.shared.get(key) is None
        if is_the_users or store.shared.put_if_absent(key, claim) != claim:
            return False
    for path, text in files.items():
        store.write(f"{_OUTBOX}/{_digest(path)}", _OutboxFile(path=path, text=text).model_dump_json())
    return True


def _digest(text: str | Path) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]


class Delivery:
    """Each thing is delivered once, so what the user deletes stays deleted until a command needs it `again`."""

    def __init__(self, store: RunStore, *, again: bool = False) -> None:
        self._store, self._origin, self._again = store, store.record.origin, again
        self._notes = run_folder(store.id) / "collected" / Clone(self._origin.git_dir).folder.stem

    def branch(self, outcome: Outcome) -> bool:
        """Whether it has been delivered."""
        if is_in_place(self._origin):
            try:
                fetch_checkpoints(self._store, trees_in(outcome.commits))
                if self._is_due(f"branch-{outcome.ending}"):
                    with FileLock(self._notes / "lock"):
                        create_branch(self._store.record.for_ending(outcome.ending), outcome.commits)
                    self.note(f"branch-{outcome.ending}")
            except StoreFault:
                raise
            except (BurnishError, OSError) as error:
                _log.warning("The branch of %s was not made; the next command tries again: %s", self._store.id, error)
        return (self._notes / f"branch-{outcome.ending}").exists()

    def files(self, *, are_all: bool = False, like: Path | None = None) -> None:
        """`like` picks one, with its companion."""
        if self._is_due("files") and is_in_place(self._origin) and self._origin.root.is_dir():
            due = filter(self._is_due, self._store.names(_OUTBOX))
            if all([self._write(name, like) for name in due]) and are_all:  # noqa: C419
                self.note("files")

    def note(self, name: str) -> None:
        replace_file(self._notes / name, "", sync=False)

    def _is_due(self, name: str) -> bool:
        return self._again or not (self._notes / name).exists()

    def _write(self, name: str, like: Path | None) -> bool:
        """Workers name these, so they can add nothing but a plan's files, and replace nothing."""
        file = _OutboxFile.model_validate_json(self._store.require(f"{_OUTBOX}/{name}"))
        path = self._store.record.path_here(file.path)
        if like and path.with_suffix("") != like.with_suffix(""):
            return False
        is_plan_file = PLAN_FILE.fullmatch(path.stem) and path.suffix in (".md", ".json") and ".git" not in path.parts
        is_inside = path.resolve().is_relative_to(self._origin.root)
        try:
            if is_plan_file and (is_inside or not self._store.is_someone_elses) and not os.path.lexists(path):
                replace_file(path, file.text)
        except OSError as error:
            _log.warning("Cannot write %s (%s); the next command tries again", path, error.strerror)
            return False
        self.note(name)
        return True


def starting_commit(record: RunRecord) -> str:
    """The first checkpoint as a commit: the user's own, unless they had uncommitted work."""
    origin, clone = record.origin, Clone(record.origin.git_dir)
    if origin.head and clone.tree_of(origin.head) == origin.tree:
        return origin.head
    run, started = (record.chain[0].run, record.chain[0].started) if record.chain else (record.id, record.started)
    message = f"{_RECORDS_UNCOMMITTED}\n\nThe checkout as it was when {run} started."
    return clone.commit(origin.tree, origin.head, message, started)


def uncommitted_work(record: RunRecord) -> set[str]:
    """Its paths, as the run started. A run that goes on from another's branch inherits that."""
    clone, paths = Clone(record.origin.git_dir), set()
    with suppress(GitError):
        history = log_entries(clone.git, "--first-parent", f"-{_LONGEST_CHAIN}", starting_commit(record))
        paths = _recorded_by(clone, takewhile(lambda entry: entry.email == OWN_EMAIL, history))
        if record.before_the_chain:  # What was applied and not yet committed is the chain's, and not the user's.
            theirs = changed_paths(clone, clone.tree_of(record.origin.head), record.before_the_chain)
            paths -= set(changed_paths(clone, record.before_the_chain, record.origin.tree)).difference(theirs)
    return paths


def private_work(record: RunRecord, checkout: Checkout, public: str) -> list[str]:
    """What a run started from that only runs' branches hold now: it was never committed, or has been taken back."""
    start, detached = starting_commit(record), [] if checkout.branch() else ["HEAD"]
    kept = (public, "--exclude=burnish/*", "--branches", "--remotes", "--tags", *detached)
    history = log_entries(checkout.git_into_clone, "--reverse", "--topo-order", start, "--not", *kept, "--")
    paths = uncommitted_work(record) | _recorded_by(checkout.clone, (entry for entry in history if entry.id != start))
    dropped = [headline(entry.message) for entry in takewhile(lambda entry: not entry.is_burnishs, history)]
    commits = f"{count(len(dropped), 'commit')} that no branch of yours has now ({listing(dropped, 3)})"
    return [commits] * bool(dropped) + [f"your uncommitted work in {listing(sorted(paths))}"] * bool(paths)


def _recorded_by(clone: Clone, history: Iterable[LogEntry]) -> set[str]:
    paths = set[str]()
    for commit in (entry.id for entry in history if entry.message.startswith(_RECORDS_UNCOMMITTED)):
        parent = clone.git.maybe("rev-parse", "--quiet", "--verify", f"{commit}^")
        paths.update(changed_paths(clone, clone.tree_of(parent), commit))
    return paths


def branch_warning(record: RunRecord) -> str | None:
    """What pushing the branch would publish unasked."""
    if not (paths := uncommitted_work(record)):
        return None
    return storable(
        f"The branch holds your uncommitted work ({listing(sorted(paths))}), which pushing it would publish; "
        f'"burnish apply {record.id} --commit" commits the run\'s change alone.'
    )


def tip_of(record: RunRecord, commits: Sequence[Commit]) -> str:
    """An earlier link's commits come out the same again, so this branch fast-forwards from its branch."""
    clone, tip, tree = Clone(record.origin.git_dir), starting_commit(record), record.origin.tree
    links = [(link.run, link.started, link.commits, link.users_tip) for link in record.chain]
    for run, started, made, users_tip in (*links, (record.id, record.started, commits, None)):
        for commit in made:
            if commit.tree != tree:  # Otherwise the user has applied it.
                tip, tree = clone.commit(commit.tree, tip, with_trailer(commit.message, run), started), commit.tree
        tip = users_tip if users_tip and clone.has(users_tip) else tip
    return tip


def create_branch(record: RunRecord, commits: Sequence[Commit]) -> None:
    origin, clone, ref = record.origin, Clone(record.origin.git_dir), f"refs/heads/{record.branch}"
    # By its git folder, which outlives a linked worktree.
    user = Git.in_git_folder(origin.git_dir, as_user=True)
    refs = dict(re.findall(r"(.+) (\w+)", user.text("for-each-ref", "--format=%(refname) %(objectname)")))
    if ref in refs:
        return  # The user may have built on it since.
    # Asked afresh, because the user may have rewritten and pruned the commit that the run started from.
    tips = [*filter(None, [origin.head]), *refs.values()]
    copy_objects(clone, user, tip := tip_of(record, commits), known=clone.git.present(user.present(tips)))
    with suppress(FileNotFoundError, NotADirectoryError):  # With reftable, refs/heads is a file.
        (origin.git_dir / f"{ref}.lock").unlink()
    user("update-ref", "-m", f"burnish: {record.workflow}", ref, tip)


def copy_objects(clone: Clone, user: Git, name: str, *, known: Sequence[str]) -> None:
    """Copy a commit or a tree into the user's repository, less what it shares with those that are there."""
    wanted = as_lines([name, *(f"^{other}" for other in known)])
    missing = "allow-any" if promisor_remote(user) else "error"
    pack = clone.git("pack-objects", "--quiet", "--revs", f"--missing={missing}", "--stdout", stdin=wanted)
    user("unpack-objects", "-q", stdin=pack)
