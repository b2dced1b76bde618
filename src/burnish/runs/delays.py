"""Why an open run is not moving."""

import time
from collections.abc import Sequence
from datetime import UTC

from temporalio.api.enums.v1 import PendingActivityState, PendingWorkflowTaskState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflow.v1 import PendingActivityInfo
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionDescription

from burnish.content.text import one_line
from burnish.core.progress import Status
from burnish.store.runs import RunStore
from burnish.worker.connection import RPC_TIMEOUT, is_settled, unread_events
from burnish.worker.daemon import installed_build
from burnish.worker.own import own_worker

_POLL_LASTS_SECONDS = 75
_UNCLAIMED_SECONDS = 8
_ACTIVITY_WAITS = PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
_TASK_WAITS = PendingWorkflowTaskState.PENDING_WORKFLOW_TASK_STATE_SCHEDULED


async def find_delays(
    client: Client, store: RunStore, family: Sequence[WorkflowExecutionDescription], status: Status
) -> tuple[list[str], bool]:
    """The reasons, and whether one of them is that its pool has no worker."""
    delays = [] if status is Status.PAUSED else await _missing_worker(client, store, family, status)
    is_unpolled = bool(delays and store.record.settings.task_queue)
    if status.needs_user and not is_settled(family[0]):
        delays.append("something was sent to this run, and no worker has read it yet")
    for member in family:
        name, raw = member.id.partition("/")[2] or member.id, member.raw_description
        delays += [f"{name}: {_retrying(pending)}" for pending in raw.pending_activities if _is_retrying(pending)]
        if raw.pending_workflow_task.attempt > 1 and (cause := await _workflow_task_failure(client, member)):
            delays.append(
                f"{name}: a workflow task keeps failing ({cause}). It is retried, and goes on once a worker with "
                "the right version of Burnish takes it"
            )
    return delays, is_unpolled


async def _missing_worker(
    client: Client, store: RunStore, family: Sequence[WorkflowExecutionDescription], status: Status
) -> list[str]:
    queue = store.record.settings.task_queue
    if queue is None and not store.is_someone_elses:
        if status is Status.RUNNING and own_worker(store).runs_other_than(installed_build()):
            return [f'its worker runs another build of Burnish; "burnish resume {store.id}" replaces it']
        if own_worker(store).is_alive:
            return []
        return [] if status is Status.WAITING else [f'no worker is running; "burnish resume {store.id}" starts one']
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=store.record.task_queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )
    pollers = (await client.workflow_service.describe_task_queue(request, timeout=RPC_TIMEOUT)).pollers
    # The server lists a poller for minutes after its death, so work that no one has claimed counts too.
    is_polled = any(time.time() - poller.last_access_time.seconds < _POLL_LASTS_SECONDS for poller in pollers)
    if is_polled and not any(map(_has_unclaimed_work, family)):
        return []
    if queue is None:
        return [f'no worker is running; "burnish resume {store.id}" starts one, on the machine that started the run']
    return [f'no worker is polling the task queue "{queue}"; start one with "burnish worker --task-queue {queue}"']


def _has_unclaimed_work(member: WorkflowExecutionDescription) -> bool:
    raw, task = member.raw_description, member.raw_description.pending_workflow_task
    since = [one.scheduled_time for one in raw.pending_activities if one.state == _ACTIVITY_WAITS]
    since += [task.scheduled_time] if task.state == _TASK_WAITS else []
    return any(time.time() - moment.seconds > _UNCLAIMED_SECONDS for moment in since)


def _is_retrying(pending: PendingActivityInfo) -> bool:
    """After a crash the next attempt simply runs. After a fault of the model's, that attempt may fail too."""
    waiting = pending.state == _ACTIVITY_WAITS
    return pending.HasField("last_failure") and (waiting or pending.last_failure.HasField("application_failure_info"))


def _retrying(pending: PendingActivityInfo) -> str:
    failure, when = pending.last_failure, "now"
    cause = "its worker stopped answering" if failure.HasField("timeout_failure_info") else failure.message
    if pending.next_attempt_schedule_time.seconds > time.time():
        when = f"at {pending.next_attempt_schedule_time.ToDatetime(UTC).astimezone():%H:%M:%S %Z}"
    return f"{one_line(cause, 200)}; retry (attempt {pending.attempt}) {when}"


async def _workflow_task_failure(client: Client, member: WorkflowExecutionDescription) -> str | None:
    failures = (event.workflow_task_failed_event_attributes.failure for event in await unread_events(client, member))
    return next((one_line(failure.message, 300) for failure in failures if failure.message), None)
