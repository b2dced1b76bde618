"""Connecting to Temporal, external or else embedded, and what it says of a run with no worker's help."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import IndexedValueType, WorkflowTaskFailedCause
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.api.workflowservice.v1 import (
    DescribeNamespaceRequest,
    GetWorkflowExecutionHistoryReverseRequest,
    UpdateNamespaceRequest,
)
from temporalio.client import Client, Interceptor, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes
from temporalio.envconfig import ClientConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from burnish.content.text import one_line, storable
from burnish.core.progress import STATUS_ATTRIBUTE, Progress, Status
from burnish.errors import BurnishError
from burnish.worker.embedded import EmbeddedServer
from burnish.worker.payloads import CONVERTER, SEALED_CONVERTER, SealedSignals

REPOSITORY_ATTRIBUTE = "BurnishRepository"
RUNS_WITHOUT_AGENTS = "ParentWorkflowId IS NULL AND ExecutionStatus != 'Terminated'"
"""Nothing can change the attributes of what has been terminated, so its status there would be untrue."""
_NAMES = (STATUS_ATTRIBUTE, REPOSITORY_ATTRIBUTE)
_LONGEST_KEYWORD = 255


async def start_listed(start: Callable[..., Awaitable[object]], repository: Path) -> None:
    """With the attributes if the server knows them, and otherwise without."""
    values = {STATUS_ATTRIBUTE: Status.RUNNING.value, REPOSITORY_ATTRIBUTE: storable(str(repository))}
    pairs = [
        SearchAttributePair(SearchAttributeKey.for_keyword(name), value[-_LONGEST_KEYWORD:])
        for name, value in values.items()
    ]
    try:
        await start(search_attributes=TypedSearchAttributes(pairs))
    except RPCError as error:
        if error.status is not RPCStatusCode.INVALID_ARGUMENT:
            raise
        await start()


async def missing(client: Client) -> list[str]:
    known = await client.operator_service.list_search_attributes(
        ListSearchAttributesRequest(namespace=client.namespace)
    )
    return [name for name in _NAMES if name not in known.custom_attributes]


async def register(client: Client) -> None:
    if wanted := dict.fromkeys(await missing(client), IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD):
        await client.operator_service.add_search_attributes(
            AddSearchAttributesRequest(namespace=client.namespace, search_attributes=wanted)
        )


def registering_command(namespace: str) -> str:
    pairs = " ".join(f"--name {name} --type Keyword" for name in _NAMES)
    return f"temporal operator search-attribute create --namespace {namespace} {pairs}"


RPC_TIMEOUT = timedelta(seconds=10)
_RETENTION_SECONDS = 30 * 24 * 3600
_NO_CONNECTION = (RuntimeError, RPCError, TimeoutError, ValueError)
_CLOUD_HOSTS = (".tmprl.cloud", ".api.temporal.io")


@cache
def _runtime() -> Runtime:
    """Left alone, the SDK's core writes its warnings to stdout, in the midst of a command's JSON."""
    core = logging.getLogger("temporalio.core")
    core.addHandler(logging.NullHandler())
    forwarded = LoggingConfig(filter=LoggingConfig.default.filter, forwarding=LogForwardingConfig(logger=core))
    return Runtime(telemetry=TelemetryConfig(logging=forwarded))


class Temporal:
    def __init__(self) -> None:
        try:
            self._config: dict[str, Any] = dict(ClientConfig.load_client_connect_config())
        except Exception as error:  # The SDK reports a bad profile or certificate as one of several built-in errors.
            raise BurnishError(
                f"Temporal's configuration is not usable ({one_line(str(error))}); check TEMPORAL_*"
            ) from error

    @cached_property
    def embedded(self) -> EmbeddedServer | None:
        return None if "target_host" in self._config else EmbeddedServer()

    @property
    def address(self) -> str:
        return self.embedded.ports.address if self.embedded else str(self._config["target_host"])

    @property
    def namespace(self) -> str:
        return "default" if self.embedded else str(self._config.get("namespace", "default"))

    @property
    def name(self) -> str | None:
        """What a run records of its server. The embedded one has no name, because its port may change."""
        return None if self.embedded else f"{self.address}/{self.namespace}"

    @property
    def admits_other_users(self) -> bool:
        return bool(self.embedded and self.embedded.admits_other_users)

    @property
    def is_cloud(self) -> bool:
        return self.address.lower().split("//")[-1].partition(":")[0].endswith(_CLOUD_HOSTS)

    def ui_url(self, run: str | None, configured: str | None) -> str | None:
        base = self.embedded.ports.ui_url if self.embedded else configured and configured.rstrip("/")
        page = f"/{quote(run, safe='')}" if run else f"?query={quote(RUNS_WITHOUT_AGENTS)}"
        return base and f"{base}/namespaces/{quote(self.namespace)}/workflows{page}"

    async def connect(self, interceptors: Sequence[Interceptor] = (), *, start_server: bool = True) -> Client:
        if self.embedded and start_server:
            await asyncio.to_thread(self.embedded.ensure_running, lambda: asyncio.run(self._set_up_namespace()))
            self.embedded.ensure_keeper()
        try:
            async with asyncio.timeout(RPC_TIMEOUT.total_seconds()):
                client = await self._client(interceptors)
                if not self.embedded:
                    await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=self.namespace))
        except _NO_CONNECTION as error:
            remedy = 'run "burnish down" and try again' if self.embedded else "check TEMPORAL_ADDRESS and the server"
            cause = one_line(str(error) or "no answer", 200)
            raise BurnishError(f"cannot reach Temporal at {self.address} ({cause}); {remedy}") from error
        return client

    async def _client(self, interceptors: Sequence[Interceptor] = ()) -> Client:
        config = {"target_host": self.address} if self.embedded else self._config
        converter = SEALED_CONVERTER if self.admits_other_users else CONVERTER
        interceptors = [*interceptors, SealedSignals()]
        return await Client.connect(**config, data_converter=converter, runtime=_runtime(), interceptors=interceptors)

    async def _set_up_namespace(self) -> bool:
        """Whether the embedded server is far enough to take it."""
        request = UpdateNamespaceRequest(namespace=self.namespace)
        request.config.workflow_execution_retention_ttl.FromSeconds(_RETENTION_SECONDS)
        try:
            async with asyncio.timeout(RPC_TIMEOUT.total_seconds()):
                client = await self._client()
                await client.workflow_service.update_namespace(request)
                await register(client)
        except _NO_CONNECTION:
            return False
        return True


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
