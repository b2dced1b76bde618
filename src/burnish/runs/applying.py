"""Bringing a run's result into a checkout that may have moved on, and committing only what has been checked."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from burnish.content.text import count, listing, one_line
from burnish.core.commands import CommandResult
from burnish.core.progress import Next, Status, in_turn
from burnish.core.record import RunRecord
from burnish.core.view import RunView
from burnish.git.apply import Conflict, apply_changes, chain_in
from burnish.git.checkout import Checkout
from burnish.git.commit import (
    CommitPlan,
    Committed,
    NotCommitted,
    commit_changes,
    missing_reviewed_change,
    plan_commit,
    still_uncommitted,
)
from burnish.git.rule_files import RuleFiles
from burnish.git.snapshot import scratch_index, take_snapshot
from burnish.runs.describing import MergeCheck, message_for
from burnish.runs.lookup import checkout_for
from burnish.runs.results import finished_view, restore_branch
from burnish.runs.start.previous_run import Inheritance
from burnish.runs.trust import require_trust
from burnish.sandbox.checking import store_for_a_trial
from burnish.sandbox.installs import install_as_in
from burnish.store.runs import RunStore
from burnish.verify.losses import named
from burnish.verify.verifier import Verifier
from burnish.workflows.registry import REVIEW
from burnish.workflows.review_loop.record import ReviewResult

Tell = Callable[[str], None]
_MEND = "Make verify pass"


class Committing(NamedTuple):
    message: str | None = None
    edit: bool = False
    force: bool = False
    """Without verify on the merged tree."""


class Applied(NamedTuple):
    view: RunView
    commit: str | None
    summary: str
    warnings: list[str]


def apply_run(
    store: RunStore, folder: Path, committing: Committing | None = None, tell: Tell = lambda _: None
) -> Applied:
    view, checkout = finished_view(store), checkout_for(store, folder)
    if view.tree == store.record.first_tree:
        return Applied(view, None, f"Nothing to apply: {view.run} changed no files.", [])
    if outcome := store.outcome():
        store.record = store.record.for_ending(outcome.ending)
    record, turn = store.record, FileLock(checkout.clone.folder / "apply.lock")
    try:
        turn.acquire(timeout=1)
    except Timeout:
        tell("Waiting for another apply in this repository.")
        turn.acquire()
    try:
        lacking = starters_work_lacking(store, checkout)
        if committing:
            paths, commit = _commit(store, view, checkout, committing, tell)
        else:
            paths, commit = apply_changes(checkout, record, view.tree), None
        with scratch_index(checkout) as git:
            chain = chain_in(git, checkout, record, view.tree)
    except Conflict:
        restore_branch(store)
        raise
    finally:
        turn.release()

    warnings, check = [], MergeCheck.of(store)
    if declined := chain.declined():
        restore_branch(store)
        warnings.append(
            f"You took back an earlier run's changes to {listing(declined)}, so they were not applied again. "
            f"This run was checked with them, and {view.branch} has them."
        )
        if commit:
            warnings.append("If you kept some of those changes and have not committed them, that is left to you.")
    if lacking:
        what = " and ".join(lacking)
        warnings.append(
            f"The run was checked with its starter's {what}, which HEAD lacks; its branch has all that it ran on."
        )
    elif commit and not (check and check.holds) and (left := still_uncommitted(checkout, record, view.tree)):
        warnings.append(
            f"The run was checked with your uncommitted work in {listing(left)}; commit that too if this needs it."
        )
    if not committing and (review := ReviewResult.of(view)) and review.before_applying:
        warnings.append(f"These are only this run's changes. They go on top of: {in_turn(*review.before_applying)}")
    if paths and view.status is not Status.PASSED:
        warnings.append(f"This work did not pass: the run is {view.status}.")
    elif paths and ((check and not check.holds) if committing else chain.now != view.tree):
        how = "" if committing else '; "burnish apply --commit" runs verify on what it commits'
        warnings.append(f"It passed on other files than you have now, and has not passed together with yours{how}.")

    files = f"{count(len(paths), 'file')} of {view.run}"
    if commit:
        summary = f"Committed {files} as {commit[:10]}: {listing(paths)}"
    elif paths:
        state = "HEAD has the change already" if committing else "uncommitted"
        summary = f"Applied {files} to {checkout.root}, {state}: {listing(paths)}"
    else:
        verb, where = ("commit", "HEAD") if committing else ("apply", "the working tree")
        summary = f"Nothing to {verb}: {where} has all of the {'other ' if declined else ''}changes of {view.run}."
    return Applied(view, commit, one_line(summary), [*map(one_line, warnings)])


def _commit(store: RunStore, view: RunView, checkout: Checkout, how: Committing, tell: Tell) -> Committed:
    _require_the_reviewed_change(store, view, checkout)
    plan = plan_commit(checkout, store.record, view.tree)
    if plan.wanted == view.tree:
        MergeCheck.forget(store)
    elif plan.wanted != plan.head:
        known = MergeCheck.of(store)
        check = known if known and known.tree == plan.wanted else MergeCheck(tree=plan.wanted)
        check.keep(store)
        if view.status is Status.PASSED and not (how.force or check.holds):
            plan = _verified(store, view, checkout, plan, tell)
    message = message_for(store, view, how.message)
    return commit_changes(checkout, store.record, view.tree, plan, message, edit=how.edit)


def _verified(store: RunStore, view: RunView, checkout: Checkout, plan: CommitPlan, tell: Tell) -> CommitPlan:
    """The plan as it is afterwards: verify takes time, in which the user may stage and commit."""
    record, again = store.record, Next.APPLY.of(store.id, "--commit")
    settings = Inheritance(record, {}, files := RuleFiles(checkout)).for_verifying()
    differs = f"with HEAD, {store.id} is not the code that passed"
    if not settings.verify:
        if not view.about.commands:
            return plan  # Its pass did not rest on running anything.
        raise NotCommitted(
            f"merged {differs}, and there is no verify command to test it with, so nothing was changed; "
            f'set one with "burnish init", or insist with "{again} --force"'
        )
    tell(f"Merged {differs}, so verify runs on it first.")
    require_trust(settings, files, {}, earlier=record.settings)
    origin = take_snapshot(checkout, settings.copied)
    origin.setup_tree = record.origin.setup_tree
    checkout.require_contents(plan.wanted)
    with store_for_a_trial(checkout, origin, settings) as trial:
        install = install_as_in(store, trial, plan.wanted)
        fault, result = _fault_in(plan, Verifier(trial, settings.verify), view, record)
        fault = fault or (install.fault if install else "")
    MergeCheck(tree=plan.wanted, holds=not fault, ending=fault).keep(store)
    if fault:
        ways = f'have it mended with "{in_turn(Next.APPLY.of(store.id), Next.CONTINUE.of(store.id, _MEND))}"'
        if left := still_uncommitted(checkout, record, view.tree):
            ways = f"first commit the work that it passed with ({listing(left)}), {ways}"
        raise NotCommitted(
            f"merged with HEAD, {store.id} does not pass verify ({fault}), so nothing was changed; {ways}, "
            f'or insist with "{again} --force". {result.last_words}'
        )
    if (now := plan_commit(checkout, record, view.tree)).wanted != plan.wanted:
        raise NotCommitted(f'HEAD moved while verify ran, so nothing was changed; run "{again}" again')
    return now


def _fault_in(plan: CommitPlan, verifier: Verifier, view: RunView, record: RunRecord) -> tuple[str, CommandResult]:
    """A run can pass with tests that fail on its base too, and with tests that it was right to lose."""
    merged, passed = verifier.verify(plan.wanted, [plan.head]), view.about.verify
    if not (merged.is_green or (passed and not passed.is_green and merged.fails_only_as(passed))):
        return merged.ending, merged
    lost = {name for entry in verifier.losses for name in entry.tests}
    for start in dict.fromkeys(record.earlier_trees):
        if lost:
            verifier.losses = []
            verifier.verify(view.tree, [start])
            lost -= {name for entry in verifier.losses for name in entry.tests}
    return f"it loses {named(sorted(lost))}" if lost else "", merged


def starters_work_lacking(store: RunStore, checkout: Checkout) -> list[str]:
    if not store.is_someone_elses:
        return []
    head, uncommitted = store.record.origin.head, still_uncommitted(checkout, store.record, store.record.origin.tree)
    commit = [f"commit {head[:10]}"] if head and not checkout.has_in_history(head) else []
    return commit + ([f"uncommitted work in {listing(uncommitted)}"] if uncommitted else [])


def _require_the_reviewed_change(store: RunStore, view: RunView, checkout: Checkout) -> None:
    if view.workflow != REVIEW.name or not (review := ReviewResult.of(view)):
        return
    first = review.before_applying
    if missing := missing_reviewed_change(checkout, store.record, review.base, view.tree, is_elsewhere=bool(first)):
        remedy = f'run "{in_turn(*first)}" and commit what that leaves' if first else "switch to the branch that has it"
        raise Conflict(
            f"HEAD lacks the change that {store.id} reviewed ({listing(missing)}), so nothing was changed; first "
            f'{remedy}, or take the fixes alone, uncommitted, with "burnish apply {store.id}"'
        )
