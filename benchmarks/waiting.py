"""What runs that wait for answers cost, and how soon one wakes."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.fixtures import readable_repository
from tests.support.cast import Gate, plan_review, question, revision
from tests.support.rig import wait_for

RUNS = 20


def measure(rig):
    readable_repository(rig).commit({"ticket.md": "Ticket\n", **{f"plan{n}.md": "# Plan\n" for n in range(RUNS)}})
    reviser = Gate(revision)
    rig.cast(plan_review=plan_review(question("layout")), revision=reviser)
    with ThreadPoolExecutor(2) as shells:
        runs = list(shells.map(lambda n: rig.json("refine-plan", f"plan{n}.md", "ticket.md")["run"], range(RUNS)))
    wait_for(lambda: not any(map(rig.own_worker, runs)))
    time.sleep(5)  # The keeper has yet to take up the last run.

    home = str(rig.home)
    ours = [one for one in psutil.process_iter(["environ"]) if (one.info["environ"] or {}).get("BURNISH_HOME") == home]
    ours.remove(rig.server())
    megabytes = sum(one.memory_info().rss for one in ours) / 1e6
    yield (
        f"{RUNS} runs waiting for answers, resident memory without the server",
        f"{megabytes:.0f} MB in {len(ours)} processes",
        "at most 400 MB",
        megabytes <= 400,
    )

    began = time.perf_counter()
    rig.temporal("workflow", "signal", "--workflow-id", runs[0], "--name", "answer", "--input", '{"text": "Left"}')
    reviser.wait()
    seconds = time.perf_counter() - began
    reviser.opened.set()
    yield "an answer from outside to the next model request", f"{seconds:.1f} s", "at most 15 s", seconds <= 15
