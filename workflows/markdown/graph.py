"""A compiled workflow file: a graph with nothing left to look up, and its drawing."""

import re
from collections.abc import Collection, Iterator

from burnish.content.text import printable
from burnish.workflows.markdown.format import (
    SUCCESS,
    Action,
    Actor,
    Artifact,
    Ask,
    Body,
    CheckStep,
    Command,
    FilesExist,
    Step,
    Terminal,
    Workflow,
)


class Graph(Body):
    name: str
    actors: dict[str, Actor] = {}
    scripts: dict[str, str] = {}
    """What bash is given for each command step. The step's own `command` is what people are shown."""
    gates: dict[str, dict[str, str]] = {}
    """For each terminal with `requires`: the steps that it requires, and the route that each must have taken."""

    @property
    def entry(self) -> Step:
        return self.step(self.entry_step) if self.entry_step else self.steps[0]

    @property
    def commands(self) -> list[Command]:
        return [step for step in self.steps if isinstance(step, Command)]

    @property
    def needs_its_folder(self) -> bool:
        return any("RELAY_PLAN_DIR" in script for script in self.scripts.values())

    def stages(self, workflow: str) -> list[Workflow]:
        return [step for step in self.steps if isinstance(step, Workflow) and step.workflow == workflow]

    def task_and_criteria(self, step: Workflow) -> tuple[str, str]:
        return step.task or self.task, step.criteria or step.task or self.success_criteria or self.task

    def step(self, name: str) -> Step:
        return next(step for step in self.steps if step.name == name)

    def artifact(self, name: str) -> Artifact:
        return next(artifact for artifact in self.artifacts if artifact.name == name)

    def reads_of(self, name: str) -> list[str]:
        step = self.step(name)
        return list(step.reads) if isinstance(step, Action | Command) else []

    def edits(self, step: Step) -> bool:
        """Whether a model can change files in this step."""
        return isinstance(step, Workflow) or (isinstance(step, Action) and self.actors[step.actor].writes)

    def judges(self, terminal: str) -> list[str]:
        """The gates that need an agent or a person, and so are not simply run again at the end."""
        return [name for name in self.gates.get(terminal, {}) if not isinstance(self.step(name), CheckStep)]

    def passes_from(self, start: Step) -> list[str]:
        """The success terminals that it can lead to."""
        ahead = self.reachable(start.name)
        return [
            one.name for one in self.steps if isinstance(one, Terminal) and one.outcome == SUCCESS and one.name in ahead
        ]

    def meets_judges(self, start: Step, terminal: str) -> bool:
        """Whether every way from there to the terminal does."""
        return all(terminal not in self.reachable(start.name, avoiding=[judge]) for judge in self.judges(terminal))

    def warnings(self) -> Iterator[str]:
        editors = [step.name for step in self.steps if self.edits(step)]
        for terminal, gates in self.gates.items():
            for judge in self.judges(terminal):
                if terminal not in self.reachable(self.step(judge).routes[gates[judge]], avoiding=editors):
                    yield (
                        f'"{terminal}" requires "{judge}", but an editing step always comes between them; '
                        f'if that changes a file, the run ends incomplete, and continue asks "{judge}" again'
                    )

    def reachable(self, start: str, avoiding: Collection[str] = ()) -> set[str]:
        routes = {step.name: step.routes for step in self.steps}
        found: set[str] = set()
        ahead = [start]
        while ahead:
            if (name := ahead.pop()) not in found and name not in avoiding:
                found.add(name)
                ahead += routes[name].values()
        return found


_SHAPES = {"action": "[%s]", "workflow": "[[%s]]", "ask": "[/%s/]", "terminal": "([%s])"}


def outline(graph: Graph) -> Iterator[str]:
    for step in graph.steps:
        yield f"{step.name}: {_what(step)}{', the entry' if step is graph.entry else ''}"
        yield from (f"    {line}" for detail in _details(graph, step) for line in printable(detail).splitlines())


def mermaid(graph: Graph) -> Iterator[str]:
    """Nodes go by number, since Mermaid has words of its own, such as `end`."""
    nodes = {step.name: f"s{number}" for number, step in enumerate(graph.steps, start=1)}
    yield "flowchart TD"
    for step in graph.steps:
        yield f"    {nodes[step.name]}" + _SHAPES.get(step.type, "{%s}") % _label(f"{step.name} ({_what(step)})")
    for step in graph.steps:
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


def _details(graph: Graph, step: Step) -> Iterator[str]:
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
            yield from (f"requires {name}={route}" for name, route in graph.gates.get(step.name, {}).items())
            yield from ["requires a change"] if step.must_change else []
            return
    if isinstance(step, Action | Command):
        uses = {"reads": step.reads, "writes": step.writes}
        yield from (f"{verb} {', '.join(names)}" for verb, names in uses.items() if names)
    if step.max_runs and any(step.name in graph.reachable(target) for target in step.routes.values()):
        yield f"max_runs {step.max_runs}"
    yield from (f"{route} -> {target}" for route, target in step.routes.items())
