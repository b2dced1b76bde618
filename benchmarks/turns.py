"""Time and history per turn, beside the peer's."""

import json
import subprocess
import sys
import uuid
from pathlib import Path
from statistics import median
from subprocess import PIPE

from benchmarks.fixtures import Stopwatch, edit, read, readable_repository, time_agent
from tests.support.cast import text
from tests.support.messages import Reply

TURNS = 60
PAIRS = 5


def history_bytes(rig, workflow_id):
    """Of every execution of the workflow, if it continued as new."""
    listed = json.loads(rig.temporal("workflow", "list", "--query", f"WorkflowId='{workflow_id}'", "--output", "json"))
    return sum(int(execution["historySizeBytes"]) for execution in listed)


def time_peer(rig, peer):
    watch, name = Stopwatch(lambda request: read(request.turn)), uuid.uuid4().hex

    def script(request):
        reply = watch(request)
        return reply if request.turn < TURNS else Reply([text("Done.")], "end_turn", thinks=False)

    rig.model.script = script
    print(name, file=peer.stdin, flush=True)
    assert peer.stdout.readline().strip() == name
    return watch.milliseconds_per_turn, name


def beside_the_peer(rig, peer, action):
    """Pairs of a run of ours and one of the peer's, after one pair to warm up. Each is a time and a workflow's id."""
    return [(time_agent(rig, TURNS, action), time_peer(rig, peer)) for _ in range(PAIRS + 1)][1:]


def row(measure, pairs, goal):
    ratio, (first, second) = median(one / other for one, other in pairs), map(median, zip(*pairs, strict=True))
    return measure, f"{first:.1f} ms beside {second:.1f} ms; {ratio:.2f}", f"at most {goal}", ratio <= goal


def measure(rig):
    readable_repository(rig, filler=4940)
    rig.start_worker("bench")
    command, pipes = (
        [sys.executable, "-P", Path(__file__).with_name("peer.py"), rig.address],
        dict.fromkeys(("stdin", "stdout"), PIPE),
    )
    with subprocess.Popen(command, cwd=rig.cwd, env=rig.env, text=True, **pipes) as peer:
        reading, editing = beside_the_peer(rig, peer, read), beside_the_peer(rig, peer, edit)
    yield row("a reading turn, beside the peer's", [(ours[0], theirs[0]) for ours, theirs in reading], 0.4)
    yield row("a turn with an edit, beside the peer's reading turn", [(a[0], b[0]) for a, b in editing], 0.7)

    (_, run), (_, peer_run) = reading[0]
    ours, theirs = history_bytes(rig, f"{run}/implement"), history_bytes(rig, peer_run)
    result = f"{ours / 1e3:.0f} kB beside {theirs / 1e6:.1f} MB; 1/{theirs / ours:.0f}"
    yield "that reading agent's history, beside the peer's", result, "at most 1/274", ours <= theirs / 274
