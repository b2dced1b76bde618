"""What a five-lens round costs, and how long it takes."""

import uuid
from statistics import median

from benchmarks.fixtures import read, readable_repository
from tests.support.cast import findings
from tests.support.messages import Reply

DIFF_TOKENS = 30_000
LENSES = ("correctness", "security", "tests", "repository", "claims")


def one_round(rig, *flags):
    # A diff of its own each time, so that no round starts with a warm cache.
    repo = readable_repository(rig)
    repo.branch(
        {"change.py": "".join(f"value = {uuid.uuid4().hex!r}".ljust(78) + "\n" for _ in range(DIFF_TOKENS // 20))}
    )

    def review(request):
        seat = next(number for number, lens in enumerate(LENSES) if f"Your lens: {lens}" in request.prompt)
        return Reply([read(seat * 3 + request.turn) if request.turn < 3 else findings()], seconds=2)

    rig.cast(findings=review)
    result = rig.json("review-loop", "--no-fix", "--task-queue", "bench", *flags)
    assert result.code == 0 and len(result["rounds"]) == 1, result
    events = rig.history(result["run"]).events
    began = min(
        one.event_time.ToNanoseconds()
        for one in events
        if one.HasField("start_child_workflow_execution_initiated_event_attributes")
    )
    ended = max(
        one.event_time.ToNanoseconds()
        for one in events
        if one.HasField("child_workflow_execution_completed_event_attributes")
    )
    return (ended - began) / 1e9, result["usage"]


def input_cost(usage):
    """As a share of what it would be with no cache."""
    written, cached, total = usage["cache_write_tokens"], usage["cache_read_tokens"], usage["input_tokens"]
    return (total - written - cached + 1.25 * written + 0.1 * cached) / total


def measure(rig):
    rig.start_worker("bench")
    rounds = [one_round(rig) for _ in range(3)]
    five, usage = median(seconds for seconds, _ in rounds), rounds[-1][1]
    alone = median(one_round(rig, "--lenses", "correctness")[0] for _ in range(3))
    share, total = input_cost(usage), usage["input_tokens"]
    yield (
        "input cost of a 5-lens round (simulated)",
        f"{share:.2f} of {total:,} uncached tokens",
        "at most 0.21",
        round(share, 2) <= 0.21,
    )
    yield (
        "wall time of that round",
        f"{five:.1f} s; one reviewer {alone:.1f} s; {five / alone:.2f}",
        "at most 1.4",
        five <= 1.4 * alone,
    )
