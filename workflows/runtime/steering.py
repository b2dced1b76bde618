"""How the user talks to a run: its signals and its questions, which it also passes on for its stages."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError
from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import FailureError

from burnish.content.text import count, one_line
from burnish.core.progress import Conclusion, Next, Outcome, Progress, Status
from burnish.core.questions import RESUME, AnswerSheet, Asking, Question
from burnish.core.record import RunContext
from burnish.core.spend import Limits
from burnish.workflows.runtime.agent import AgentPool
from burnish.workflows.runtime.calls import Calls, Versioned, start_child

STAGE_PROGRESS = "stage_progress"
_ONLY_COMMANDS = ("tell", "continue", "decide", "apply")


class Steerable(Versioned):
    def __init__(self, context: RunContext) -> None:
        self.context, self.id, self.settings = context, context.id, context.settings
        self.calls = Calls()
        self.agents = AgentPool(context, self.calls)
        self.calls.pause = self.agents.wait_for_resume
        self.stages = Stages(self.calls)
        self.sheet, self.is_asking = AnswerSheet(questions={}), False
        self.choices = dict(context.choices)
        self.ignored: list[str] = []
        self.signals_seen, self.refusal = 0, ""

    def situation(self) -> Conclusion:
        """Whether it needs the user, and for what."""
        if self.calls.cancelled:
            return Conclusion(status=Status.RUNNING)
        if self.is_asking and not self.sheet.is_final:
            summary = f"Waiting for your answers to {count(len(self.sheet.unanswered), 'question')}."
            return Conclusion(status=Status.WAITING, summary=summary, next=Next.ANSWER.of(self.id))
        if pause := self.agents.pause:
            resume = Next.RESUME.of(self.id, *pause.resume_flags.split())
            return Conclusion(status=Status.PAUSED, summary=pause.reason, next=resume)
        return Conclusion(status=Status.RUNNING)

    # Questions.

    @property
    def asking(self) -> Asking:
        sheet, questions = self.sheet, self.sheet.unanswered if self.is_asking else []
        return Asking(questions=questions, answers=sheet.answers, assumed=sheet.assumed, answer_text=sheet.text)

    async def wait_for_answers(self) -> None:
        self.is_asking = True
        try:
            await self.calls.until(lambda: self.sheet.is_complete)
        finally:
            self.is_asking = False

    @property
    def next_question(self) -> str:
        """Each has its own id, so that an answer sent twice cannot settle the next question too."""
        return f"Q{len(self.choices) + 1}"

    async def choice(self, question: Question) -> str:
        self.sheet = AnswerSheet(questions={question.id: question})
        await self.wait_for_answers()
        return self.choices[question.id]

    # Signals. They take anything, because a payload that failed to parse would be dropped without a trace.

    @workflow.signal(name="cancel")
    def cancel(self, *_: Any) -> None:
        self.calls.cancelled = True

    @workflow.signal(name="resume")
    def resume(self, *payloads: Any) -> None:
        self.hear_signal()
        raised = payloads[0] if payloads and payloads[0] is not None else {}
        try:
            wanted = dict(self.agents.limits) | raised if isinstance(raised, dict) else raised
            self.agents.resume(Limits.model_validate(wanted))
        except ValidationError as error:
            self.refuse_resume(error)
            return
        if raised:
            self.save_limits()
        self.stages.forward("resume", [self.agents.limits])

    def refuse_resume(self, error: ValidationError) -> None:
        self.ignore(RESUME.malformed(error))

    def save_limits(self) -> None:
        self.agents.tell_working_agents()

    @workflow.signal(name="answer")
    def answer(self, *payloads: Any) -> None:
        self.hear_signal()
        if self.is_asking and not self.sheet.is_final:
            self.take_answer(payloads[0] if len(payloads) == 1 else payloads or {})
            self.choices |= self.sheet.answers if self.sheet.is_final else {}
        elif not self.stages.forward("answer", payloads):
            self.ignore("an answer that came when no question was open")

    def take_answer(self, payload: object) -> None:
        for remark in self.sheet.record(payload):
            self.ignore(remark)

    @workflow.signal(name=STAGE_PROGRESS)
    def stage_progress(self, progress: Any) -> None:
        self.stages.hear(Progress.model_validate(progress))

    @workflow.signal(dynamic=True)
    def unknown_signal(self, name: str, payloads: Sequence[RawValue]) -> None:
        self.hear_signal()
        if self.stages.forward(name, payloads):
            return
        if name in _ONLY_COMMANDS:
            self.ignore(f'the signal "{name}", which only a command can do: `burnish {name} {self.id} ...`')
        else:
            self.ignore(f'the unknown signal "{name}"')

    def hear_signal(self) -> None:
        self.signals_seen, self.refusal = self.signals_seen + 1, ""

    def ignore(self, what: str) -> None:
        self.refusal = one_line(what, 300)
        self.ignored.append(self.refusal)


class Stages:
    """Other workflows as parts of a run. The user talks to the run, and the stage that is running does the work."""

    def __init__(self, calls: Calls) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.reports = 0
        self._calls = calls
        self._is_running = False
        self._progress: Progress | None = None
        self._mail: list[tuple[str, Sequence[Any]]] = []
        self._forwarded = 0

    async def run(self, story: Callable[..., Any], name: str, context: RunContext, request: BaseModel) -> Outcome:
        self._calls.stop_if_cancelled()
        self._forwarded, self._is_running = 0, True
        child = await start_child(story, name, name, context, request)
        courier = asyncio.create_task(self._carry_mail(child))
        try:
            self.outcomes[name] = await self._calls.finish(child, name)
        finally:
            await courier
            self._progress, self._is_running = None, False
        return self.outcomes[name]

    def forward(self, signal: str, payloads: Sequence[Any]) -> bool:
        """Whether a stage will get it."""
        if is_taken := self.takes(signal):
            self._mail.append((signal, payloads))
        return is_taken

    def takes(self, signal: str) -> bool:
        return self._is_running

    def latest(self) -> list[Outcome]:
        """One of each kind, since a later one takes the place of an earlier in the run's state."""
        return list({tuple(stage.private): stage for stage in self.outcomes.values()}.values())

    def hear(self, progress: Progress) -> None:
        if self._is_running:
            self._progress = progress
            self.reports += 1

    @property
    def current(self) -> Progress | None:
        """What a stage said before it heard the user's last signal may no longer be true."""
        stage, is_behind = self._progress, self._mail or self._calls.cancelled
        return stage if stage and stage.signals_seen >= self._forwarded and not is_behind else None

    def combined_with(self, own: Progress) -> Progress:
        if (stage := self._progress) is None:
            return own
        both = {name: getattr(own, name) + getattr(stage, name) for name in ("steps", "ignored", "waits")}
        both |= {"signals_seen": own.signals_seen, "details": stage.over(own).details, "choices": stage.choices}
        return (self.current or own).model_copy(update=both)

    async def _carry_mail(self, child: "workflow.ChildWorkflowHandle[Any, Outcome]") -> None:
        while True:
            await workflow.wait_condition(lambda: bool(self._mail) or child.done())
            if child.done():
                return
            name, payloads = self._mail.pop(0)
            self._forwarded += 1
            with suppress(FailureError):  # The stage has just ended.
                await child.signal(name, args=payloads)
