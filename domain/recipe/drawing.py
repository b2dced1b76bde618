"""A recipe's graph, for people: as an outline and as a Mermaid diagram."""

import re
from collections.abc import Iterator

from domain.content.text import printable
from domain.recipe.format import Action, Ask, Command, FilesExist, Step, Terminal, Workflow
from domain.recipe.recipe import Recipe

_SHAPES = {"action": "[%s]", "workflow": "[[%s]]", "ask": "[/%s/]", "terminal": "([%s])"}


def outline(recipe: Recipe) -> Iterator[str]:
    for step in recipe.steps:
        yield f"{step.name}: {_what(step)}{', the entry' if step is recipe.entry else ''}"
        yield from (f"    {line}" for detail in _details(recipe, step) for line in printable(detail).splitlines())


def mermaid(recipe: Recipe) -> Iterator[str]:
    """Nodes go by number, since Mermaid has words of its own, such as `end`."""
    nodes = {step.name: f"s{number}" for number, step in enumerate(recipe.steps, start=1)}
    yield "flowchart TD"
    for step in recipe.steps:
        yield f"    {nodes[step.name]}" + _SHAPES.get(step.type, "{%s}") % _label(f"{step.name} ({_what(step)})")
    for step in recipe.steps:
        for route, target in step.routes.items():
            yield f"    {nodes[step.name]} -->|{_label(route)}| {nodes[target]}"


def _label(text: str) -> str:
    return '"' + re.sub(r"[^\w ().,:-]", lambda sign: f"#{ord(sign[0])};", text) + '"'


def _what(step: Step) -> str:
    match step:
        case Action():
            return f"action by {step.actor}"
        case Workflow():
            return step.workflow
        case Terminal():
            return step.outcome
    return step.type


def _details(recipe: Recipe, step: Step) -> Iterator[str]:
    match step:
        case Command():
            yield f"$ {step.command}"
            yield from [] if step.keep_changes else ["its changes are dropped"]
        case FilesExist():
            yield ", ".join(step.paths)
        case Ask():
            yield step.question
        case Terminal():
            yield step.summary
            yield from (f"requires {name}={route}" for name, route in recipe.gates.get(step.name, {}).items())
            yield from ["requires a change"] if step.must_change else []
            return
    if isinstance(step, Action | Command):
        uses = {"reads": step.reads, "writes": step.writes}
        yield from (f"{verb} {', '.join(names)}" for verb, names in uses.items() if names)
    if step.max_runs and any(step.name in recipe.reachable(target) for target in step.routes.values()):
        yield f"max_runs {step.max_runs}"
    yield from (f"{route} -> {target}" for route, target in step.routes.items())
