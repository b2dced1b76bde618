"""A run's own worker: started with its caller's environment, and gone when the run pauses or closes."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Mapping
from datetime import timedelta

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.service import RPCError

from adapters.storage.choice import is_started_here
from adapters.storage.home import run_folder
from adapters.storage.runs import RunStore
from domain.run import Progress, Status
from worker.build import installed_build
from worker.connection import Temporal
from worker.daemon import Daemon

BURNISH_COMMAND = (sys.executable, "-P", "-m", "burnish_launcher")
_GIVE_UP_SECONDS = 60
_PATIENCE = timedelta(seconds=2)


def own_worker(store: RunStore) -> Daemon:
    return Daemon(run_folder(store.id), "worker")


def start_own_worker(store: RunStore, variables: Mapping[str, str] | None = None) -> "subprocess.Popen[bytes] | None":
    worker = own_worker(store)
    worker.disown_if_frozen()
    if store.record.settings.task_queue or worker.is_alive:
        return None
    command = ["worker", "--task-queue", store.record.task_queue, "--for-run", store.id, "--drain", "2"]
    return worker.start([*BURNISH_COMMAND, *command], installed_build(), variables)


def replace_outdated_worker(store: RunStore) -> None:
    """Its successor keeps its environment, so an upgrade changes neither the run's key nor its toolchain."""
    worker = own_worker(store)
    worker.disown_if_frozen()
    if worker.is_alive and worker.runs_other_than(installed_build()):
        variables = worker.variables()
        worker.stop()
        start_own_worker(store, variables)


async def progress_of(description: WorkflowExecutionDescription) -> Progress | None:
    return await description.memo_value("progress", None, type_hint=Progress)


def is_settled(description: WorkflowExecutionDescription) -> bool:
    """Whether the memo takes every signal so far into account."""
    return not description.raw_description.HasField("pending_workflow_task")


async def until_not_needed(temporal: Temporal, client: Client, store: RunStore) -> None:
    address, last_seen, progress = temporal.address, time.monotonic(), None
    # A bucket that is down must not end the worker that is waiting for it.
    in_bucket = store.shared.is_remote

    def is_there() -> bool:
        return is_started_here(store.id) if in_bucket else store.exists

    # A server that came back on another port is another server as far as this connection goes.
    while temporal.address == address and is_there() and time.monotonic() - last_seen < _GIVE_UP_SECONDS:
        await asyncio.sleep(2 if progress and progress.status is Status.WAITING else 0.3)
        if not in_bucket and store.is_closed:  # Which needs no server to tell, and that may be gone.
            return
        try:
            description = await client.get_workflow_handle(store.id).describe(rpc_timeout=_PATIENCE)
        except RPCError:
            continue
        if description.status is not WorkflowExecutionStatus.RUNNING:
            return
        last_seen, progress = time.monotonic(), await progress_of(description)
        is_idle = is_settled(description) and not description.raw_description.pending_activities
        if progress and progress.status is Status.PAUSED and is_idle:
            return
