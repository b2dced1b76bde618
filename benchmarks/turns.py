"""Time and history per turn, beside the peer's."""

import json
import subprocess
import sys
from statistics import median

from benchmarks.fixtures import Stopwatch, edit, read, readable_repository, time_agent
from cli.demo.messages import Reply
from tests.support.cast import text

TURNS = 60
REPEATS = 3


def history_bytes(rig, workflow_id):
    """Of every execution of the workflow, if it continued as new."""
    listed = json.loads(rig.temporal("workflow", "list", "--query", f"WorkflowId='{workflow_id}'", "--output", "json"))
    return sum(int(execution["historySizeBytes"]) for execution in listed)


def time_peer(rig):
    watches = []

    def script(request):
        if request.turn == 0:
            watches.append(Stopwatch(lambda request: read(request.turn)))
        reply = watches[-1](request)
        return reply if request.turn < TURNS else Reply([text("Done.")], "end_turn", thinks=False)

    rig.model.script = script
    names = [f"peer-{number}" for number in range(REPEATS + 1)]
    subprocess.run(
        [sys.executable, "-m", "benchmarks.peer", rig.address, *names],
        cwd=rig.cwd,
        env=rig.env,
        check=True,
        stdout=sys.stderr,
    )
    return median(watch.milliseconds_per_turn for watch in watches[1:]), names[-1]


def measure(rig):
    readable_repository(rig, filler=4940)
    peer, peer_run = time_peer(rig)
    rig.start_worker("bench")
    # Both sides get one run to warm up.
    readings = [time_agent(rig, TURNS, read) for _ in range(REPEATS + 1)][1:]
    reading = median(milliseconds for milliseconds, _ in readings)
    editing = median(time_agent(rig, TURNS, edit)[0] for _ in range(REPEATS))
    ours, theirs = history_bytes(rig, f"{readings[0][1]}/implement"), history_bytes(rig, peer_run)
    yield (
        "time per turn of a reading agent",
        f"{reading:.0f} ms; peer {peer:.0f} ms; {reading / peer:.2f}",
        "at most 0.6",
        reading <= 0.6 * peer,
    )
    yield (
        "history of that agent",
        f"{ours / 1e3:.0f} kB; peer {theirs / 1e6:.1f} MB; 1/{theirs / ours:.0f}",
        "at most 1/100",
        ours <= theirs / 100,
    )
    yield (
        "time per turn with an edit, 5,000 files",
        f"{editing:.0f} ms; {editing / peer:.2f} of the peer's reading turn",
        "at most 2",
        editing <= 2 * peer,
    )

    # One line a turn: a thousand reads of 8 kB would be twice the model's window.
    milliseconds, run = time_agent(rig, 1000, lambda turn: read(turn) | {"input": read(turn)["input"] | {"limit": 1}})
    long, short = history_bytes(rig, f"{run}/implement") / 1001, ours / (TURNS + 1)
    result = f"{long:,.0f} bytes a turn, against {short:,.0f} at 60; {milliseconds:.0f} ms a turn"
    yield "history at 1,000 turns", result, "linear", long <= 1.1 * short
