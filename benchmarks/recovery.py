"""How long a takeover and a cancellation take."""

import time
import uuid

from benchmarks.fixtures import readable_repository
from tests.support.cast import Gate, notes, run, turns, write
from tests.support.rig import processes_with, wait_for

REPEATS = 3


def takeover(rig):
    queue, gate = uuid.uuid4().hex, Gate(notes())
    cast = rig.cast(notes=turns(write("new.txt", "new\n"), gate))
    doomed = rig.start_worker(queue)
    started = rig.edit("--detach", "--task-queue", queue)["run"]
    gate.wait()
    survivor = rig.start_worker(queue)
    doomed.kill()
    began = time.perf_counter()
    wait_for(lambda: cast.of("spec_verdict"))
    seconds = time.perf_counter() - began
    gate.opened.set()
    assert rig("attach", started).code == 0
    survivor.terminate()
    return seconds


def cancellation(rig):
    marker = uuid.uuid4().hex
    rig.cast(notes=run(f"sleep 600; echo {marker}"))
    started = rig.edit("--detach")["run"]
    wait_for(lambda: processes_with(marker))
    began, cancelling = time.perf_counter(), rig.spawn("cancel", started)
    wait_for(lambda: not processes_with(marker))
    seconds = time.perf_counter() - began
    assert rig.finish(cancelling).code == 0
    return seconds


def measure(rig):
    readable_repository(rig)
    slowest = max(takeover(rig) for _ in range(REPEATS))
    yield "from killing a worker to the next agent's first request", f"{slowest:.1f} s", "at most 10 s", slowest <= 10
    slowest = max(cancellation(rig) for _ in range(REPEATS))
    yield "from typing `cancel` to the end of a running command", f"{slowest:.1f} s", "at most 5 s", slowest <= 5
