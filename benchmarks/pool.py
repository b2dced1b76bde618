"""Fifty runs at once on a pool of three workers."""

import threading
import time

import psutil

from benchmarks.fixtures import read, readable_repository
from tests.support.cast import notes, turns, write
from tests.support.rig import wait_for

RUNS, WORKERS, READS = 50, 3, 10


def measure(rig):
    workers = [psutil.Process(rig.start_worker("bench").pid) for _ in range(WORKERS)]
    yield many_runs(rig, workers, lambda run: (rig.home / "runs" / run / "outcome.json").exists())


def many_runs(rig, workers, has_ended, where=""):
    readable_repository(rig)
    go, held = threading.Event(), []

    def first_turn(request):
        held.append(request)
        go.wait(500)
        return read(0)

    cast = rig.cast(notes=turns(first_turn, *map(read, range(1, READS)), write("new.txt", "new\n"), notes()))
    runs = [rig.edit("--detach", "--task-queue", "bench")["run"] for _ in range(RUNS)]
    wait_for(lambda: len(held) >= RUNS)

    peak, began = 0, time.perf_counter()
    go.set()
    while not all(map(has_ended, runs)) and time.perf_counter() - began < 600:
        peak = max(peak, *(worker.memory_info().rss for worker in workers))
        time.sleep(0.1)
    seconds = time.perf_counter() - began
    passed = sum(rig.json("attach", run).code == 0 for run in runs)
    result = f"{passed} passed; {len(cast.requests) / seconds:.0f} turns a second; largest worker {peak / 1e6:.0f} MB"
    return (
        f"{RUNS} runs at once on {WORKERS} workers{where}",
        result,
        "none lost; under 400 MB",
        passed == RUNS and peak < 400e6,
    )
