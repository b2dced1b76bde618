"""Starting a workflow that is written in Markdown."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from burnish.content.ids import TreeId
from burnish.runs.start.launch import Launch, Started
from burnish.runs.start.previous_run import Present, PreviousRun
from burnish.runs.start.review import dismissals_for, review_request
from burnish.runs.start.standard import find_standard
from burnish.runs.start.target import find_target
from burnish.runs.start.tasks import edit_request
from burnish.runs.workflow_files import Loaded
from burnish.settings import load_settings
from burnish.workflows.markdown.catalogue import pack
from burnish.workflows.markdown.compiler import WorkflowSources, compile_workflow
from burnish.workflows.markdown.format import Action, Workflow
from burnish.workflows.markdown.graph import Graph, outline
from burnish.workflows.markdown.request import MarkdownRequest, Mission
from burnish.workflows.registry import MARKDOWN
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.record import ReviewRequest


def start_markdown(folder: Path, loaded: Loaded, flags: Mapping[str, Any]) -> Started:
    graph, verify = loaded.graph, loaded.written.values.get("verify")
    given = {**flags, "verify": verify or flags.get("verify"), "workdir": flags.get("workdir") or graph.cwd}
    given["actors"] = {name: actor.settings for name, actor in graph.actors.items()}
    with Launch(MARKDOWN, graph.task, folder, given) as launch:
        launch.tell("Workflow", f"{graph.name} ({loaded.file})")
        request = _request(launch, graph, loaded.written, _begin(launch, folder, graph), launch.origin.tree)
        if graph.needs_its_folder:
            request.folder = launch.store.put(pack(loaded.file.resolve().parent))
        return launch.start(request, runs_commands=True)


def request_after(
    earlier: PreviousRun, now: Present, launch: Launch, ledger: Sequence[Entry] | None = None
) -> MarkdownRequest:
    """The workflow as it was frozen, with the verify command of now. `ledger` replaces its last review's findings."""
    old = earlier.request(MarkdownRequest)
    written = WorkflowSources.model_validate_json(earlier.store.get(old.written))
    if (verify := launch.settings.verify) and verify != earlier.record.settings.verify:
        written = written.verified_by(verify)
    graph = compile_workflow(written.workflow, written.values, written.actors)
    outcome = earlier.outcome.model_copy(update={"tree": now.record.starting_tree})
    bases: dict[str, TreeId] = {earlier.base: now.base, earlier.record.first_tree: now.record.first_tree}
    dismissals = dismissals_for(launch, outcome.tree)
    reviews = {
        name: one.model_copy(
            update={"standard": find_standard(launch), "dismissals": dismissals, "base": bases.get(one.base, one.base)}
        )
        for name, one in old.reviews.items()
    }
    request = _request(launch, graph, written, reviews, now.record.first_tree)
    for edit in request.edits.values():
        edit.earlier_notes, edit.assumed = earlier.view.about.notes, earlier.view.assumptions
    request.go_on_after(old, outcome, launch.settings)
    request.verdicts.ledgers = {bases.get(base, base): kept for base, kept in request.verdicts.ledgers.items()}
    if ledger:
        request.have_fixed(ledger)
    judges = " (with no new note, it only asks again for the approvals that are void)" if request.returns_to else ""
    launch.tell("Workflow", f"{graph.name}, from its step {request.first_step.name}{judges}")
    return request


def _request(
    launch: Launch, graph: Graph, written: WorkflowSources, reviews: dict[str, ReviewRequest], first_tree: TreeId
) -> MarkdownRequest:
    put = launch.store.put
    edits = {
        step.name: edit_request(launch, *graph.task_and_criteria(step), from_plan=False)
        for step in graph.stages("reviewed-edit")
    }
    launch.shown.pop("Criteria", None)
    launch.shown |= {"Task": graph.task, "Steps": "\n".join(outline(graph))}
    _tell_commands(launch, graph)
    for warning in graph.warnings():
        launch.tell("Warning", warning)
    of_branch = [reviews[step.name].base for step in graph.stages("review-loop") if step.scope == "branch"]
    return MarkdownRequest(
        graph=graph,
        written=put(written.model_dump_json()),
        title=launch.title,
        base=next(iter(of_branch), first_tree),
        mission=Mission(
            task=put(graph.task),
            criteria=put(graph.success_criteria) if graph.success_criteria else None,
            rules=launch.rules.holding_for(),
        ),
        prompts={name: put(actor.body()) for name, actor in written.actors.items()},
        instructions={step.name: put(step.instruction) for step in graph.steps if isinstance(step, Action)},
        edits=edits,
        reviews=reviews,
    )


def _begin(launch: Launch, folder: Path, graph: Graph) -> dict[str, ReviewRequest]:
    """Take the first checkpoint. Where the branch is to be reviewed, its rules and settings are those of its base."""
    steps, of_branch = graph.stages("review-loop"), None
    if any(step.scope == "branch" for step in steps):
        of_branch = review_request(launch, find_target(folder, None, load_settings({}, None).base), fix=True)
    else:
        launch.from_checkout()
    if not steps:
        return {}
    of_run = ReviewRequest(
        base=launch.origin.tree,
        standard=of_branch.standard if of_branch else find_standard(launch),
        intent=launch.store.put(f"{graph.task}\n\n{graph.success_criteria}".strip()),
        must_be_green=True,
        dismissals=dismissals_for(launch),
    )
    return {step.name: of_branch if of_branch and step.scope == "branch" else of_run for step in steps}


def _tell_commands(launch: Launch, graph: Graph) -> None:
    """Line by line, so that a comment cannot seem to cover what follows it."""
    commands = {step.name: step.command for step in graph.commands}
    if verify := launch.settings.verify:
        commands |= {step.name: verify for step in graph.steps if isinstance(step, Workflow)}
    for name, command in commands.items():
        for number, line in enumerate(command.splitlines()):
            launch.tell("" if number else "Command", line if number else f"{name}: {line}")
