"""Repositories and scripts that several benchmarks use."""

import time
import uuid
from itertools import pairwise

from tests.support.cast import Cast, as_reply, notes
from tests.support.messages import Reply, call
from tests.support.repository import Repository
from tests.support.wires.server import ProviderServer

READ_FILES = 60


def eight_kilobytes(name):
    return "".join(f"{name}_{line:03} = {'x' * 60!r}".ljust(79) + "\n" for line in range(100))


def readable_repository(rig, filler=0):
    """Files of 8 kB to read, among any number of small ones, 100 to a folder."""
    files = {f"src/file{number}.py": eight_kilobytes(f"f{number}") for number in range(READ_FILES)}
    files |= {f"lib/{number // 2500}/{number // 100}/m{number}.py": f"value = {number}\n" for number in range(filler)}
    repo = Repository.create(rig.folder / uuid.uuid4().hex[:8], files)
    repo.git("gc", "-q")
    rig.cwd = repo.path
    return repo


def read(number):
    return call("read_file", path=f"src/file{number % READ_FILES}.py")


class Stopwatch:
    """A script that notes when each request arrives, and keeps none of them."""

    def __init__(self, part):
        self.part, self.arrivals = part, []

    def __call__(self, request):
        self.arrivals.append(time.perf_counter())
        return Reply(as_reply(self.part, request).content, thinks=False)

    @property
    def milliseconds_per_turn(self):
        return (self.arrivals[-1] - self.arrivals[0]) / (len(self.arrivals) - 1) * 1000


def time_agent(rig, turns, action, queue="bench"):
    """An implementer that acts for so many turns and then submits. No other agent is timed."""
    watch = Stopwatch(
        lambda request: action(request.turn) if request.turn < turns else call("submit_notes", notes="Done.")
    )
    others = rig.cast()
    rig.model.script = lambda request: (watch if request.submits == "notes" else others)(request)
    result = rig.edit("--task-queue", queue, "--max-turns", turns + 10, "--budget", 10_000)
    assert len(watch.arrivals) == turns + 1, result
    return watch.milliseconds_per_turn, result["run"]


def own_milliseconds(rig, kind, turns, action):
    """For each turn, from the server's having a reply ready to the start of the next request."""
    others, timings = Cast(), []

    def script(request):
        if request.submits != "notes":
            return others(request)
        timings.append((request.arrived, time.perf_counter()))
        return Reply([action(request.turn) if request.turn < turns else notes()], thinks=False)

    with ProviderServer(script) as server:
        flags = ("--task-queue", "bench", "--max-turns", turns + 10, "--budget", 10_000)
        result = rig.edit(*flags, env=server.variables(kind))
    assert len(timings) == turns + 1 and not server.refused, result
    return [(arrived - ready) * 1000 for (_, ready), (arrived, _) in pairwise(timings)]


def edit(turn):
    return call("edit_file", path="lib/0/0/m0.py", old=f"value = {turn}\n", new=f"value = {turn + 1}\n")
