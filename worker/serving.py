"""Running a worker until it is told to stop or, if it is one run's own, until that run has no need of it."""

import asyncio
import logging
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from adapters.models.credentials import require_key
from adapters.storage.home import open_home
from adapters.storage.runs import RunStore
from domain.errors import BurnishError
from worker.assembly import MAX_ACTIVITIES, build_worker, default_adapters
from worker.connection import Temporal
from worker.own import until_not_needed
from worker.telemetry import tracing

_WIND_UP_SECONDS = 5
_log = logging.getLogger("burnish")


def run_worker(task_queue: str, drain: float, run: str | None) -> None:
    open_home()
    if not task_queue.strip():
        raise BurnishError("--task-queue is empty; give the queue a name")
    if run is None:  # A run's own worker needs no key in order to cancel it or to keep it waiting.
        require_key()
    asyncio.run(serve(task_queue, drain, run))


async def serve(task_queue: str, drain: float, run: str | None) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    _log.setLevel(logging.INFO)
    loop, told_to_stop = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(2 * MAX_ACTIVITIES))
    for how in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(how, told_to_stop.set)

    with tracing() as interceptors:
        temporal = Temporal()
        # A run's own worker never starts the server, or it could undo `burnish down`.
        client = await temporal.connect(interceptors, start_server=run is None)
        worker = build_worker(client, task_queue, timedelta(seconds=drain), default_adapters())
        working = asyncio.create_task(worker.run())
        _log.info("Worker %d is polling %s at %s", os.getpid(), task_queue, temporal.address)
        reasons = [working, asyncio.create_task(told_to_stop.wait())]
        if run:
            reasons.append(asyncio.create_task(until_not_needed(temporal, client, RunStore(run))))
        await asyncio.wait(reasons, return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            working.result()
        _log.info("Worker %d is finishing what it has begun", os.getpid())
        stopped, _ = await asyncio.wait([asyncio.create_task(worker.shutdown())], timeout=drain + _WIND_UP_SECONDS)
    if not stopped:  # With the server gone the SDK would wait for ever, and a retry makes up for anything lost here.
        os._exit(0)
