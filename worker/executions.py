"""What Temporal says of a run, with no worker's help."""

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import WorkflowTaskFailedCause
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryReverseRequest
from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus

from burnish.core.progress import Progress
from burnish.worker.connection import RPC_TIMEOUT


async def progress_of(run: WorkflowExecutionDescription) -> Progress | None:
    return await run.memo_value("progress", None, type_hint=Progress)


def is_running(run: WorkflowExecutionDescription) -> bool:
    return run.status is WorkflowExecutionStatus.RUNNING


def is_settled(run: WorkflowExecutionDescription) -> bool:
    """Whether the memo takes every signal so far into account."""
    return not run.raw_description.HasField("pending_workflow_task")


def is_idle(run: WorkflowExecutionDescription) -> bool:
    return is_settled(run) and not run.raw_description.pending_activities


def is_reset(run: WorkflowExecutionDescription) -> bool:
    return run.raw_info.first_run_id not in ("", run.run_id)


async def unread_events(client: Client, run: WorkflowExecutionDescription) -> list[HistoryEvent]:
    """Those since a worker last finished a task of this workflow, newest first."""
    request = GetWorkflowExecutionHistoryReverseRequest(
        namespace=client.namespace,
        execution=WorkflowExecution(workflow_id=run.id, run_id=run.run_id),
        maximum_page_size=20,
    )
    recent = await client.workflow_service.get_workflow_execution_history_reverse(request, timeout=RPC_TIMEOUT)
    events = list(recent.history.events)
    ends = (at for at, event in enumerate(events) if event.HasField("workflow_task_completed_event_attributes"))
    return events[: next(ends, None)]


def is_from_a_person(event: HistoryEvent) -> bool:
    """A signal, a request to cancel or a reset."""
    if event.HasField("workflow_execution_signaled_event_attributes"):
        return not event.workflow_execution_signaled_event_attributes.HasField("external_workflow_execution")
    reset = WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_RESET_WORKFLOW
    return (
        event.HasField("workflow_execution_cancel_requested_event_attributes")
        or event.workflow_task_failed_event_attributes.cause == reset
    )


async def termination_reason(client: Client, run: WorkflowExecutionDescription) -> str:
    return next(
        (event.workflow_execution_terminated_event_attributes.reason for event in await unread_events(client, run)), ""
    )
