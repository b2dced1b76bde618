"""From a workflow file and its parameters to a graph, or to the first fault with its file and line."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic import BaseModel

from burnish.content.text import listing, storable
from burnish.workflows.markdown.format import (
    COMMAND_BYTES,
    STEP_TYPES,
    STEPS,
    SUCCESS,
    Action,
    Actor,
    Artifact,
    Ask,
    Body,
    Command,
    FrontMatter,
    Parameter,
    Step,
    Terminal,
    Workflow,
)
from burnish.workflows.markdown.graph import Graph
from burnish.workflows.markdown.parameters import Filler, fill_command
from burnish.workflows.markdown.source import KeyPath, Source, Yaml

_NOT_TAKEN = {"reviewed-edit": {"scope"}, "review-loop": {"task", "criteria"}}


class WorkflowSources(BaseModel):
    """All that a graph was compiled from, so that a later run can compile it with another verify command."""

    workflow: Source
    values: dict[str, str]
    actors: dict[str, Source]

    def verified_by(self, command: str) -> "WorkflowSources":
        return (
            self.model_copy(update={"values": self.values | {"verify": command}}) if "verify" in self.values else self
        )


def read_actor(source: Source) -> Actor:
    yaml = source.front_matter()
    return yaml.validate(Actor, yaml.data)


def read_front_matter(source: Source) -> FrontMatter:
    yaml = source.front_matter()
    yaml.require_unique("parameters", [one.name for one in yaml.validate_each(Parameter, yaml.data, "parameters")])
    return yaml.validate(FrontMatter, yaml.data)


def compile_workflow(source: Source, given: Mapping[str, str], actors: Mapping[str, Source]) -> Graph:
    front = read_front_matter(source)
    values, yaml = _values(source, front, given), source.yaml_body()
    body = _read_body(yaml, Filler(yaml, values).fill(yaml.data))
    graph = Graph(name=front.name, **dict(body))
    linker = _Linker(yaml, graph, values, actors)
    for link in (linker.resolve_names, linker.fill_command, linker.check_paths, linker.find_gates):
        for index, step in enumerate(graph.steps):
            link(("steps", index), step)
    return graph


def _values(source: Source, front: FrontMatter, given: Mapping[str, str]) -> dict[str, str]:
    yaml, defaults = source.front_matter(), {one.name: one.default for one in front.parameters}
    for name in given:
        yaml.require_known(("parameters",), "parameter", name, defaults)
    values = {}
    for index, (name, value) in enumerate({**defaults, **given}.items()):
        if value is None:
            missing = [f'-e {other}="..."' for other in defaults if defaults[other] is None and other not in given]
            raise yaml.fault(
                ("parameters", index), f'the parameter "{name}" has no value; pass {" ".join(missing[:12])}'
            )
        if "\0" in value:
            raise yaml.fault(("parameters", index), f'the value of "{name}" holds a NUL character; take that out')
        values[name] = storable(value)
    return values


def _read_body(yaml: Yaml, data: Any) -> Body:
    """The parts come first, since each knows its own keys."""
    items = yaml.items(data, "steps")
    if len(items) > STEPS:
        raise yaml.fault(("steps", STEPS), f"there are more steps than the limit of {STEPS}; split it")
    steps = [_read_step(yaml, place, item) for place, item in items]
    yaml.require_unique("steps", [step.name for step in steps])
    yaml.require_unique("artifacts", [one.name for one in yaml.validate_each(Artifact, data, "artifacts")])
    body = yaml.validate(Body, data)
    if body.entry_step:
        yaml.require_known(("entry_step",), "step", body.entry_step, [step.name for step in steps])
    return body


def _read_step(yaml: Yaml, place: KeyPath, item: Any) -> Step:
    if not isinstance(item, dict) or "type" not in item:
        raise yaml.fault(place, f'this step has no "type"; give it one of {", ".join(STEP_TYPES)}')
    yaml.require_known((*place, "type"), "step type", str(item["type"]), STEP_TYPES)
    model: Any = STEP_TYPES[item["type"]]
    step: Step = yaml.validate(model, item, place)
    return step


class _Linker:
    """Checks each step against the rest of the graph, and adds to the graph what it finds."""

    def __init__(self, yaml: Yaml, graph: Graph, values: Mapping[str, str], actors: Mapping[str, Source]) -> None:
        self._yaml, self._graph, self._values, self._actors = yaml, graph, values, actors
        self._steps = [step.name for step in graph.steps]
        self._artifacts = {artifact.name for artifact in graph.artifacts}
        self._written = {name for step in graph.steps if isinstance(step, Action | Command) for name in step.writes}

    def resolve_names(self, place: KeyPath, step: Step) -> None:
        yaml = self._yaml
        for route, target in step.routes.items():
            chosen = {"action": ("routes", route), "ask": ("options", route)}
            yaml.require_known((*place, *chosen.get(step.type, [f"on_{route}"])), "step", target, self._steps)
        if isinstance(step, Action | Command):
            for key, names in (("writes", step.writes), ("reads", step.reads)):
                for index, name in enumerate(names):
                    yaml.require_known((*place, key, index), "artifact", name, self._artifacts)
                    if name not in self._written:
                        raise yaml.fault((*place, "reads", index), f'no step writes "{name}"; add it to some `writes`')
        if isinstance(step, Action) and step.actor not in self._graph.actors:
            yaml.require_known((*place, "actor"), "actor", step.actor, self._actors)
            self._graph.actors[step.actor] = read_actor(self._actors[step.actor])
        if isinstance(step, Workflow):
            for key in sorted(step.model_fields_set & _NOT_TAKEN[step.workflow]):
                raise yaml.fault((*place, key), f'{step.workflow} takes no "{key}"; take that out')

    def fill_command(self, place: KeyPath, step: Step) -> None:
        if not isinstance(step, Command):
            return
        place = (*place, "command")
        try:
            script, step.command = fill_command(step.command, self._values)
        except ValueError as error:
            raise self._yaml.fault(place, str(error)) from error
        if not script.strip():
            raise self._yaml.fault(place, "the command is empty, and would always succeed; give its parameter a value")
        if len(script.encode()) > COMMAND_BYTES:
            raise self._yaml.fault(place, f"the command is over the limit of {COMMAND_BYTES:,} bytes; shorten it")
        self._graph.scripts[step.name] = script

    def check_paths(self, place: KeyPath, step: Step) -> None:
        graph = self._graph
        if step.name not in graph.reachable(graph.entry.name):
            raise self._yaml.fault(place, f'the step "{step.name}" cannot be reached; route to it, or take it out')
        if not any(isinstance(graph.step(name), Terminal) for name in graph.reachable(step.name)):
            raise self._yaml.fault(place, f'the step "{step.name}" cannot end; give it a way to a terminal')

    def find_gates(self, place: KeyPath, step: Step) -> None:
        if not isinstance(step, Terminal):
            return
        if step.outcome != SUCCESS and (step.requires is not None or step.must_change):
            key = "must_change" if step.must_change else "requires"
            raise self._yaml.fault((*place, key), "only a success terminal requires anything; take that out")
        if step.requires is None:
            return
        gates = self._graph.gates[step.name] = {}
        for index, entry in enumerate(dict.fromkeys(step.requires)):
            here, (name, _, route) = (*place, "requires", index), entry.partition("=")
            self._yaml.require_known(here, "step", name, self._steps)
            gate = self._graph.step(name)
            if isinstance(gate, Terminal) or step.name not in self._graph.reachable(name):
                raise self._yaml.fault(here, f'"{name}" is not on any way to "{step.name}", so it can never hold')
            if route:
                self._yaml.require_known(here, "route", route, gate.routes)
            elif len(routes := self._approving_routes(gate, step)) == 1:
                (route,) = routes
            else:
                raise self._yaml.fault(
                    here, f"say which route counts, as in {name}={routes[0]}; it has {listing(routes)}"
                )
            gates[name] = route

    def _approving_routes(self, gate: Step, terminal: Terminal) -> list[str]:
        """An approval leads to the terminal with no more editing, or at least with no second look."""
        if not isinstance(gate, Action | Ask):
            return [SUCCESS]
        graph = self._graph

        def leading_there(avoiding: Collection[str]) -> list[str]:
            return [route for route, to in gate.routes.items() if terminal.name in graph.reachable(to, avoiding)]

        editors = [step.name for step in graph.steps if graph.edits(step)]
        return leading_there([gate.name, *editors]) or leading_there([gate.name])
