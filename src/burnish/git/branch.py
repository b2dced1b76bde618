"""Delivering a run's work: the one thing that a run writes to the user's repository."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from burnish.content.text import listing, storable
from burnish.core.progress import Commit
from burnish.core.record import RunRecord
from burnish.git.changes import changed_paths
from burnish.git.checkout import promisor_remote
from burnish.git.clone import Clone
from burnish.git.command import Git, GitError
from burnish.git.history import with_trailer

_RECORDS_UNCOMMITTED = "Record uncommitted work"
_LONGEST_CHAIN = 1000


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
        history = ("log", "--first-parent", f"-{_LONGEST_CHAIN}", "--format=%H%x00%an%x00%s", starting_commit(record))
        rows = (row.split("\0") for row in clone.git.text(*history).split("\n"))
        for commit, _, subject in takewhile(lambda row: row[1] == "Burnish", rows):
            if subject == _RECORDS_UNCOMMITTED:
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


def create_branch(record: RunRecord, commits: Sequence[Commit]) -> None:
    origin, clone = record.origin, Clone(record.origin.git_dir)
    tip = starting_commit(record)
    # An earlier link's commits come out the same again, so this branch fast-forwards from its branch.
    links = [(link.run, link.started, link.commits) for link in record.chain]
    for run, started, made in (*links, (record.id, record.started, commits)):
        for commit in made:
            tip = clone.commit(commit.tree, tip, with_trailer(commit.message, run), started)

    # By its git folder, which outlives a linked worktree.
    user = Git(origin.git_dir, as_user=True).using(GIT_DIR=origin.git_dir)
    # Asked afresh, because the user may have rewritten and pruned the commit that the run started from.
    tips = [*filter(None, [origin.head]), *user.text("for-each-ref", "--format=%(objectname)").split()]
    hand_over(clone, user, tip, known=_present(clone.git, _present(user, tips)))

    ref = f"refs/heads/{record.branch}"
    # A branch that is there was delivered by an earlier attempt, and the user may have built on it since.
    if not user.maybe("rev-parse", "--quiet", "--verify", ref):
        with suppress(FileNotFoundError, NotADirectoryError):  # With reftable, refs/heads is a file.
            (origin.git_dir / f"{ref}.lock").unlink()
        user("update-ref", "-m", f"burnish: {record.workflow}", ref, tip)


def hand_over(clone: Clone, user: Git, name: str, *, known: Sequence[str]) -> None:
    """Copy a commit or a tree into the user's repository, less what it shares with those that are there."""
    wanted = "\n".join([name, *(f"^{other}" for other in known), ""]).encode()
    missing = "allow-any" if promisor_remote(user) else "error"
    pack = clone.git("pack-objects", "--quiet", "--revs", f"--missing={missing}", "--stdout", stdin=wanted)
    user("unpack-objects", "-q", stdin=pack)


def _present(git: Git, objects: list[str]) -> list[str]:
    rows = git.text("cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in objects).encode()).splitlines()
    return [row.split()[0] for row in rows if not row.endswith("missing")]
