"""Workers that share only a bucket: fifty runs at once, and what they lose of the prompt cache."""

from contextlib import suppress
from statistics import median

import psutil

from benchmarks.pool import WORKERS, many_runs
from benchmarks.review_round import input_cost, one_round
from tests.support.bucket import S3Server
from tests.support.hosts import start_host, use_bucket


def measure(rig):
    with S3Server(rig.folder / "s3") as s3:
        use_bucket(rig, s3, "bench")
        hosts, costs = [], []
        for more in (1, WORKERS - 1):
            hosts += [start_host(rig, "bench", rig.folder) for _ in range(more)]
            costs.append(median(input_cost(one_round(rig)[1]) for _ in range(3)))
        result = f"{costs[1]:.2f} of the uncached cost; on one worker {costs[0]:.2f}"
        yield f"input cost of a 5-lens round on {WORKERS} workers with a bucket (simulated)", result, "", None

        client, prefix = s3.client(), rig.env["BURNISH_STORE"].rpartition("/")[2]

        def has_ended(run):
            with suppress(FileNotFoundError):
                return client.head(f"{prefix}/runs/{run}/outcome.json")

        workers = [psutil.Process(host.process.pid) for host in hosts]
        yield many_runs(rig, workers, has_ended, " with a bucket")
