"""A run as the Temporal Web UI shows it, and the copies that are started from there."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from temporalio import workflow
from temporalio.api.sdk.v1 import WorkflowMetadata
from temporalio.client import Client, WorkflowExecution
from temporalio.common import RawValue
from temporalio.converter import PayloadConverter
from temporalio.worker import HandleQueryInput, Interceptor, WorkflowInboundInterceptor, WorkflowInterceptorClassInput

from burnish.activities.rendering import render
from burnish.content.markdown import block, for_web_ui
from burnish.core.progress import STATUS_ATTRIBUTE, Progress, Status
from burnish.core.questions import ANSWER, RESUME
from burnish.core.record import RunRecord, own_queue
from burnish.errors import BurnishError
from burnish.store.base import Store
from burnish.store.runs import RunStore
from burnish.worker.connection import RPC_TIMEOUT, RUNS_WITHOUT_AGENTS, is_reset, is_running, progress_of
from burnish.workflows.registry import stored_view

OPEN_RUNS = f"{RUNS_WITHOUT_AGENTS} AND ExecutionStatus = 'Running'"
PAGE_QUERY = "__temporal_workflow_metadata"
HOW_TO_SEE_VERDICTS = (
    f"To see each verdict in the list of runs, add the column {STATUS_ATTRIBUTE} with the gear below it. "
    'Terminated runs are left out there; "burnish list" has them.'
)

_WAIT_SECONDS = 1.5
"""After two, Temporal takes a workflow for deadlocked."""
_SHOWN_CHARACTERS = 2000
_SHOWN_BYTES_IN_ALL = 12_000
"""The server takes 20 kB, as JSON."""


def static_details(record: RunRecord, result: str, texts: Mapping[str, str], list_url: str | None) -> str:
    """What a run was asked to do. Unlike the rest, this shows without a worker."""
    paragraphs = [f"In {for_web_ui(record.origin.root)}. The result is {for_web_ui(result)}."]
    for heading, text in texts.items():
        start = text[:_SHOWN_CHARACTERS].encode()[: _SHOWN_BYTES_IN_ALL // len(texts)].decode(errors="ignore")
        cut = f" (the first {len(start):,} of {len(text):,} characters)" if start != text else ""
        paragraphs += [f"**{heading}**{cut}", block(start)]
    paragraphs += [
        f"`burnish diff {record.id}` shows its changes, and `burnish transcript {record.id}` what its agents did. "
        f"If it is running and no worker is polling, run `burnish resume {record.id}`.",
        "This text is from its first start. After a reset the branch's name ends in -2, then -3: the result has it.",
    ]
    return "\n\n".join([*paragraphs, *([f"[All runs]({list_url})"] if list_url else [])])


def signals_for(progress: Progress) -> list[str]:
    return [ANSWER.name if progress.status is Status.WAITING else RESUME.name, "cancel"]


def current_details(store: RunStore, progress: Progress, *, is_stage: bool = False) -> str:
    """Made when the page asks, since only the store knows of notes and of the cost so far."""
    view = stored_view(store, progress if progress.status.is_open or is_stage else store.outcome() or progress)
    return render(store, "reports/web_ui.md", {"run": view, "resume": RESUME.example}).strip()


class Pages(Interceptor):
    """A query leaves no trace in a history, so unlike the workflow it may read the store."""

    def __init__(self, store: Store) -> None:
        readers = ThreadPoolExecutor(2)

        class WithDetails(WorkflowInboundInterceptor):
            async def handle_query(self, input: HandleQueryInput) -> Any:
                answer = await self.next.handle_query(input)
                state = workflow.memo_value("progress", None, type_hint=Progress)
                if input.query != PAGE_QUERY or not state:
                    return answer
                page = PayloadConverter.default.from_payload(answer.payload, WorkflowMetadata)
                run = RunStore.of_workflow(workflow.info().workflow_id, store)
                text = readers.submit(current_details, run, state, is_stage=workflow.info().parent is not None)
                try:
                    page.current_details = text.result(_WAIT_SECONDS)
                except (BurnishError, TimeoutError):
                    page.current_details = f"**{state.status.capitalize()}**. Its store did not tell the rest."
                return RawValue(PayloadConverter.default.to_payload(page))

        self._inbound = WithDetails

    def workflow_interceptor_class(self, input: WorkflowInterceptorClassInput) -> type[WorkflowInboundInterceptor]:
        return self._inbound


async def end_if_a_copy(client: Client, listed: WorkflowExecution, store: RunStore) -> bool:
    """The button "Start Workflow Like This One" makes one on the run's own queue, where no worker would take it."""
    handle = client.get_workflow_handle(listed.id, run_id=listed.run_id)
    run = await handle.describe(rpc_timeout=RPC_TIMEOUT)
    if run.task_queue != own_queue(store.id) or not is_running(run) or is_reset(run) or await progress_of(run):
        return False
    namesakes = client.list_workflows(f"WorkflowId = {json.dumps(store.id)}", rpc_timeout=RPC_TIMEOUT)
    if not [one async for one in namesakes if one.run_id != run.run_id and one.start_time < run.start_time]:
        return False
    why = f'It is a copy of {store.id}, and only a command can start a run. "burnish ui {store.id}" opens the real one'
    await handle.terminate(reason=f'{why}, and "burnish continue {store.id}" goes on from it.', rpc_timeout=RPC_TIMEOUT)
    return True
