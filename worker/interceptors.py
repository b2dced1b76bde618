"""What a worker wraps around every activity: admission, adapters, heartbeats, patience with the store and traces."""

import asyncio
import hashlib
import json
import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, timedelta
from typing import Any

from temporalio import activity
from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client
from temporalio.client import Interceptor as ClientInterceptor
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import (
    ActivityInboundInterceptor,
    ExecuteActivityInput,
    Interceptor,
    StartActivityInput,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
    WorkflowOutboundInterceptor,
)
from temporalio.workflow import ActivityHandle

from burnish.activities.durable import (
    ADAPTERS,
    CLOUD_HEARTBEAT_INTERVAL,
    HEARTBEAT_INTERVAL,
    HEARTBEATS_MISSED,
    Adapters,
)
from burnish.core.spend import STORE_REFUSED
from burnish.environment import redact
from burnish.errors import BurnishError
from burnish.store.base import Store, StoreDown, StoreFault, StoreRefused
from burnish.store.runs import START, RunStore
from burnish.worker.connection import RPC_TIMEOUT
from burnish.worker.payloads import CONVERTER, StoreLargePayloads

_FIRST_EXECUTION = "first-execution"
_CLOCKS_DIFFER_BY = timedelta(minutes=5)
_ROUNDING = timedelta(milliseconds=1)
_REMEMBERED = 10_000
_ASK_EVERY_SECONDS = 1
_LEAST_SHARE = 0.02
"""Of a hold, because a store that can be read may still fail every write."""


def expect_start(store: RunStore, workflow: str, task_queue: str, arguments: Sequence[Any]) -> None:
    """Say what the run's workflow is about to be started with. It must be stored before the run's record is."""
    store.write(START, _digest(workflow, task_queue, CONVERTER.payload_converter.to_payloads(arguments)))


def _digest(workflow: str, task_queue: str, arguments: Sequence[Payload]) -> bytes:
    values = [[one.metadata["encoding"].hex(), one.data.hex()] for one in arguments]
    return hashlib.sha256(json.dumps([workflow, task_queue, values]).encode()).hexdigest().encode()


class Admission:
    """Acts only for executions that a run's starter began. Whoever can reach Temporal can start others on any queue.

    Every side effect is an activity, so that is where it is checked, and replay is untouched.
    """

    def __init__(self, client: Client, store: Store) -> None:
        self._client, self._store = client, store
        self._admitted: set[tuple[str, str]] = set()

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
            is_its_child = workflow_id.startswith(f"{parent.workflow_id}/")
            return is_its_child and await self.admits(parent.workflow_id, parent.run_id)
        if start.continued_execution_run_id:
            return await self.admits(workflow_id, start.first_execution_run_id)
        if workflow_id != store.id:
            return False
        if (expected := await asyncio.to_thread(store.read, START)) is None:
            return await self._is_the_original(store, event)
        arguments = await StoreLargePayloads().decode(start.input.payloads)
        if expected != _digest(start.workflow_type.name, start.task_queue.name, arguments):
            return False
        first = start.first_execution_run_id  # A copy with the same input would replace the run's result.
        return await asyncio.to_thread(store.write_once, _FIRST_EXECUTION, first) == first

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


class AroundActivities(Interceptor):
    """Each one is admitted, is given its adapters, and has patience with the store."""

    def __init__(self, client: Client, adapters: Adapters) -> None:
        self._adapters, self._admission = adapters, Admission(client, adapters.store)

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        adapters, admits = self._adapters, self._admission.admits

        class Inbound(ActivityInboundInterceptor):
            async def execute_activity(self, input: ExecuteActivityInput) -> Any:
                name, execution = activity.info().workflow_id, activity.info().workflow_run_id
                try:
                    if not (name and execution and await admits(name, execution)):
                        why = "this worker's store has no run that was started with this input, so nothing was done"
                        raise ApplicationError(why, type="NotAdmitted", non_retryable=True)
                    ADAPTERS.set(adapters)
                    return await self.next.execute_activity(input)
                except StoreRefused as fault:
                    raise ApplicationError(redact(str(fault)), type=STORE_REFUSED, non_retryable=True) from None
                except StoreDown as fault:
                    # At first another worker may do better. Later, attempts are held so that 100 last for days.
                    await _hold(adapters.store, (activity.info().attempt - 1) ** 2)
                    raise ApplicationError(redact(str(fault)), type="StoreDown") from None

        return Inbound(next)


async def _hold(store: Store, seconds: float) -> None:
    """Until the store answers, or for so long."""
    began = time.monotonic()
    while time.monotonic() - began < seconds:
        asking = asyncio.create_task(asyncio.to_thread(_answers, store))
        while not asking.done():
            activity.heartbeat()
            await asyncio.sleep(_ASK_EVERY_SECONDS)
        if asking.result() and time.monotonic() - began > seconds * _LEAST_SHARE:
            return


def _answers(store: Store) -> bool:
    with suppress(StoreFault):
        store.get("probes/none")
        return True
    return False


def heartbeat_interval(seconds: float | None, *, on_cloud: bool) -> timedelta:
    if seconds is not None:
        return timedelta(seconds=seconds)
    return CLOUD_HEARTBEAT_INTERVAL if on_cloud else HEARTBEAT_INTERVAL


class Heartbeats(Interceptor):
    """Sets each activity's timeout, from which it takes its pace. Replay does not compare timeouts."""

    def __init__(self, interval: timedelta) -> None:
        class WithTimeout(WorkflowOutboundInterceptor):
            def start_activity(self, input: StartActivityInput) -> ActivityHandle[Any]:
                input.heartbeat_timeout = input.heartbeat_timeout and interval * HEARTBEATS_MISSED
                return self.next.start_activity(input)

        class Inbound(WorkflowInboundInterceptor):
            def init(self, outbound: WorkflowOutboundInterceptor) -> None:
                self.next.init(WithTimeout(outbound))

        self._inbound = Inbound

    def workflow_interceptor_class(self, input: WorkflowInterceptorClassInput) -> type[WorkflowInboundInterceptor]:
        return self._inbound


_LAST_CHANCE_SECONDS = 0.5


@contextmanager
def tracing(span_name: str | None = None) -> Iterator[list[ClientInterceptor]]:
    """What carries an OpenTelemetry trace through Temporal. With a name, the block is a new trace's root."""
    if not (os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        yield []
        return

    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from temporalio.contrib.opentelemetry import TracingInterceptor

    if span_name:  # A command's output is for its user. A worker's log is the place for a collector's troubles.
        logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)
    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "burnish")})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    try:
        if span_name:
            with provider.get_tracer("burnish").start_as_current_span(span_name):
                yield [TracingInterceptor(provider.get_tracer("burnish"))]
        else:
            trace.set_tracer_provider(provider)  # The model SDK finds it there, and adds the GenAI spans.
            yield [TracingInterceptor()]
    finally:
        # The exporter retries for many seconds, and a dead collector must not hold anything up.
        flush = threading.Thread(target=provider.shutdown, daemon=True)
        flush.start()
        flush.join(_LAST_CHANCE_SECONDS)
