"""Whatever a file holds, the compiler gives a sound graph or one line that names a line of it. Seeded."""

import random
import re

import pytest

from burnish.core.settings import Settings
from burnish.errors import BurnishError
from burnish.workflows.markdown.catalogue import SHIPPED
from burnish.workflows.markdown.compiler import read_front_matter
from burnish.workflows.markdown.format import Terminal
from burnish.workflows.markdown.graph import Graph, mermaid, outline
from burnish.workflows.markdown.source import Source
from burnish.workflows.markdown.trail import StepOutcome, Trail
from tests.support.recipes import OK, action, command, compiled, workflow_text

SAMPLES = [file.read_text() for file in sorted((SHIPPED / "workflows").glob("*.md"))]
SCRAPS = [
    *"{}[]:,-#&*!|>'\"%@`?~\t\n\\\x07\x85\u2028é",
    *("{{", "}}", "{{task}}", "{{verify}}", "---\n", "...\n", "- ", ": ", "null", "&a ", "*a", "<<: ", "%YAML 9.9\n"),
    *('"\\ud800"', '"\\0"', '"\\UFFFFFFFF"', "[]", "{}", "[[x]]", "{a: b}", "-1", "1e999", "nan", "9" * 5_000, '""'),
]


def mutated(text, dice):
    pieces = re.findall(r"[\w-]+|\s+|.", text) if dice.random() < 0.7 else text.splitlines(keepends=True)
    for _ in range(dice.randint(1, 2)):
        place = dice.randrange(len(pieces))
        pieces[place : place + dice.randint(0, 1)] = dice.choice([[], [dice.choice(SCRAPS)], [dice.choice(pieces)]])
    return "".join(pieces)


def random_graph(dice):
    names = [f"s{number}" for number in range(dice.randint(1, 5))]

    def step(name):
        one, other = dice.choices([*names, "ok"], k=2)
        if dice.random() < 0.5:
            return command(name, "x", on_success=one, on_failure=other)
        return action(name, routes={"a": one, "b": other}, max_runs=dice.randint(1, 3))

    return workflow_text(*map(step, names), OK)


def graph_or_refusal(text, values):
    try:
        return compiled(text, **values)
    except BurnishError as refusal:
        line = re.match(r"sample\.md:(\d+): \S", str(refusal))
        assert line and 1 <= int(line[1]) <= len(text.splitlines()) + 1, (refusal, text)
        return None


def steps_until_it_ends(graph, dice):
    """By a walker that avoids terminals where it can."""
    trail, step = Trail(graph, (), Settings()), graph.entry
    while not (isinstance(step, Terminal) or trail.cap_reached(step)):
        route = dice.choice([route for route, to in step.routes.items() if to != "ok"] or list(step.routes))
        trail.add(trail.context_of(step, "tree"), StepOutcome(route=route, tree="tree", headline="", text=""))
        step = graph.step(step.routes[route])
    return len(trail.visits)


@pytest.mark.parametrize("sample", range(len(SAMPLES)))
def test_a_damaged_file_is_refused_or_is_a_graph_that_can_be_stored_and_drawn(sample, cases=80):
    dice, text = random.Random(sample), SAMPLES[sample]
    values = {one.name: "2" for one in read_front_matter(Source("sample.md", text)).parameters}
    graphs = [graph for _ in range(cases) if (graph := graph_or_refusal(mutated(text, dice), values))]
    for graph in graphs:
        assert Graph.model_validate_json(graph.model_dump_json()) == graph
        assert "\n".join([*outline(graph), *mermaid(graph)]).encode()
    assert 0 < len(graphs) < cases


def test_every_walk_through_a_random_graph_ends_at_a_terminal_or_at_its_steps_caps():
    dice = random.Random(0)
    graphs = [graph for _ in range(200) if (graph := graph_or_refusal(random_graph(dice), {}))]
    assert 10 <= max(steps_until_it_ends(graph, dice) for graph in graphs) < 100
