"""One light process beside the embedded server, so that a run which waits or pauses needs no worker of its own.

It shows such a run's page in the Web UI, and starts its worker when someone sends it anything.
"""

import asyncio
import logging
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

from burnish.core.record import own_queue
from burnish.store.home import run_folder
from burnish.store.runs import RunStore
from burnish.worker.connection import RPC_TIMEOUT, Temporal
from burnish.worker.embedded import EmbeddedServer
from burnish.worker.executions import is_from_a_person, is_idle, is_running, is_settled, progress_of, unread_events
from burnish.worker.own import held_environment, own_worker, wake
from burnish.workflows.runtime.web_ui import OPEN_RUNS, current_details, signals_for

_LOOK_EVERY_SECONDS = 2
_AFTER_A_FAILED_START_SECONDS = 60
_LONG_POLL = timedelta(seconds=30)
_PAGE_QUERY = "__temporal_workflow_metadata"
_IDENTITY = "burnish keeper"
_log = logging.getLogger("burnish")


async def keep_runs() -> None:
    """Until the server stops."""
    server, client = EmbeddedServer(), await Temporal().connect(start_server=False)
    kept: dict[str, asyncio.Task[None]] = {}
    while server.is_alive:
        kept = {run: task for run, task in kept.items() if not task.done()}
        try:
            async for run in client.list_workflows(OPEN_RUNS, rpc_timeout=RPC_TIMEOUT):
                if run.id not in kept and run.task_queue == own_queue(run.id) and _is_ours(run.id):
                    kept[run.id] = asyncio.create_task(_keep(client, RunStore(run.id)))
        except RPCError as error:
            _log.warning("Temporal did not list its runs: %s", error)
        await asyncio.sleep(_LOOK_EVERY_SECONDS)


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
    if task.query.query_type != _PAGE_QUERY:
        answer.completed_type = QueryResultType.QUERY_RESULT_TYPE_FAILED
        answer.error_message = "This run has no worker while it waits. User Metadata says what it waits for."
        return answer
    page = WorkflowMetadata(definition=WorkflowDefinition(type=task.workflow_type.name))
    asked = client.get_workflow_handle(task.workflow_execution.workflow_id, run_id=task.workflow_execution.run_id)
    if progress := await progress_of(await asked.describe(rpc_timeout=RPC_TIMEOUT)):
        page.current_details = current_details(progress)
        page.definition.signal_definitions.extend(
            WorkflowInteractionDefinition(name=name) for name in signals_for(progress)
        )
    answer.completed_type = QueryResultType.QUERY_RESULT_TYPE_ANSWERED
    answer.query_result.payloads.extend(client.data_converter.payload_converter.to_payloads([page]))
    return answer
