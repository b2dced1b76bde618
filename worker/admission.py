"""Acting only for executions that a run's starter began. Whoever can reach Temporal can start others on any queue.

Every side effect is an activity, so that is where it is checked, and replay is untouched.
"""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, timedelta
from typing import Any

from temporalio import activity
from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from burnish.errors import BurnishError
from burnish.store.base import Store, StoreFault
from burnish.store.runs import START, RunStore
from burnish.worker.connection import RPC_TIMEOUT
from burnish.worker.payloads import CONVERTER, StoreLargePayloads

_FIRST_EXECUTION = "first-execution"
_CLOCKS_DIFFER_BY = timedelta(minutes=5)
_ROUNDING = timedelta(milliseconds=1)
_REMEMBERED = 10_000


def expect_start(store: RunStore, workflow: str, task_queue: str, arguments: Sequence[Any]) -> None:
    """Say what the run's workflow is about to be started with. It must be stored before the run's record is."""
    store.write(START, _digest(workflow, task_queue, CONVERTER.payload_converter.to_payloads(arguments)))


def _digest(workflow: str, task_queue: str, arguments: Sequence[Payload]) -> bytes:
    values = [[one.metadata["encoding"].hex(), one.data.hex()] for one in arguments]
    return hashlib.sha256(json.dumps([workflow, task_queue, values]).encode()).hexdigest().encode()


class Admission(Interceptor):
    def __init__(self, client: Client, store: Store) -> None:
        self._client, self._store = client, store
        self._admitted: set[tuple[str, str]] = set()

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        admits = self.admits

        class IfAdmitted(ActivityInboundInterceptor):
            async def execute_activity(self, input: ExecuteActivityInput) -> Any:
                name, execution = activity.info().workflow_id, activity.info().workflow_run_id
                if not (name and execution and await admits(name, execution)):
                    why = "this worker's store has no run that was started with this input, so nothing was done"
                    raise ApplicationError(why, type="NotAdmitted", non_retryable=True)
                return await self.next.execute_activity(input)

        return IfAdmitted(next)

    async def admits(self, workflow_id: str, execution: str) -> bool:
        if (workflow_id, execution) not in self._admitted:
            try:
                if not await self._descends_from_a_start(workflow_id, execution):
                    return False
            except StoreFault:
                raise
            except BurnishError:  # It names a run or a stored payload that there is not.
                return False
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    return False
                raise
            if len(self._admitted) >= _REMEMBERED:
                self._admitted.clear()
            self._admitted.add((workflow_id, execution))
        return True

    async def _descends_from_a_start(self, workflow_id: str, execution: str) -> bool:
        """Only the server can name a parent or a predecessor. A reset keeps the first event as it was."""
        history = self._client.get_workflow_handle(workflow_id, run_id=execution)
        event = await anext(history.fetch_history_events(page_size=1, rpc_timeout=RPC_TIMEOUT))
        start, store = event.workflow_execution_started_event_attributes, RunStore.of_workflow(workflow_id, self._store)
        if (parent := start.parent_workflow_execution).workflow_id:
            return workflow_id.startswith(f"{parent.workflow_id}/") and await self.admits(
                parent.workflow_id, parent.run_id
            )
        if start.continued_execution_run_id:
            return await self.admits(workflow_id, start.first_execution_run_id)
        if workflow_id != store.id:
            return False
        if (expected := await asyncio.to_thread(store.read, START)) is None:
            return await self._is_the_original(store, event)
        arguments = await StoreLargePayloads().decode(start.input.payloads)
        return expected == _digest(start.workflow_type.name, start.task_queue.name, arguments)

    async def _is_the_original(self, store: RunStore, event: HistoryEvent) -> bool:
        """The first release stored no input. Its execution is the earliest, and began as the record was written."""
        first = event.workflow_execution_started_event_attributes.first_execution_run_id
        if known := store.read(_FIRST_EXECUTION):
            return known.decode() == first
        began = event.event_time.ToDatetime(UTC)
        if began > store.record.started + _CLOCKS_DIFFER_BY:
            return False
        async for other in self._client.list_workflows(f"WorkflowId = {json.dumps(store.id)}", rpc_timeout=RPC_TIMEOUT):
            if other.run_id != first and other.start_time < began - _ROUNDING:
                return False
        return store.write_once(_FIRST_EXECUTION, first) == first
