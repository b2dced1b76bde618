"""A run's own worker: started with its caller's environment, and gone when the run needs the user or closes.

The keeper, one light process beside the embedded server, then shows the run's page in the Web UI, and starts its
worker again when someone sends it anything.
"""

import asyncio
import logging
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from temporalio.api.enums.v1 import QueryResultType, WorkflowTaskFailedCause
from temporalio.api.sdk.v1 import WorkflowDefinition, WorkflowInteractionDefinition, WorkflowMetadata
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import (
    PollWorkflowTaskQueueRequest,
    PollWorkflowTaskQueueResponse,
    RespondQueryTaskCompletedRequest,
    RespondWorkflowTaskFailedRequest,
)
from temporalio.client import Client
from temporalio.service import RPCError

from burnish.core.progress import Status
from burnish.core.record import own_queue
from burnish.store.base import StoreFault
from burnish.store.home import is_started_here, run_folder
from burnish.store.runs import RunStore
from burnish.worker.connection import (
    RPC_TIMEOUT,
    Temporal,
    is_from_a_person,
    is_idle,
    is_reset,
    is_running,
    is_settled,
    progress_of,
    unread_events,
)
from burnish.worker.daemon import BURNISH_COMMAND, Daemon, installed_build
from burnish.worker.embedded import EmbeddedServer
from burnish.worker.payloads import is_sealed
from burnish.worker.web_ui import OPEN_RUNS, PAGE_QUERY, current_details, end_if_a_copy, signals_for

_OWN_WORKER = (*BURNISH_COMMAND, "own-worker")
_UNTIL_UNLOCKED = (sys.executable, "-IS", "-c", "import fcntl, sys; fcntl.flock(open(sys.argv[1]), fcntl.LOCK_SH)")
_WAIT_FOR_A_QUICK_ANSWER_SECONDS = 4
_GIVE_UP_SECONDS = 60
_PATIENCE = timedelta(seconds=2)


def own_worker(store: RunStore) -> Daemon:
    return Daemon(run_folder(store.id), "worker")


def held_environment(store: RunStore) -> Daemon:
    """A process that only keeps a worker's variables for the next, since keys must not be written to disk."""
    return Daemon(run_folder(store.id), "environment")


def start_own_worker(store: RunStore, variables: Mapping[str, str] | None = None) -> "subprocess.Popen[bytes] | None":
    return None if store.record.settings.task_queue else wake(store, variables)


def start_early(store: RunStore, provider_kind: str) -> None:
    """While the run is still being put together, since a worker's imports take seconds."""
    own_worker(store).start([*_OWN_WORKER, store.id, provider_kind, str(os.getpid())], installed_build())


def wake(store: RunStore, variables: Mapping[str, str] | None = None) -> "subprocess.Popen[bytes] | None":
    """The new worker, or None if there is one. It has the last one's environment, if that was held."""
    worker, held = own_worker(store), held_environment(store)
    worker.disown_if_frozen()
    if worker.is_alive or store.is_someone_elses:
        return None
    if started := worker.start([*_OWN_WORKER, store.id], installed_build(), variables or held.variables()):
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
    # A server that came back on another port is another server as far as this connection goes.
    while temporal.address == address and is_started_here(store.id) and time.monotonic() - last_seen < _GIVE_UP_SECONDS:
        await asyncio.sleep(1 if progress and progress.status is Status.WAITING else 0.3)
        try:
            run = await client.get_workflow_handle(store.id).describe(rpc_timeout=_PATIENCE)
        except RPCError:
            with suppress(StoreFault):
                if await asyncio.to_thread(lambda: store.is_closed):  # That needs no server, which may be gone.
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


_LOOK_EVERY_SECONDS = 2
_AFTER_A_FAILED_START_SECONDS = 60
_LONG_POLL = timedelta(seconds=30)
_IDENTITY = "burnish keeper"
_log = logging.getLogger("burnish")


async def keep_runs() -> None:
    """Until the server stops or its home folder is deleted, after which no command could find it to stop it."""
    server = EmbeddedServer()
    ours, client = server.process(), await Temporal().connect(start_server=False)
    kept: dict[str, asyncio.Task[None]] = {}
    while ours and server.process() == ours:
        kept = {run: task for run, task in kept.items() if not task.done()}
        try:
            async for run in client.list_workflows(OPEN_RUNS, rpc_timeout=RPC_TIMEOUT):
                owner = run.task_queue.removeprefix(own_queue(""))
                if run.id in kept or not _is_ours(owner) or await end_if_a_copy(client, run, RunStore(owner)):
                    continue
                if run.id == owner:
                    kept[run.id] = asyncio.create_task(_keep(client, RunStore(run.id)))
        except RPCError as error:
            _log.warning("Temporal did not list its runs: %s", error)
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
    if ours and ours.is_running():
        ours.terminate()


def _is_ours(run: str) -> bool:
    return run_folder(run).name == run and own_worker(RunStore(run)).lock.exists()


async def _keep(client: Client, store: RunStore) -> None:
    while not own_worker(store).is_alive:
        run = await client.get_workflow_handle(store.id).describe(rpc_timeout=RPC_TIMEOUT)
        if not is_running(run):
            await asyncio.to_thread(held_environment(store).stop)
            return
        if (progress := await progress_of(run)) and progress.status.needs_user and is_idle(run):
            if await _stand_in(client, run.task_queue):
                await _serve(store)
        # A run that was only stopped, by "down" or a crash, does not start spending again by itself.
        elif not is_settled(run) and any(map(is_from_a_person, await unread_events(client, run))):
            await _serve(store)
        else:
            return


async def _serve(store: RunStore) -> None:
    if worker := await asyncio.to_thread(wake, store):
        while worker.poll() is None:
            await asyncio.sleep(_LOOK_EVERY_SECONDS)
        await asyncio.sleep(_AFTER_A_FAILED_START_SECONDS if worker.returncode > 0 else 0)


async def _stand_in(client: Client, queue: str) -> bool:
    """Take one task from a run's queue, and say whether it needs a real worker."""
    service = client.workflow_service
    poll = PollWorkflowTaskQueueRequest(
        namespace=client.namespace, identity=_IDENTITY, task_queue=TaskQueue(name=queue)
    )
    task = await service.poll_workflow_task_queue(poll, timeout=_LONG_POLL)
    if task.HasField("query"):
        await service.respond_query_task_completed(await _answer(client, task), timeout=RPC_TIMEOUT)
    elif task.task_token:  # Failing a task is the only way to give it back.
        cause = WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_RESET_STICKY_TASK_QUEUE
        give_back = RespondWorkflowTaskFailedRequest(
            namespace=client.namespace, identity=_IDENTITY, task_token=task.task_token, cause=cause
        )
        await service.respond_workflow_task_failed(give_back, timeout=RPC_TIMEOUT)
        return True
    return False


async def _answer(client: Client, task: PollWorkflowTaskQueueResponse) -> RespondQueryTaskCompletedRequest:
    answer = RespondQueryTaskCompletedRequest(namespace=client.namespace, task_token=task.task_token)
    if task.query.query_type != PAGE_QUERY:
        answer.completed_type = QueryResultType.QUERY_RESULT_TYPE_FAILED
        answer.error_message = "This run has no worker while it waits. User Metadata says what it waits for."
        return answer
    page = WorkflowMetadata(definition=WorkflowDefinition(type=task.workflow_type.name))
    asked = client.get_workflow_handle(task.workflow_execution.workflow_id, run_id=task.workflow_execution.run_id)
    if not is_sealed(asked.id) and (progress := await progress_of(await asked.describe(rpc_timeout=RPC_TIMEOUT))):
        page.current_details = await asyncio.to_thread(current_details, RunStore(asked.id), progress)
        page.definition.signal_definitions.extend(
            WorkflowInteractionDefinition(name=name) for name in signals_for(progress)
        )
    answer.completed_type = QueryResultType.QUERY_RESULT_TYPE_ANSWERED
    answer.query_result.payloads.extend(client.data_converter.payload_converter.to_payloads([page]))
    return answer
