"""Putting a worker together."""

from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.agent.opening import open_conversation
from activities.agent.tools.dispatch import use_tool
from activities.agent.turn import call_model
from activities.artifacts import write_review, write_revision
from activities.baseline import build_baseline
from activities.checks import run_check, run_setup, verify_start
from activities.diffs import prepare_change
from activities.dismissals import recall_dismissals
from activities.ending import recover_work, save_result
from activities.inheritance import find_earlier_verify
from activities.injected import Adapters
from activities.limits import save_limits
from activities.notes import count_notes
from activities.notification import notify
from activities.recipe_steps import look_for_files, run_command_step, store_words, write_stage_task
from activities.reproduction import run_reproduction
from activities.standing import keep_standing
from adapters.models.providers import Providers
from adapters.storage.choice import open_store
from domain.run.timing import HEARTBEAT_INTERVAL
from worker.admission import Admission
from worker.heartbeats import Heartbeats
from worker.injection import Injection
from worker.outages import StoreOutages
from workflows.deliver import Deliver
from workflows.recipe import RecipeRun
from workflows.refine_plan import RefinePlan
from workflows.review_loop import ReviewLoop
from workflows.reviewed_edit import ReviewedEdit
from workflows.runtime.agent import Agent

WORKFLOWS = [ReviewedEdit, RefinePlan, ReviewLoop, Deliver, RecipeRun, Agent]
ACTIVITIES = [
    open_conversation,
    call_model,
    use_tool,
    prepare_change,
    run_setup,
    verify_start,
    run_check,
    run_reproduction,
    recall_dismissals,
    build_baseline,
    find_earlier_verify,
    keep_standing,
    write_review,
    write_revision,
    run_command_step,
    look_for_files,
    store_words,
    write_stage_task,
    recover_work,
    save_result,
    save_limits,
    count_notes,
    notify,
]
MAX_ACTIVITIES = 64


def workflow_runner(*loaded_once: str) -> SandboxedWorkflowRunner:
    """Workflows use `activities` only for names and types, and `domain` is pure, so neither is imported anew."""
    return SandboxedWorkflowRunner(
        SandboxRestrictions.default.with_passthrough_modules(
            "activities", "adapters", "domain", "opentelemetry", *loaded_once
        )
    )


def default_adapters(run: str | None = None) -> Adapters:
    return Adapters(store=open_store(run), models=Providers())


def build_worker(
    client: Client, task_queue: str, drain: timedelta, adapters: Adapters, heartbeat: timedelta = HEARTBEAT_INTERVAL
) -> Worker:
    return Worker(
        client,
        task_queue=task_queue,
        workflows=WORKFLOWS,
        activities=ACTIVITIES,  # type: ignore[arg-type]
        interceptors=[
            StoreOutages(adapters.store),
            Admission(client, adapters.store),
            Injection(adapters),
            Heartbeats(heartbeat),
        ],
        # The sandbox would import each workflow anew, from files that an upgrade may have replaced.
        workflow_runner=workflow_runner("workflows"),
        max_concurrent_activities=MAX_ACTIVITIES,
        max_cached_workflows=200,
        graceful_shutdown_timeout=drain,
        # A cancellation reaches an activity only in the answer to a heartbeat.
        max_heartbeat_throttle_interval=HEARTBEAT_INTERVAL,
        # How long a task waits for the worker that has its workflow cached, which may be dead.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
    )
