"""Ending a run: its branch, its report and its saved result."""

from contextlib import suppress
from datetime import UTC, datetime

from temporalio import activity

from burnish.activities.durable import current_store, durable_in_thread
from burnish.activities.rendering import render
from burnish.activities.state import standing_of
from burnish.content.diffs import ChangedFile
from burnish.content.ids import TreeId, trees_in
from burnish.core.progress import Commit, Conclusion, Details, Next, Outcome, Progress, Status
from burnish.core.spend import Total
from burnish.git.branch import branch_warning, create_branch
from burnish.git.changes import file_patches
from burnish.git.clone import Clone
from burnish.git.command import GitError
from burnish.git.packs import fetch_checkpoints, keep_results
from burnish.store.home import remove_folder, workspaces_folder
from burnish.store.run_status import latest_tree, stored_view
from burnish.store.runs import REPORT, RunStore
from burnish.workflows.markdown.activities import recipe_request, with_its_visits


@durable_in_thread("deliver")
def save_result(outcome: Outcome) -> Outcome:
    return _save(current_store(), outcome.model_copy(update={"execution": activity.info().workflow_run_id}))


@durable_in_thread("recover_work")
def recover_work(_: None) -> TreeId:
    return latest_tree(current_store())


def salvage(store: RunStore, progress: Progress, why: str, execution: str | None) -> Outcome:
    """Deliver for a run that ended without doing so itself, such as one that was terminated."""
    tree, standing = latest_tree(store), standing_of(store)
    commits = (
        [Commit(tree=tree, message=f"Keep unfinished work\n\n{why}")] if tree != store.record.starting_tree else []
    )
    outcome = Outcome(
        status=Status.CANCELLED if store.was_forced else Status.INCOMPLETE,
        summary=f"No verdict. {why}",
        next=Next.CONTINUE.of(store.id),
        tree=tree,
        steps=progress.steps,
        notes_read=max(progress.notes_read, store.record.notes_read),
        details=standing.details | progress.details | Details(questions=[]),
        sections=standing.sections,
        commits=commits,
        execution=execution,
    )
    return _save(store, with_its_visits(store, outcome))


def deliver_again(store: RunStore, outcome: Outcome) -> Outcome:
    """For a run whose repository was out of reach when it ended. The first release did not keep its verdict."""
    verdict = outcome.undelivered or Conclusion(
        status=outcome.status, summary=f"Delivered late. {outcome.summary}", next=Next.DIFF.of(store.id)
    )
    return _save(store, outcome.model_copy(update=verdict.model_dump(exclude_unset=True) | {"undelivered": None}))


def _save(store: RunStore, outcome: Outcome) -> Outcome:
    record = store.record.for_ending(store.make_room_for(outcome))
    clone = Clone(record.origin.git_dir)
    spent = Total.of(store.spending().charges)
    changes: dict[str, object] = {
        "finished": outcome.finished or datetime.now(UTC),
        "ending": record.ending,
        "spent": spent,
    }
    fetch_checkpoints(store, trees := trees_in(outcome.commits, outcome))
    keep_results(store, trees)
    try:
        if not record.shipment:  # From a bucket, the next command that looks at the run makes it.
            create_branch(record, outcome.commits)
        changes |= {"branch": record.branch, "branch_warning": branch_warning(record)}
    except GitError as error:
        changes |= {
            "undelivered": Conclusion(**{name: getattr(outcome, name) for name in Conclusion.model_fields}),
            "status": Status.INCOMPLETE,
            "summary": f"The branch could not be delivered ({error}); mend that, and resume the run. "
            f"The work is tree {outcome.tree} in {clone.folder}. Before that: {outcome.summary}",
            "next": Next.RESUME.of(record.id),
        }
    outcome = outcome.model_copy(update=changes)

    files: list[ChangedFile] = []
    with suppress(GitError):  # A report is worth most when something is broken.
        files = [item.file for item in file_patches(clone, record.origin.tree, outcome.tree, record.settings.generated)]
    request = recipe_request(store)
    commands = "\n".join(
        [record.settings.commands, *(step.command for step in (request.graph.commands if request else []))]
    )
    facts = {
        "run": stored_view(store, outcome),
        "record": record,
        "sections": outcome.sections,
        "files": files,
        "checks": [file for file in files if file.alters_checks(commands, record.settings.workdir)],
        "isolation": [store.require(f"isolation/{name}").decode() for name in store.names("isolation")],
    }
    store.write(REPORT, render(store, "reports/run.md", facts | outcome.details.model_dump()))
    store.save_outcome(outcome)
    remove_folder(workspaces_folder(store.id))
    return outcome
