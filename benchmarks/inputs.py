"""How the cost of taking in rules, workflows, cases and notes grows."""

import json
import os
import tracemalloc
import uuid
from datetime import UTC, datetime
from unittest.mock import patch

from burnish.core.record import LONGEST_NOTE, Note, note_text
from burnish.evals.cases import parse_cases
from burnish.git import clone
from burnish.runs.start.launch import Launch
from burnish.store.base import Memory
from burnish.store.runs import RunStore
from burnish.workflows.registry import EDIT
from tests.support.recipes import OK, action, compiled, workflow_text
from tests.support.repository import Repository

_LINEAR = 15
"""Ten times, with room for noise. A quadratic cost would be a hundred."""


def rule_files(folder, size):
    files = {f"part{number}/AGENTS.md": f"Rule {number}.\n" * 300 for number in range(size)}
    repo = Repository.create(folder / f"rules-{size}", files)

    def take_in():
        clone._listing.cache_clear()  # A command starts without these, and they would hold only the smaller repository.
        clone._FACTS = Memory(0)
        launch = Launch(EDIT, "Task", repo.path, {})
        launch.from_checkout()
        assert len(launch.rules.holding_for(list(files))) == size

    return take_in


def workflow_steps(_, size):
    names = [*(f"step{number}" for number in range(size)), "ok"]
    steps = [action(names[n], instruction="Do it. " * 200, routes={"done": names[n + 1]}) for n in range(size)]
    return lambda: compiled(workflow_text(*steps, OK))


def cases(_, size):
    case = {"repo": ".", "base": "a" * 40, "head": "b" * 40, "expected": [{"text": "A fault. " * 50}]}
    text = "\n".join(json.dumps(case | {"id": str(number)}) for number in range(size))
    return lambda: parse_cases(text, "cases")


def notes(_, size):
    kept = RunStore(uuid.uuid4().hex).notes
    for _ in range(size):
        kept.add(Note(text=note_text("x" * LONGEST_NOTE), sent=datetime.now(UTC)))
    return kept.all


def cost(work):
    """Processor seconds, git's included, and the most that Python allocated."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    began, times = _processor_seconds(), 0
    while _processor_seconds() - began < 0.5:
        work()
        times += 1
    return (_processor_seconds() - began) / times, peak


def _processor_seconds():
    return sum(os.times()[:4])


def measure(rig):
    with patch.dict(os.environ, rig.env, clear=True):
        for prepare, usual in ((rule_files, 30), (workflow_steps, 6), (cases, 1000), (notes, 5)):
            prepare(rig.folder, 1)()  # What is loaded once belongs to neither size.
            (seconds, peak), (longer, higher) = (cost(prepare(rig.folder, size)) for size in (usual, usual * 10))
            yield (
                f"{usual:,} and {usual * 10:,} {prepare.__name__.replace('_', ' ')}",
                f"{seconds * 1000:.1f} and {longer * 1000:.1f} ms; {peak / 1e6:.1f} and {higher / 1e6:.1f} MB",
                "linear",
                max(longer / seconds, higher / peak) < _LINEAR,
            )
