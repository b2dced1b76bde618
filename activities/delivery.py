"""Ending a run: its branch, its report and its saved result."""

from contextlib import suppress
from datetime import UTC, datetime

from activities.durable import current_store, durable_in_thread
from activities.files import remove_folder, replace_file
from activities.git.branch import deliver_branch
from activities.git.changes import file_patches
from activities.git.clone import Clone
from activities.git.command import GitError
from activities.store import RunStore
from activities.templates import render
from domain.diffs import ChangedFile
from domain.run import Commit, Outcome, Progress, Status, TreeId


@durable_in_thread
def deliver(outcome: Outcome) -> Outcome:
    return deliver_to(current_store(), outcome)


@durable_in_thread
def recover_work(_: None) -> TreeId:
    return current_store().latest_tree()


def salvage(store: RunStore, progress: Progress, why: str) -> Outcome:
    """Deliver for a run that ended without doing so itself, such as one that was terminated."""
    tree = store.latest_tree()
    commits = [Commit(tree=tree, message=f"Keep unfinished work\n\n{why}")] if tree != store.record.origin.tree else []
    outcome = Outcome(
        status=Status.INCOMPLETE,
        summary=f"No verdict. {why}",
        next=f"burnish diff {store.id}",
        tree=tree,
        steps=progress.steps,
        details=progress.details | {"questions": []},
        commits=commits,
    )
    return deliver_to(store, outcome)


def deliver_to(store: RunStore, outcome: Outcome) -> Outcome:
    record = store.record
    clone = Clone(record.origin.git_dir)
    changes: dict[str, object] = {"finished": datetime.now(UTC)}
    try:
        deliver_branch(record, outcome.commits)
        changes["branch"] = record.branch
    except GitError as error:
        changes["status"] = Status.INCOMPLETE
        changes["summary"] = (
            f"The branch could not be delivered ({error}). The work is tree {outcome.tree} in {clone.folder}. "
            f"Before that: {outcome.summary}"
        )
        changes["next"] = f"burnish diff {record.id}"
    outcome = outcome.model_copy(update=changes)

    files: list[ChangedFile] = []
    with suppress(GitError):  # A report is worth most when something is broken.
        files = [item.file for item in file_patches(clone, record.origin.tree, outcome.tree, record.settings.generated)]
    facts = {
        "run": store.view(outcome),
        "record": record,
        "sections": outcome.sections,
        "files": files,
        "checks": [file for file in files if file.alters_checks(record.settings.verify)],
        "isolation": [path.read_text() for path in sorted(store.folder.glob("isolation/[!.]*"))],
    }
    replace_file(store.report, render(store, "reports/run.md", facts | outcome.details))
    store.save_outcome(outcome)
    remove_folder(store.workspaces)
    return outcome
