"""What a worker wraps around every activity: its adapters, its heartbeats, and patience with a store that is down."""

import asyncio
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError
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

from burnish.activities.durable import ADAPTERS, Adapters
from burnish.core.signals import CLOUD_HEARTBEAT_INTERVAL, HEARTBEAT_INTERVAL, HEARTBEATS_MISSED
from burnish.core.spend import STORE_REFUSED
from burnish.environment import redact
from burnish.store.base import Store, StoreDown, StoreFault, StoreRefused


class Injection(Interceptor):
    def __init__(self, adapters: Adapters) -> None:
        self._adapters = adapters

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        adapters = self._adapters

        class WithAdapters(ActivityInboundInterceptor):
            async def execute_activity(self, input: ExecuteActivityInput) -> Any:
                ADAPTERS.set(adapters)
                return await self.next.execute_activity(input)

        return WithAdapters(next)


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


_ASK_EVERY_SECONDS = 1
_LEAST_SHARE = 0.02
"""Of a hold, because a store that can be read may still fail every write."""


class StoreOutages(Interceptor):
    def __init__(self, store: Store) -> None:
        self._store = store

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        store = self._store

        class Patient(ActivityInboundInterceptor):
            async def execute_activity(self, input: ExecuteActivityInput) -> Any:
                try:
                    return await self.next.execute_activity(input)
                except StoreRefused as fault:
                    raise ApplicationError(redact(str(fault)), type=STORE_REFUSED, non_retryable=True) from None
                except StoreDown as fault:
                    # At first another worker may do better. Later, attempts are held so that 100 last for days.
                    await _hold(store, (activity.info().attempt - 1) ** 2)
                    raise ApplicationError(redact(str(fault)), type="StoreDown") from None

        return Patient(next)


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
