"""The activities of every run: saving its state as it goes, notifying the user, and delivering at its end."""

import json
from contextlib import suppress
from datetime import UTC, datetime

from temporalio import activity

from burnish.activities.durable import current_store, durable_in_thread
from burnish.activities.rendering import render
from burnish.content.diffs import ChangedFile
from burnish.content.ids import TreeId, trees_in
from burnish.content.markdown import harmless
from burnish.content.text import count, listing, storable
from burnish.core.progress import Commit, Next, Outcome, Progress, Status
from burnish.core.spend import Limits, Total
from burnish.environment import notify_environment, redact
from burnish.git.changes import file_patches
from burnish.git.clone import Clone
from burnish.git.command import GitError
from burnish.git.delivery import Delivery, branch_warning
from burnish.git.packs import fetch_checkpoints, keep_results
from burnish.sandbox.process import run_process, shell
from burnish.store.home import FORMAT, home_path, remove_folder, workspaces_folder
from burnish.store.runs import REPORT, REQUEST, RunStore, add_to_state, latest_tree, saved_state
from burnish.workflows.registry import WORKFLOWS, stored_view, workflows_in

_NOTIFY_WITHIN_SECONDS = 10


@durable_in_thread("keep_standing")
def save_state(state: Progress) -> None:
    add_to_state(current_store(), state)


@durable_in_thread("save_limits")
def save_limits(limits: Limits) -> None:
    current_store().save_limits(limits)


@durable_in_thread("count_notes")
def count_notes(is_last_look: bool) -> int:
    notes = current_store().notes
    return notes.seal() if is_last_look else notes.count()


@durable_in_thread("notify")
def notify(progress: Progress) -> None:
    """A command that fails or hangs is logged, and changes nothing about the run."""
    store = current_store()
    view = stored_view(store, progress if progress.status.is_open else store.outcome() or progress)
    root = store.record.origin.root
    exit_code, output = run_process(
        shell(store.record.settings.notify or ":"),
        root if root.is_dir() else home_path(),
        notify_environment(store.record.settings),
        _NOTIFY_WITHIN_SECONDS,
        activity.is_cancelled,
        stdin=json.dumps(view.as_json()).encode() + b"\n",
    )
    if exit_code != 0:
        activity.logger.warning("The notify command ended with %s: %s", exit_code or "a timeout", output)


@durable_in_thread("deliver")
def save_result(outcome: Outcome) -> Outcome:
    return _save(current_store(), outcome.model_copy(update={"execution": activity.info().workflow_run_id}))


@durable_in_thread("recover_work")
def recover_work(_: None) -> TreeId:
    return latest_tree(current_store())


def salvage(store: RunStore, progress: Progress, why: str, execution: str | None) -> Outcome:
    """Deliver for a run that ended without doing so itself, such as one that was terminated."""
    record, tree = store.record, latest_tree(store)
    state = Progress(details={"questions": []}).over(saved_state(store), progress)
    outcome = Outcome(
        status=Status.CANCELLED if store.has_mark("forced") else Status.INCOMPLETE,
        summary=f"No verdict. {why}",
        next=Next.CONTINUE.of(store.id),
        tree=tree,
        steps=progress.steps,
        notes_read=max(progress.notes_read, record.notes_read),
        commits=[Commit(tree=tree, message=f"Keep unfinished work\n\n{why}")] * (tree != record.starting_tree),
        execution=execution,
    )
    return _save(store, outcome.over(WORKFLOWS[record.workflow].details.recover(state, store.read(REQUEST) or b"")))


def _save(store: RunStore, outcome: Outcome) -> Outcome:
    if (
        store.has_mark("freed")
        and outcome.status not in (Status.PASSED, Status.FAILED)
        and (earlier := store.outcome())
    ):
        why = 'a reset, since "burnish clean" had freed the messages that it needs'
        store.save_outcome(kept := earlier.model_copy(update={"ignored": [*dict.fromkeys([*earlier.ignored, why])]}))
        return kept
    record = store.record.for_ending(store.make_room_for(outcome))
    fetch_checkpoints(store, trees := trees_in(outcome.commits, outcome))
    keep_results(store, trees)
    ending: dict[str, object] = {
        "finished": outcome.finished or datetime.now(UTC),
        "ending": record.ending,
        "spent": Total.of(store.spending().charges),
        "format": FORMAT,
        "commits": [one.model_copy(update={"message": harmless(redact(one.message))}) for one in outcome.commits],
        "changes": _in_one_line(files := _changed_files(store, outcome)),
    }
    if WORKFLOWS[record.workflow].changes_code:
        ending |= {"branch": record.branch, "branch_warning": branch_warning(record)}
    outcome = outcome.model_copy(update=ending)
    store.write(REPORT, report_of(store, outcome, files))
    if outcome.branch:
        Delivery(store).branch(outcome)
    store.save_outcome(outcome)
    remove_folder(workspaces_folder(store.id))
    return outcome


def _changed_files(store: RunStore, outcome: Outcome) -> list[ChangedFile]:
    record, clone = store.record, Clone(store.record.origin.git_dir)
    with suppress(GitError):  # A report is worth most when something is broken.
        return [item.file for item in file_patches(clone, record.first_tree, outcome.tree, record.settings.generated)]
    return []


def _in_one_line(files: list[ChangedFile]) -> str:
    lines = f"+{sum(file.added for file in files)} -{sum(file.removed for file in files)}"
    return storable(f"{count(len(files), 'file')}, {lines}: {listing([file.path for file in files])}") if files else ""


def report_of(store: RunStore, outcome: Outcome, files: list[ChangedFile] | None = None) -> str:
    record, view = store.record, stored_view(store, outcome)
    files = _changed_files(store, outcome) if files is None else files
    commands = "\n".join([record.settings.commands, *view.about.commands])
    own_first = sorted(workflows_in(outcome), key=lambda one: one.name != record.workflow)
    facts = {
        "run": view,
        "record": record,
        "parts": {one.folder: outcome.private[one.details.key] for one in own_first},
        "files": files,
        "checks": [file for file in files if file.alters_checks(commands, record.settings.workdir)],
        "isolation": [store.require(f"isolation/{name}").decode() for name in store.names("isolation")],
    }
    return render(store, "reports/run.md", facts | outcome.details)
