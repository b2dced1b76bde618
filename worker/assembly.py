"""Putting a worker together."""

from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.artifacts import write_review, write_revision
from activities.baseline import build_baseline
from activities.checks import run_check, run_setup
from activities.delivery import deliver, recover_work
from activities.diffs import prepare_change
from activities.model.opening import open_conversation
from activities.model.turn import call_model
from activities.notification import notify
from activities.tools.dispatch import use_tool
from domain.timing import HEARTBEAT_INTERVAL
from workflows.agent import Agent
from workflows.deliver import Deliver
from workflows.refine_plan import RefinePlan
from workflows.review_loop import ReviewLoop
from workflows.reviewed_edit import ReviewedEdit

WORKFLOWS = [ReviewedEdit, RefinePlan, ReviewLoop, Deliver, Agent]
ACTIVITIES = [
    open_conversation,
    call_model,
    use_tool,
    prepare_change,
    run_setup,
    run_check,
    build_baseline,
    write_review,
    write_revision,
    recover_work,
    deliver,
    notify,
]
MAX_ACTIVITIES = 64


def workflow_runner() -> SandboxedWorkflowRunner:
    """Workflows use `activities` only for names and types, and `domain` is pure, so neither is imported anew."""
    return SandboxedWorkflowRunner(
        SandboxRestrictions.default.with_passthrough_modules("activities", "domain", "opentelemetry")
    )


def build_worker(client: Client, task_queue: str, drain: timedelta) -> Worker:
    return Worker(
        client,
        task_queue=task_queue,
        workflows=WORKFLOWS,
        activities=ACTIVITIES,  # type: ignore[arg-type]
        workflow_runner=workflow_runner(),
        max_concurrent_activities=MAX_ACTIVITIES,
        max_cached_workflows=200,
        graceful_shutdown_timeout=drain,
        # A cancellation reaches an activity only in the answer to a heartbeat.
        max_heartbeat_throttle_interval=HEARTBEAT_INTERVAL,
        # How long a task waits for the worker that has its workflow cached, which may be dead.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
    )
