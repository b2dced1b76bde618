"""Committing a run's own change as the user, and nothing else of theirs."""

import os
import subprocess
import tempfile
from collections.abc import Collection
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from burnish.content.ids import TreeId
from burnish.content.text import listing
from burnish.core.record import RunRecord
from burnish.errors import BurnishError
from burnish.git.apply import Conflict, apply_changes, chain_in, conflict_in
from burnish.git.changes import changed_paths
from burnish.git.checkout import Checkout
from burnish.git.clone import FOLDER, Tree
from burnish.git.command import nul_separated
from burnish.git.delivery import copy_objects, uncommitted_work
from burnish.git.merging import merge, note_applied, was_applied
from burnish.git.snapshot import overlooked, scratch_index

_NAMES_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_LONGEST_REFUSAL = 4000


class NotCommitted(BurnishError):
    exit_code = 1


class Committed(NamedTuple):
    paths: list[str]
    commit: str | None
    """None if HEAD has the change already."""


class CommitPlan(NamedTuple):
    parent: str | None
    head: TreeId
    wanted: TreeId
    """The tree to commit."""
    staged: TreeId
    to_stage: TreeId


def plan_commit(checkout: Checkout, record: RunRecord, result: TreeId) -> CommitPlan:
    """Merge the change into the index and HEAD, each for itself, so that they differ as before. Nothing is written."""
    checkout.require_nothing_half_done()
    if (lock := checkout.git_path("index.lock")).exists():
        raise BurnishError(f"another git command is at work, so nothing was changed; let it end, or remove {lock}")
    clone, parent = checkout.clone, checkout.commit("HEAD")
    with scratch_index(checkout) as git:
        staged = TreeId(git.text("write-tree"))
        chain = chain_in(git, checkout, record, result)
    head = clone.tree_of(parent)
    wanted, conflicts = chain.merged_into(head)
    to_stage, clashes = (staged, []) if conflicts else merge(clone, head, staged, wanted)
    if conflicts and (in_the_working_tree := chain.merged_into(chain.now)[1]):
        raise conflict_in(in_the_working_tree, checkout, record, chain)
    if conflicts or clashes:
        raise Conflict(
            f"the run's changes cannot be committed apart from yours in {listing(conflicts or clashes)}, so nothing "
            f'was changed; commit your own work first, or run "burnish apply {record.id}" and commit it all together'
        )
    return CommitPlan(parent, head, wanted, staged, to_stage)


def commit_changes(
    checkout: Checkout, record: RunRecord, result: TreeId, plan: CommitPlan, message: str, *, edit: bool = False
) -> Committed:
    clone, (parent, head, wanted, staged, to_stage) = checkout.clone, plan
    applied = apply_changes(checkout, record, result)
    if wanted == head:
        return Committed(applied, None)

    copy_objects(clone, checkout.git, wanted, known=[head])
    copy_objects(clone, checkout.git, to_stage, known=[wanted, staged])
    # Staged first, so that no kill leaves an index that would take the commit back.
    _restage(checkout, staged, to_stage)
    text = checkout.git_path("BURNISH_COMMIT_MSG")
    text.write_bytes(os.fsencode(message))
    if refusal := _git_commit(checkout, parent, wanted, text, edit=edit):
        _restage(checkout, to_stage, staged, but_for=changed_paths(clone, head, checkout.head_tree()))
        if checkout.commit("HEAD") != parent:
            raise NotCommitted(
                "HEAD moved meanwhile, so nothing was committed; the run's changes are in your working tree. "
                f'Run "burnish apply {record.id} --commit" again'
            )
        raise NotCommitted(
            "git did not make the commit; the run's changes are in your working tree. "
            f'If they need mending, or a hook has changed them, stage them and run "git commit -F {quote(str(text))}"; '
            f'otherwise run "burnish apply {record.id} --commit" again. {refusal}'
        )
    text.unlink()
    note_applied(checkout, result)
    since = checkout.git.text("rev-list", "--first-parent", "HEAD", *([f"^{parent}"] if parent else []), "--").split()
    commit = since[-1] if since else checkout.commit("HEAD")  # The user may have committed on top already.
    if (made := checkout.head_tree()) != wanted:  # A hook has formatted it.
        formatted, clashes = merge(clone, wanted, to_stage, made)
        if not clashes:
            copy_objects(clone, checkout.git, formatted, known=[made, to_stage])
            _restage(checkout, to_stage, formatted)
    return Committed(changed_paths(clone, head, clone.tree_of(commit)), commit)


def missing_reviewed_change(
    checkout: Checkout, record: RunRecord, base: TreeId, result: TreeId, *, is_elsewhere: bool
) -> list[str]:
    """Where HEAD lacks the reviewed change, from `base` on, that a loop's fixes go on top of.

    A conflict is the user's later word on that change if they had it, which is not so if it `is_elsewhere`.
    """
    clone, reviewed = checkout.clone, record.origin.head
    if not reviewed or checkout.has_in_history(reviewed):
        return []
    head, ground = checkout.head_tree(), clone.tree_of(reviewed)
    had_it = not is_elsewhere or was_applied(checkout, ground)

    def lacking(tree: TreeId) -> set[str]:
        merged, conflicts = merge(clone, base, head, tree)
        return set(changed_paths(clone, head, merged)).difference(conflicts) | set([] if had_it else conflicts)

    return sorted((lacking(ground) & lacking(result)) - uncommitted_work(record))


def still_uncommitted(checkout: Checkout, record: RunRecord, result: TreeId) -> list[str]:
    """Work of the user's that the run was checked with, and that HEAD does not have as it was."""
    differing = changed_paths(checkout.clone, checkout.head_tree(), result)
    return sorted(uncommitted_work(record).intersection(differing))


def _restage(checkout: Checkout, old: TreeId, new: TreeId, but_for: Collection[str] = ()) -> None:
    """Only the entries that differ are touched, unless the user has staged them meanwhile. They keep their flags."""
    git, tree, flags = checkout.git, Tree(checkout.clone, new), overlooked(checkout.git)
    compare = ("diff-index", "-z", "--cached", "--name-only", "--ita-invisible-in-index", old)
    checkout.clone.sync(git)
    theirs = {*but_for, *checkout.git_into_clone.fields(*compare)}
    entries = {path: tree.entry(path) for path in changed_paths(checkout.clone, old, new) if path not in theirs}
    kept = {path: entry for path, entry in entries.items() if entry and entry.mode != FOLDER}
    rows = [f"0 {'0' * len(new)}\t{path}" for path in entries if path not in kept]
    rows += [f"{entry.mode} {entry.id}\t{path}" for path, entry in kept.items()]
    git("update-index", "-z", "--index-info", stdin=nul_separated(rows))
    git("update-index", "-q", "--refresh", allow=(1,))
    for flag, paths in flags.items():
        git("update-index", f"--{flag}", "-z", "--stdin", stdin=nul_separated(filter(kept.__contains__, paths)))


def _git_commit(checkout: Checkout, parent: str | None, tree: TreeId, message: Path, *, edit: bool) -> str | None:
    """Why it refused, if it did: the user's own git, with their hooks and signing, on an index of the tree alone.

    On any other parent that tree would undo the user's work. Git reads HEAD as it starts, and moves it only from
    there. It calls the editor in between, so an editor that checks HEAD leaves no moment unguarded.
    """
    is_unmoved = f'test "$(git rev-parse -q --verify MERGE_HEAD; git rev-parse -q --verify HEAD)" = "{parent or ""}"'
    env, editor = {name: value for name, value in os.environ.items() if name not in _NAMES_ANOTHER_REPOSITORY}, ":"
    if edit:
        theirs = subprocess.run(["git", "var", "GIT_EDITOR"], cwd=checkout.root, env=env, stdout=subprocess.PIPE)
        editor = os.fsdecode(theirs.stdout).strip() or "false"
    # Not a pipe, which a hook's background job would hold open.
    with checkout.git.with_own_index(checkout.git_path("index")) as git, tempfile.TemporaryFile() as log:
        git("read-tree", "--reset", tree)
        env |= {**git.env, "GIT_EDITOR": f"{is_unmoved} && {editor}"}
        as_it_is = ("--edit", f"--file={message}", *([] if edit else ["--no-status", "--cleanup=whitespace"]))
        command = ["git", "-c", "advice.waitingForEditor=false", "commit", "--quiet", *as_it_is]
        output = None if edit or os.isatty(0) else log  # An agent's server may have a terminal for its errors alone.
        done = subprocess.run(command, cwd=checkout.root, env=env, stdout=output, stderr=output, check=False)
        log.seek(0)
        said = log.read().decode(errors="replace")[-_LONGEST_REFUSAL:]
    if edit and done.returncode and checkout.git_path("COMMIT_EDITMSG").exists():  # What the user typed is not lost.
        typed = checkout.git("stripspace", "--strip-comments", stdin=checkout.git_path("COMMIT_EDITMSG").read_bytes())
        message.write_bytes(typed or message.read_bytes())
    return (f"It said: {said}" if said else "Its reason is above.") if done.returncode else None
