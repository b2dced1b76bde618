"""Bringing the runs of earlier releases up to date, one at a time, since a bucket's runs need it as the home's do."""

import asyncio
import json
from contextlib import suppress
from uuid import uuid4

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus

from burnish.core.progress import Next, Outcome, Status
from burnish.git.delivery import Delivery, branch_warning
from burnish.store.base import StoreRefused
from burnish.store.home import FORMAT
from burnish.store.runs import START, RunStore, state_to_go_on_from
from burnish.worker.connection import RPC_TIMEOUT, is_running, progress_of
from burnish.worker.own import own_worker, start_own_worker

# What a worker meets when an upgrade has taken its files away. The first release ran each command through a script.
_MISSING_FILE_ERRORS = ("TemplateNotFound", "ModuleNotFoundError")
_MISSING_SCRIPT = b"/activities/shell/supervisor.py': [Errno 2]"


def migrated_outcome(store: RunStore) -> Outcome | None:
    """A closed run is converted when a command first looks at it. A crash may repeat that."""
    if (outcome := store.outcome()) is None or outcome.format == FORMAT:
        return outcome
    saved, record = json.loads(store.require("outcome.json")), store.record.for_ending(outcome.ending)
    if "branch_warning" not in saved:
        saved["branch_warning"] = branch_warning(record)
    if not outcome.branch:  # A run whose repository was out of reach had its verdict held back.
        saved |= {"branch": record.branch} | (saved.get("undelivered") or {})
    elif not record.shipment:  # Its worker wrote to the checkout, and noted nothing.
        Delivery(store).note(f"branch-{outcome.ending}")
        Delivery(store).note("files")
    if outcome.status is Status.PASSED and _outputs_of_commands_that_never_ran(store):
        why = "No verdict: an upgrade of Burnish kept its commands from running."
        saved |= {"status": Status.INCOMPLETE, "summary": why, "evidence": [], "next": Next.CONTINUE.of(store.id)}
    outcome = Outcome.model_validate(saved | {"format": FORMAT})
    with suppress(StoreRefused, OSError):  # Whoever may only read converts it each time.
        store.save_outcome(outcome)
    return outcome


def _outputs_of_commands_that_never_ran(store: RunStore) -> list[bytes]:
    of_first_release = store.names("blobs") if store.read(START) is None else []
    return [ref.encode() for ref in of_first_release if _MISSING_SCRIPT in (store.read(f"blobs/{ref}") or b"")]


async def undo_damage(client: Client, store: RunStore, run: WorkflowExecutionDescription) -> bool:
    """Take a run back to before its worker first missed a file, and set it going. Says whether there was any need."""
    if store.record.format == FORMAT or not (is_running(run) or run.status is WorkflowExecutionStatus.COMPLETED):
        return False
    damage = _Damage(client, await asyncio.to_thread(_outputs_of_commands_that_never_ran, store))
    if not (last_sound_task := await damage.last_task_before_it(run.id, run.run_id)):
        return False
    variables = own_worker(store).variables()
    own_worker(store).stop()
    for name, state in damage.agents.items():
        store.write(name, json.dumps(state))
    if not is_running(run) and (last_word := await progress_of(run)):
        store.write_once("endings/1/tree", last_word.tree)  # Its branch has been made, and may not be the last.
    reset = ResetWorkflowExecutionRequest(
        namespace=client.namespace,
        workflow_execution=WorkflowExecution(workflow_id=run.id, run_id=run.run_id),
        workflow_task_finish_event_id=last_sound_task,
        reason="An upgrade of Burnish took files away from its worker",
        request_id=uuid4().hex,
    )
    await client.workflow_service.reset_workflow_execution(reset, timeout=RPC_TIMEOUT)
    store.reopen()
    start_own_worker(store, variables)
    return True


class _Damage:
    """A reset cannot take back a child's result, so a child that was harmed is started again."""

    def __init__(self, client: Client, void: list[bytes]) -> None:
        self._client, self._void = client, void
        self.agents: dict[str, object] = {}
        """Each agent's last sound state, from which it goes on if it is started again, so that no turn is repaid."""

    async def last_task_before_it(self, workflow_id: str, execution: str) -> int | None:
        history = await self._client.get_workflow_handle(workflow_id, run_id=execution).fetch_history()
        task, task_before, harmed = 0, dict[int, int](), list[int]()
        for event in history.events:
            task = event.event_id if event.HasField("workflow_task_completed_event_attributes") else task
            task_before[event.event_id] = task
            call = event.activity_task_scheduled_event_attributes
            child = event.child_workflow_execution_started_event_attributes
            later = event.workflow_execution_continued_as_new_event_attributes.new_execution_run_id
            if call.activity_type.name == "call_model" and not harmed:
                start = history.events[0].workflow_execution_started_event_attributes
                job, turn = await self._client.data_converter.decode([*start.input.payloads, *call.input.payloads])
                self.agents[state_to_go_on_from(workflow_id.partition("/")[2], job["brief"]["tree"])] = turn["state"]
            elif child.initiated_event_id:
                if await self.last_task_before_it(
                    child.workflow_execution.workflow_id, child.workflow_execution.run_id
                ):
                    harmed.append(task_before[child.initiated_event_id])
            elif self._is_harm(event) or (later and not harmed and await self.last_task_before_it(workflow_id, later)):
                harmed.append(task)
        return min(harmed, default=None)

    def _is_harm(self, event: HistoryEvent) -> bool:
        error = event.activity_task_failed_event_attributes.failure.application_failure_info.type
        result = event.activity_task_completed_event_attributes.result.SerializeToString()
        return error in _MISSING_FILE_ERRORS or any(ref in result for ref in self._void)
