"""Workflow files: loading one, listing them, and writing a new one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from burnish.content.text import one_line, storable
from burnish.core.settings import RoleSettings
from burnish.documents import read_document
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.rule_files import SteeringFiles
from burnish.settings import load_settings
from burnish.workflows.markdown.catalogue import IN_REPOSITORY, SHIPPED, Catalogue, read_source
from burnish.workflows.markdown.compiler import WorkflowSources, compile_workflow, read_actor, read_front_matter
from burnish.workflows.markdown.format import Parameter, require_name
from burnish.workflows.markdown.graph import Graph
from burnish.workflows.markdown.parameters import parse_values
from burnish.workflows.markdown.source import unknown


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
        if verify is None:
            verify = load_settings(
                {"actors": dict.fromkeys(actors, RoleSettings())}, SteeringFiles(checkout) if checkout else None
            ).verify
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
