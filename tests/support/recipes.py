"""Workflow files for tests."""

import json
import re

from burnish.core.settings import Settings
from burnish.workflows.markdown.catalogue import Catalogue
from burnish.workflows.markdown.compiler import compile_workflow
from burnish.workflows.markdown.source import Source
from burnish.workflows.markdown.trail import StepOutcome, Trail
from tests.support.messages import call

OK = "{type: terminal, name: ok, outcome: success, summary: It holds.}"
BAD = "{type: terminal, name: bad, outcome: failure, summary: It does not hold.}"


def workflow_text(*steps, parameters=(), artifacts=(), more=""):
    """The first step is on line 10."""
    return "\n".join(
        [
            "---",
            "name: sample",
            "description: A sample.",
            f"parameters: [{', '.join(f'{{name: {name}}}' for name in parameters)}]",
            "---",
            "task: THE TASK",
            f"artifacts: [{', '.join(f'{{name: {name}}}' for name in artifacts)}]",
            more,
            "steps:",
            *(f"  - {step}" for step in steps),
        ]
    )


def _step(**keys):
    return json.dumps(keys)


def action(name, actor="worker", /, **more):
    return _step(
        type="action", name=name, **{"actor": actor, "instruction": f"Do {name}.", "routes": {"done": "ok"}} | more
    )


def command(name, line, /, **more):
    return _step(type="command", name=name, command=line, **{"on_success": "ok", "on_failure": "ok"} | more)


def stage(name, workflow, /, **more):
    return _step(type="workflow", name=name, workflow=workflow, **{"on_success": "ok", "on_failure": "bad"} | more)


def ask(name, **options):
    return _step(type="ask", name=name, question="Well?", options=options)


def requiring(*gates):
    return _step(type="terminal", name="ok", outcome="success", summary="It holds.", requires=gates)


def compiled(text, **values):
    return compile_workflow(Source("sample.md", text), values, Catalogue("actor", None))


def walk(steps, story, settings=None, **more):
    """Each word of the story is a step, its route, and the tree that it leaves. The first tree is 0."""
    trail, tree = Trail(compiled(workflow_text(*steps, **more)), (), settings or Settings()), "0"
    for name, route, left in (word.split(":") for word in story.split()):
        result = StepOutcome(route=route, tree=left, headline=route, text="")
        tree = trail.add(trail.context_of(trail.graph.step(name), tree), result).tree
    return trail, tree


def submit(route="done", summary="Did it.", **artifacts):
    return call("submit_step", route=route, summary=summary, **({"artifacts": artifacts} if artifacts else {}))


def by_step(**parts):
    """A part of a script for each action, by the step's name."""
    return lambda request: parts[re.search(r"Your step is (\S+),", request.prompt)[1]]
