"""Putting a worker together."""

from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from burnish.activities.durable import ACTIVITIES, Adapters
from burnish.core.signals import HEARTBEAT_INTERVAL
from burnish.providers.routing import Providers
from burnish.store.home import open_store
from burnish.worker.interceptors import Admission, Heartbeats, Injection, StoreOutages
from burnish.worker.web_ui import Pages
from burnish.workflows import legacy  # noqa: F401
from burnish.workflows.markdown.agents import role_of
from burnish.workflows.registry import WORKFLOWS
from burnish.workflows.runtime.agent import Agent

MAX_ACTIVITIES = 64


DEFINITIONS = [*(one.definition for one in WORKFLOWS.values()), Agent]
RUNNER = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules("burnish", "opentelemetry"))
"""The sandbox would import each workflow anew, from files that an upgrade may have replaced."""


def default_adapters(run: str | None = None) -> Adapters:
    return Adapters(store=open_store(run), models=Providers(), role_of=role_of)


def build_worker(
    client: Client, task_queue: str, drain: timedelta, adapters: Adapters, heartbeat: timedelta = HEARTBEAT_INTERVAL
) -> Worker:
    return Worker(
        client,
        task_queue=task_queue,
        workflows=DEFINITIONS,
        activities=list(ACTIVITIES.values()),
        interceptors=[
            StoreOutages(adapters.store),
            Admission(client, adapters.store),
            Injection(adapters),
            Heartbeats(heartbeat),
            Pages(adapters.store),
        ],
        workflow_runner=RUNNER,
        max_concurrent_activities=MAX_ACTIVITIES,
        max_cached_workflows=200,
        graceful_shutdown_timeout=drain,
        # A cancellation reaches an activity only in the answer to a heartbeat.
        max_heartbeat_throttle_interval=HEARTBEAT_INTERVAL,
        # How long a task waits for the worker that has its workflow cached, which may be dead.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
    )
