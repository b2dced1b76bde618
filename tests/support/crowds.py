"""Many at once. The tests try a few, and `bin/bench crowds` the full number."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil

from tests.support.cast import Gate, notes, turns, write
from tests.support.rig import Rig, wait_for


def share_a_pool_and_lose_a_worker(rig, repo, runs, workers):
    queue, released = uuid.uuid4().hex, Gate(None)

    def task_of(request):
        return request.prompt.partition("<task>\n")[2].partition("\n")[0]

    def hold_until_the_kill(_):
        released.opened.wait(180)
        return notes()

    def start_up_to(first, last):
        flags = ("--criteria", "c", "--verify", "true", "--task-queue", queue, "--detach", "--json")
        with ThreadPoolExecutor(4) as users:
            codes = users.map(lambda number: rig("reviewed-edit", f"task{number}", *flags).code, range(first, last))
            assert set(codes) == {0}
        wait_for(lambda: len({task_of(request) for request in cast.of("notes") if request.turn}) == last)

    cast = rig.cast(notes=turns(lambda request: write(f"{task_of(request)}.txt", "x"), hold_until_the_kill))
    doomed = rig.start_worker(queue)
    start_up_to(0, 1)
    survivors = [rig.start_worker(queue) for _ in range(workers - 1)]
    start_up_to(1, runs)
    doomed.kill()
    released.opened.set()

    wait_for(lambda: len(repo.git("branch", "--list", "burnish/*").splitlines()) == runs, 150, 0.25)
    ended = wait_for(
        lambda: (seen := rig.json("list").json) and all(one["status"] != "running" for one in seen) and seen, pause=0.5
    )
    assert [one["status"] for one in ended] == ["passed"] * runs
    assert all(repo.git("diff", "--name-only", "main", one["branch"]) == f"{one['title']}.txt" for one in ended)
    assert len([request for request in cast.of("notes") if request.turn]) > runs, "the killed worker held no call"
    for worker in survivors:
        worker.terminate()


def start_homes_at_once(folder, homes, **options):
    with ExitStack() as stack:
        rigs = [stack.enter_context(Rig(folder / str(number), **options)) for number in range(homes)]
        results = [Rig.finish(starting) for starting in [rig.spawn("up") for rig in rigs]]

        assert [result.code for result in results] == [0] * homes, results
        for rig, result in zip(rigs, results, strict=True):
            assert rig.address in {f"{host}:{port}" for host, port in listening(rig.server())}
            assert rig.address in result.out
        clusters = {
            json.loads(rig.temporal("operator", "cluster", "describe", "-o", "json"))["clusterId"] for rig in rigs
        }
        assert len(clusters) == homes


def listening(process):
    return {one.laddr for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN}
