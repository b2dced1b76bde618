"""A run's own worker: started with its caller's environment, and gone when the run needs the user or closes."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Mapping
from datetime import timedelta

from temporalio.client import Client
from temporalio.service import RPCError

from burnish.core.progress import Status
from burnish.core.record import own_queue
from burnish.store.choice import is_started_here
from burnish.store.home import run_folder
from burnish.store.runs import RunStore
from burnish.worker.connection import Temporal
from burnish.worker.daemon import BURNISH_COMMAND, Daemon, installed_build
from burnish.worker.executions import is_idle, is_reset, is_running, progress_of
from burnish.worker.spare import Spare

DRAIN_SECONDS = 2
_UNTIL_UNLOCKED = (sys.executable, "-IS", "-c", "import fcntl, sys; fcntl.flock(open(sys.argv[1]), fcntl.LOCK_SH)")
_WAIT_FOR_A_QUICK_ANSWER_SECONDS = 4
_GIVE_UP_SECONDS = 60
_PATIENCE = timedelta(seconds=2)


def own_worker(store: RunStore) -> Daemon:
    return Daemon(run_folder(store.id), "worker")


def held_environment(store: RunStore) -> Daemon:
    """A process that only keeps a worker's variables for the next, since keys must not be written to disk."""
    return Daemon(run_folder(store.id), "environment")


def is_someone_elses(store: RunStore) -> bool:
    """A teammate can look at a run in a bucket, but its worker has the starter's key and machine."""
    return store.shared.is_remote and not is_started_here(store.id)


def start_own_worker(store: RunStore) -> "subprocess.Popen[bytes] | None":
    if store.record.settings.task_queue:
        return None
    return (Spare.waiting and Spare.waiting.become(store.id, own_worker(store))) or wake(store)


def wake(store: RunStore, variables: Mapping[str, str] | None = None) -> "subprocess.Popen[bytes] | None":
    """The new worker, or None if there is one. It has the last one's environment, if that was held."""
    worker, held = own_worker(store), held_environment(store)
    worker.disown_if_frozen()
    if worker.is_alive or is_someone_elses(store):
        return None
    command = ["worker", "--task-queue", own_queue(store.id), "--for-run", store.id, "--drain", str(DRAIN_SECONDS)]
    if started := worker.start([*BURNISH_COMMAND, *command], installed_build(), variables or held.variables()):
        held.stop()
    return started


def replace_outdated_worker(store: RunStore) -> None:
    """Its successor keeps its environment, so an upgrade changes neither the run's key nor its toolchain."""
    worker = own_worker(store)
    worker.disown_if_frozen()
    if worker.is_alive and worker.runs_other_than(installed_build()):
        variables = worker.variables()
        worker.stop()
        wake(store, variables)


def may_rest(status: Status, temporal: Temporal) -> bool:
    """Only the embedded server has a keeper, which notices an answer from the Web UI."""
    return status is Status.PAUSED or (status is Status.WAITING and temporal.embedded is not None)


async def until_not_needed(temporal: Temporal, client: Client, store: RunStore) -> None:
    address, progress = temporal.address, None
    last_seen = last_busy = time.monotonic()
    # A bucket that is down must not end the worker that is waiting for it.
    in_bucket = store.shared.is_remote

    def is_there() -> bool:
        return is_started_here(store.id) if in_bucket else store.exists

    # A server that came back on another port is another server as far as this connection goes.
    while temporal.address == address and is_there() and time.monotonic() - last_seen < _GIVE_UP_SECONDS:
        await asyncio.sleep(1 if progress and progress.status is Status.WAITING else 0.3)
        try:
            run = await client.get_workflow_handle(store.id).describe(rpc_timeout=_PATIENCE)
        except RPCError:
            if not in_bucket and store.is_closed:  # Which needs no server to tell, and that may be gone.
                return
            continue
        if not is_running(run):
            return
        if is_reset(run) and progress is None:
            await asyncio.to_thread(store.reopen)
        last_seen, progress = time.monotonic(), await progress_of(run)
        if not (progress and may_rest(progress.status, temporal) and is_idle(run)):
            last_busy = last_seen
        elif progress.status is Status.PAUSED or last_seen - last_busy > _WAIT_FOR_A_QUICK_ANSWER_SECONDS:
            if temporal.embedded:
                held_environment(store).start([*_UNTIL_UNLOCKED, temporal.embedded.lock])
            return
