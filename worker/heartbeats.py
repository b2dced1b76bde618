"""How often this worker's activities say that they are alive."""

from datetime import timedelta
from typing import Any

from temporalio.worker import (
    Interceptor,
    StartActivityInput,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
    WorkflowOutboundInterceptor,
)
from temporalio.workflow import ActivityHandle

from domain.run.timing import CLOUD_HEARTBEAT_INTERVAL, HEARTBEAT_INTERVAL, HEARTBEATS_MISSED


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
