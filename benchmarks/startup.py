"""How long commands take to start, beside the imports that they cannot do without."""

import subprocess
import sys
import time
from statistics import median

from benchmarks.fixtures import readable_repository
from benchmarks.turns import PAIRS, row
from tests.support.cast import notes, plan_review, question
from tests.support.rig import BURNISH, wait_for

REPEATS = 11


def seconds(rig, command):
    began = time.perf_counter()
    subprocess.run(command, cwd=rig.cwd, env=rig.env, check=True, capture_output=True)
    return time.perf_counter() - began


def medians(rig, *commands):
    """The commands take turns, so that a busy moment slows them all alike."""
    rounds = [[seconds(rig, command) for command in commands] for _ in range(REPEATS)]
    return list(map(median, zip(*rounds, strict=True)))


def importing(modules):
    return [sys.executable, "-c", f"import {modules}"]


def seconds_to_first_request(rig):
    arrivals = []
    rig.cast(notes=lambda _: (arrivals.append(time.perf_counter()), notes())[1])
    began = time.perf_counter()
    run = rig.edit()["run"]
    wait_for(lambda: not rig.own_worker(run))
    return arrivals[0] - began


def measure(rig):
    repo = readable_repository(rig)
    repo.commit({"plan.md": "# Plan\n", "ticket.md": "Ticket\n"})
    rig.cast(plan_review=plan_review(question("layout")))
    waiting = rig.json("refine-plan", "plan.md", "ticket.md")["run"]

    floor, helping, status = medians(
        rig, importing("temporalio.client"), [BURNISH, "--help"], [BURNISH, "status", waiting]
    )
    yield (
        "`burnish --help`",
        f"{helping:.2f} s; import {floor:.2f} s; {helping / floor:.2f}",
        "at most 0.5",
        helping <= floor / 2,
    )
    yield (
        "`burnish status` of an open run",
        f"{status:.2f} s; {status / floor:.2f}",
        "at most 3",
        status <= 3 * floor,
    )

    sdks = importing("anthropic, temporalio.worker")
    pairs = [(seconds_to_first_request(rig) * 1000, seconds(rig, sdks) * 1000) for _ in range(PAIRS)]
    yield row("start command to first model request, beside importing the SDKs", pairs, 1.4)
