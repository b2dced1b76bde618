"""A run as the Temporal Web UI shows it, and the copies that are started from there."""

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from temporalio import workflow
from temporalio.api.sdk.v1 import WorkflowMetadata
from temporalio.client import Client, WorkflowExecution
from temporalio.common import RawValue
from temporalio.converter import PayloadConverter
from temporalio.worker import HandleQueryInput, Interceptor, WorkflowInboundInterceptor, WorkflowInterceptorClassInput

from burnish.content.markdown import block, for_web_ui
from burnish.core.progress import Progress, Status
from burnish.core.questions import Asking, Question
from burnish.core.record import RunRecord, own_queue
from burnish.core.signals import ANSWER, RESUME, STATUS_ATTRIBUTE
from burnish.core.view import RunView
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
    facts = {"Changes": view.changes, "Branch": view.branch, "Cost": view.usage.cost}
    paragraphs = [
        view.refusal and f"**Ignored:** {for_web_ui(view.refusal)}",
        f"**{view.status.capitalize()}**" + (f": {for_web_ui(view.step)}" if view.status.is_open else ""),
        for_web_ui(view.summary),
        *(paragraph for question in view.asking.questions for paragraph in _asking(question)),
        _what_to_send(view),
        _bullets(view.left),
        _bullets([f"Your note, {'read' if note.read else 'not read'}: {note.text[:500]}" for note in view.notes]),
        _bullets([f"Ignored: {line}" for line in view.ignored if line != view.refusal]),
        _bullets(_answers(view.asking)),
        _bullets([f"{step.title}: {step.result}" for step in view.steps if step.result]),
        _bullets(view.evidence),
        _bullets([f"{label}: {text}" for label, text in facts.items() if text]),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _what_to_send(view: RunView) -> str:
    command = f", or run `{view.next}`" if view.next else ""
    if questions := view.asking.questions:
        example = f'{{"answers": {{"{questions[0].id}": "..."}}}}'
        return f"Send the signal `answer` with `{example}`, where an option's number will do{command}."
    if view.status is Status.PAUSED:
        return (
            f'Send the signal `resume`, with `{RESUME.example}` or `{{"max_tokens": 9000000}}` to set a new total'
            f"{command}. Only the command can give the run another key."
        )
    return ""


def _asking(question: Question) -> Iterator[str]:
    yield f"**{question.id}** {for_web_ui(question.title)}"
    yield (block if question.is_install else for_web_ui)(question.description)
    yield for_web_ui(question.question)
    yield "\n".join(f"{number}. {for_web_ui(option)}" for number, option in enumerate(question.options, start=1))
    yield question.recommended and f"Recommended: {for_web_ui(question.recommended)}"


def _answers(sheet: Asking) -> list[str]:
    given = [f"{name}{' (assumed)' * (name in sheet.assumed)}: {answer}" for name, answer in sheet.answers.items()]
    return [f"Answered {line}" for line in [*given, *([f"in words: {sheet.answer_text}"] if sheet.answer_text else [])]]


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {for_web_ui(line)}" for line in lines)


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
