"""Workflows that are written in Markdown: finding and listing them, writing a new one, and starting one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from burnish.content.ids import TreeId
from burnish.content.text import one_line, storable
from burnish.core.settings import RoleSettings
from burnish.documents import read_document
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.rule_files import RuleFiles
from burnish.runs.start.launch import Launch, Started
from burnish.runs.start.previous_run import PresentState, PreviousRun
from burnish.runs.start.review import dismissals_for, review_request
from burnish.runs.start.standard import find_standard
from burnish.runs.start.target import find_target
from burnish.runs.start.tasks import edit_request
from burnish.settings import load_settings
from burnish.workflows.markdown.catalogue import IN_REPOSITORY, SHIPPED, Catalogue, pack, read_source
from burnish.workflows.markdown.compiler import WorkflowSources, compile_workflow, read_actor, read_front_matter
from burnish.workflows.markdown.format import Action, Parameter, Workflow, require_name
from burnish.workflows.markdown.graph import Graph, outline
from burnish.workflows.markdown.parameters import parse_values
from burnish.workflows.markdown.request import MarkdownRequest, Mission
from burnish.workflows.markdown.source import unknown
from burnish.workflows.registry import MARKDOWN
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.record import ReviewRequest


class Loaded(NamedTuple):
    graph: Graph
    file: Path
    written: WorkflowSources


class Listed(BaseModel):
    name: str
    file: str
    description: str = ""
    parameters: list[Parameter] = []
    fault: str | None = None


def read_values(arguments: Sequence[str]) -> dict[str, str]:
    """Each is NAME=VALUE or @FILE, and the last word on a name counts."""
    values: dict[str, str] = {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if argument.startswith("@"):
            values |= parse_values(read_document(Path(argument[1:]).expanduser(), "values file"), argument[1:])
        elif equals:
            values[name.strip()] = value
        else:
            raise BurnishError(f'-e "{one_line(argument, 80)}" gives no value; write -e NAME="VALUE" or -e @FILE')
    return values


def load_workflow(
    name: str, folder: Path, values: Mapping[str, str], flags: Mapping[str, Any], actors_folder: Path | None = None
) -> Loaded:
    if actors_folder and not actors_folder.is_dir():
        raise BurnishError(f"{actors_folder} is not a folder; check --actors-dir")
    checkout = _checkout(folder)
    root = checkout.root if checkout else None
    file, actors = _find(name, root), Catalogue("actor", root, actors_folder)
    source = read_source(file, "workflow")
    defaults = {one.name: one.default for one in read_front_matter(source).parameters}
    given = {name: storable(value) for name, value in values.items()}
    if "verify" in defaults:
        verify = values.get("verify", flags.get("verify") or defaults["verify"])
        if verify is None or flags.get("also_verify"):
            known = {"verify": verify, "also_verify": flags.get("also_verify")}
            known["actors"] = dict.fromkeys(actors, RoleSettings())
            verify = load_settings(known, RuleFiles(checkout) if checkout else None).verify
        given |= {} if verify is None else {"verify": storable(verify)}
    graph = compile_workflow(source, given, actors)
    used = {name: actors[name] for name in graph.actors}
    return Loaded(graph, file, WorkflowSources(workflow=source, values=given, actors=used))


def list_workflows(folder: Path) -> dict[str, list[Listed]]:
    checkout = _checkout(folder)
    workflows, actors = (Catalogue(kind, checkout.root if checkout else None) for kind in ("workflow", "actor"))

    def listed(name: str, among: Catalogue) -> Listed:
        entry = Listed(name=name, file=storable(str(among.files[name])))
        try:
            if among is actors:
                entry.description = read_actor(among[name]).description
            else:
                front = read_front_matter(among[name])
                entry.description, entry.parameters = front.description, front.parameters
        except BurnishError as error:
            entry.fault = storable(str(error))
        return entry

    return {
        "workflows": [listed(name, workflows) for name in sorted(workflows)],
        "actors": [listed(name, actors) for name in sorted(actors)],
    }


def new_workflow(folder: Path, name: str) -> Path:
    try:
        require_name(name)
    except ValueError as error:
        raise BurnishError(f'"{one_line(name, 80)}" cannot name a workflow: {error}') from error
    file = Checkout.containing(folder).root / IN_REPOSITORY / "workflows" / f"{name}.md"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x") as new:
            new.write((SHIPPED.parent / "starter.md").read_text().replace("NAME", f'"{name}"', 1))
    except OSError as error:
        raise BurnishError(f"cannot create {file}: {error.strerror}; choose another name") from error
    return file


def _checkout(folder: Path) -> Checkout | None:
    """Looking at workflows needs no repository."""
    if folder == Path():
        with suppress(BurnishError):
            return Checkout.containing(folder)
        return None
    return Checkout.containing(folder)


def _find(name: str, root: Path | None) -> Path:
    if "/" in name or name.endswith(".md"):
        return Path(name)
    files = Catalogue("workflow", root).files
    if name in files or Path(name).is_file():
        return files.get(name, Path(name))
    raise BurnishError(f'{unknown("workflow", name, sorted(files))} ("burnish workflows" lists them)')


def start_markdown(folder: Path, loaded: Loaded, flags: Mapping[str, Any]) -> Started:
    graph, verify = loaded.graph, loaded.written.values.get("verify")
    given = {**flags, "workdir": flags.get("workdir") or graph.cwd}
    given |= {"verify": verify, "also_verify": None} if verify else {}
    given["actors"] = {name: actor.settings for name, actor in graph.actors.items()}
    with Launch(MARKDOWN, graph.task, folder, given) as launch:
        launch.tell("Workflow", f"{graph.name} ({loaded.file})")
        request = _request(launch, graph, loaded.written, _begin(launch, folder, graph), launch.origin.tree)
        if graph.needs_its_folder:
            request.folder = launch.store.put(pack(loaded.file.resolve().parent))
        return launch.start(request, runs_commands=True)


def request_after(
    earlier: PreviousRun, now: PresentState, launch: Launch, ledger: Sequence[Entry] | None = None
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
