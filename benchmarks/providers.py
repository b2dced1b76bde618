"""A reading turn through each kind of provider, beside one through Anthropic's own API."""

from statistics import mean

from benchmarks.fixtures import own_milliseconds, read, readable_repository
from benchmarks.turns import PAIRS, TURNS, row
from tests.support.wires.server import KEY, KEY_VARIABLE, WIRES


def measure(rig):
    readable_repository(rig)
    rig.start_worker("bench", env={KEY_VARIABLE: KEY})
    rounds = [{kind: mean(own_milliseconds(rig, kind, TURNS, read)) for kind in WIRES} for _ in range(PAIRS + 1)][1:]
    for kind in list(WIRES)[1:]:
        yield row(f"a turn through {kind}, beside anthropic", [(one[kind], one["anthropic"]) for one in rounds], 1.2)
