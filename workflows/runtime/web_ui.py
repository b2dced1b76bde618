"""A run as the Temporal Web UI shows it."""

from collections.abc import Iterator, Mapping

from burnish.content.markdown import block, for_web_ui
from burnish.core.progress import Progress, Status
from burnish.core.questions import Asking, Question
from burnish.core.record import RunRecord
from burnish.core.signals import ANSWER, RESUME

STATUS_ATTRIBUTE = "BurnishStatus"
REPOSITORY_ATTRIBUTE = "BurnishRepository"
RUNS_WITHOUT_AGENTS = "ParentWorkflowId IS NULL"
OPEN_RUNS = f"{RUNS_WITHOUT_AGENTS} AND ExecutionStatus = 'Running'"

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
    paragraphs.append(f"If it is running and no worker is polling, run `burnish resume {record.id}`.")
    return "\n\n".join([*paragraphs, *([f"[All runs]({list_url})"] if list_url else [])])


def signals_for(progress: Progress) -> list[str]:
    return [ANSWER.name if progress.status is Status.WAITING else RESUME.name, "cancel"]


def current_details(progress: Progress) -> str:
    step = progress.steps[-1].title if progress.steps and progress.status.is_open else ""
    sheet = Asking.model_validate(progress.details)
    paragraphs = [
        f"**{progress.status.capitalize()}**{': ' if step else ''}{for_web_ui(step)}",
        for_web_ui(progress.summary),
        *(paragraph for question in (sheet.questions if sheet else []) for paragraph in _asking(question)),
        _what_to_send(progress, sheet),
        _bullets([f"Ignored: {line}" for line in progress.ignored]),
        _bullets(_answers(sheet) if sheet else []),
        _bullets([f"{step.title}: {step.result}" for step in progress.steps if step.result]),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _asking(question: Question) -> Iterator[str]:
    yield f"**{question.id}** {for_web_ui(question.title)}"
    yield for_web_ui(question.description)
    yield for_web_ui(question.question)
    yield "\n".join(f"{number}. {for_web_ui(option)}" for number, option in enumerate(question.options, start=1))
    yield question.recommended and f"Recommended: {for_web_ui(question.recommended)}"


def _what_to_send(progress: Progress, sheet: Asking | None) -> str:
    command = f", or run `{progress.next}`" if progress.next else ""
    if sheet and sheet.questions:
        example = f'{{"answers": {{"{sheet.questions[0].id}": "..."}}}}'
        return f"Send the signal `answer` with `{example}`, where an option's number will do{command}."
    if progress.status is Status.PAUSED:
        return (
            f'Send the signal `resume`, with `{RESUME.example}` or `{{"max_tokens": 9000000}}` to set a new total'
            f"{command}. Only the command can give the run another key."
        )
    return ""


def _answers(sheet: Asking) -> list[str]:
    given = [f"{name}{' (assumed)' * (name in sheet.assumed)}: {answer}" for name, answer in sheet.answers.items()]
    return [f"Answered {line}" for line in [*given, *([f"in words: {sheet.answer_text}"] if sheet.answer_text else [])]]


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {for_web_ui(line)}" for line in lines)
