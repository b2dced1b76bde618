"""Whether a turn costs Burnish more for the turns before it."""

import json
import time
from itertools import pairwise
from statistics import median

from benchmarks.fixtures import read, readable_repository
from benchmarks.turns import PAIRS, row
from burnish.core.settings import DEFAULT_MODEL
from tests.support.cast import notes
from tests.support.messages import Reply, Request, tokens_in
from tests.support.scripted import Handler, message_for

EARLY, LATE, AROUND = 60, 1000, 25
LAST = LATE + AROUND
ANY_REQUEST = Request(json.dumps({"model": DEFAULT_MODEL}).encode(), "")


def read_a_line(turn):
    """A thousand reads of 8 kB would be twice the model's window."""
    return read(turn) | {"input": read(turn)["input"] | {"limit": 1}}


class Unreading(Handler):
    """It parses nothing, and notes when it had each request whole and when it had the reply ready."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        received, turn = time.perf_counter(), len(self.server.timings)
        reply = Reply([read_a_line(turn) if turn < LAST else notes()], thinks=False)
        message = message_for(ANY_REQUEST, reply, {"input_tokens": tokens_in(body)})
        self.server.timings.append((received, time.perf_counter()))
        self._stream(message, reply)


def own_milliseconds(rig):
    """For each turn. The implementer changes nothing, so no other agent follows it."""
    timings = rig.model.timings = []
    result = rig.edit("--task-queue", "bench", "--max-turns", LAST + 10, "--budget", 10_000)
    assert len(timings) == LAST + 1, result
    return [(received - ready) * 1000 for (_, ready), (received, _) in pairwise(timings)]


def measure(rig):
    readable_repository(rig)
    rig.model.RequestHandlerClass = Unreading
    rig.start_worker("bench")
    agents = [own_milliseconds(rig) for _ in range(PAIRS)]
    pairs = [[median(times[turn - AROUND : turn + AROUND]) for turn in (LATE, EARLY)] for times in agents]
    yield row("Burnish's own time for turn 1,000, beside turn 60", pairs, 1.3)
