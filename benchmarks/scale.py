"""How time and memory grow with the size of the repository and of the change."""

import time

import psutil

from benchmarks.fixtures import edit, eight_kilobytes, readable_repository, time_agent


def measure(rig):
    worker = rig.start_worker("bench")
    per_turn = {}
    for files in (5_000, 50_000):
        readable_repository(rig, filler=files - 60)
        rig.cast()
        began = time.perf_counter()
        run = rig.edit("--detach", "--task-queue", "bench")["run"]
        starting = time.perf_counter() - began
        assert rig("attach", run).code == 0
        whole = time.perf_counter() - began
        per_turn[files], _ = time_agent(rig, 60, edit)
        memory = psutil.Process(worker.pid).memory_info().rss
        times = f"start {starting:.1f} s; a one-edit run {whole:.1f} s; a turn with an edit {per_turn[files]:.0f} ms"
        result = f"{times}; worker {memory / 1e6:.0f} MB"
        yield f"repository of {files:,} files", result, "", None
    growth = per_turn[50_000] / per_turn[5_000]
    yield "an edit's turn, at ten times the files", f"{growth:.2f} times", "no scan of the tree", growth < 1.5

    for files in (30, 300):
        readable_repository(rig).branch({f"new/n{number}.py": eight_kilobytes(f"n{number}") for number in range(files)})
        cast, began = rig.cast(), time.perf_counter()
        assert rig("review-loop", "--no-fix", "--task-queue", "bench", "--budget", 1000).code == 0
        seconds, memory = time.perf_counter() - began, psutil.Process(worker.pid).memory_info().rss
        yield (
            f"one round on a change of {files} files of 8 kB",
            f"{seconds:.1f} s; {len(cast.requests)} reviewers; worker {memory / 1e6:.0f} MB",
            "",
            None,
        )
