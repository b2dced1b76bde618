"""What every workflow shares: signals, progress, agents, commits and delivery."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, TypedDict, Unpack

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python
from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ActivityError

from burnish.activities.agent_scope import Role, S
from burnish.activities.checks import (
    TEST_REVIEWER,
    Aim,
    Check,
    Comparison,
    LossFacts,
    RulingsOn,
    install_dependencies,
    prepare_change,
    rule_on_lost_tests,
    run_check,
    run_setup,
)
from burnish.content.diffs import Change
from burnish.content.ids import Ref, TreeId
from burnish.content.text import count, listing, one_line, printable
from burnish.core.agent import AgentState, Brief, Facts
from burnish.core.commands import CommandResult, Install, Installation
from burnish.core.evidence import AGENTS, NOTES, Decision, Evidence, Gate, decide, framed
from burnish.core.progress import Commit, Conclusion, Next, Outcome, Progress, Status, Step
from burnish.core.questions import INSTALL, AnswerSheet, Asking, Question
from burnish.core.record import RunContext
from burnish.core.signals import RESUME
from burnish.core.spend import Limits
from burnish.core.view import Details
from burnish.workflows.runtime.agent import AgentPool
from burnish.workflows.runtime.calls import (
    Calls,
    Cancelled,
    Hopeless,
    Incomplete,
    Stopped,
    Versioned,
    refusal_in,
    start_activity,
    together,
)
from burnish.workflows.runtime.publishing import STAGE_PROGRESS, Cues, Publisher
from burnish.workflows.runtime.saving import count_notes, recover_work, save_result, save_state
from burnish.workflows.runtime.stages import Stages
from burnish.workflows.runtime.start_check import RedStart, StartCheck

_SHOWN = 40
"""The memo is written again and again, so an open run shows only its last steps."""
_ONLY_COMMANDS = ("tell", "continue", "decide", "apply")


class Extras(TypedDict, total=False):
    """The rest of an agent's Brief."""

    base: TreeId
    library: dict[str, Ref]
    draft: Ref
    context: dict[str, Any]


class Run(Versioned):
    """A workflow hands its story to `run_and_save`. As a child it is a stage, and delivers nothing."""

    def __init__(self, context: RunContext) -> None:
        self.context = context
        self.id, self.settings = context.id, context.settings
        self.tree = context.tree
        self.first_tree = context.first_tree or context.tree
        """What the change is measured from, which in a chain is where its first run began."""
        self.notes_sent = self.notes_read = context.notes_read
        self.notes_given: dict[str, int] = {}
        self.commits: list[Commit] = []
        self.evidence: list[Evidence] = []
        self.steps: list[Step] = []
        self.sheet, self.is_asking = AnswerSheet(questions={}), False
        self.choices = dict(context.choices)
        self.ignored: list[str] = []
        self.signals_seen, self.refusal = 0, ""
        self.product: Ref | None = None
        self.calls = Calls()
        self.agents = AgentPool(context, self.calls)
        self.calls.pause, self.calls.decide_on = self.agents.wait_for_resume, self.decide_on
        self.stages = Stages(self.calls)
        self.start_check = StartCheck(self.steps, context.verify_at_start)

    @property
    def is_stage(self) -> bool:
        return workflow.info().parent is not None

    # What a workflow says about itself.

    def gates(self) -> list[Gate]:
        """What must hold of that which is delivered. A workflow only proposes `passed`: these decide."""
        return [Gate(name=AGENTS, subject=self.tree)]

    @property
    def aim(self) -> Aim:
        return Aim(base=self.first_tree)

    def details(self) -> Details:
        """It is asked for at any moment, and however the run ends."""
        raise NotImplementedError

    def situation(self) -> Conclusion:
        if self.is_asking and not self.sheet.is_final:
            summary = f"Waiting for your answers to {count(len(self.sheet.unanswered), 'question')}."
            return Conclusion(status=Status.WAITING, summary=summary, next=Next.ANSWER.of(self.id))
        if pause := self.agents.pause:
            resume = Next.RESUME.of(self.id, *pause.resume_flags.split())
            return Conclusion(status=Status.PAUSED, summary=pause.reason, next=resume)
        return Conclusion(status=Status.RUNNING)

    @property
    def asking(self) -> Asking:
        sheet, questions = self.sheet, self.sheet.unanswered if self.is_asking else []
        return Asking(questions=questions, answers=sheet.answers, assumed=sheet.assumed, answer_text=sheet.text)

    def progress(self) -> Progress:
        details = self.details()
        asked = self.asking.model_dump(mode="json", include={"questions"}) if self.is_asking else {}
        own = Progress(
            **dict(self._own_situation()),
            tree=self.tree,
            steps=self.steps[-_SHOWN:],
            ignored=self.ignored[-_SHOWN:],
            refusal=self.refusal,
            signals_seen=self.signals_seen,
            waits=self.calls.waits,
            notes_read=self.notes_read,
            choices=self.choices,
            details=details.model_dump(mode="json", include=details.live) | asked,
        )
        return self.stages.combined_with(own)

    def _own_situation(self) -> Conclusion:
        return Conclusion(status=Status.RUNNING) if self.calls.cancelled else self.situation()

    def _state(self) -> Progress:
        """The progress, with all that this workflow and its stages have found."""
        found = self.details().as_state().over(*self.stages.outcomes.values())
        return self.progress().model_copy(update={"details": found.details, "private": found.private})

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

    # The life of a run.

    async def run_and_save(self, story: Callable[[], Awaitable[Conclusion]]) -> Outcome:
        async def from_start_to_delivery() -> Outcome:
            self.publisher = Publisher(self.progress, self.cues(), notifies=self.settings.notify is not None)
            conclusion = await self._conclude(story)
            made = {"steps": self.steps, "commits": self.commits, "product": self.product}
            outcome = Outcome(**dict(self._state()) | dict(conclusion) | made, grounds=self._decision().grounds)
            if not self.is_stage:
                outcome = await self._deliver(outcome)
            last_word = {name: getattr(outcome, name) for name in Conclusion.model_fields}
            await self.publisher.close(self.progress().model_copy(update=last_word))
            return outcome

        return await self.calls.shield(from_start_to_delivery())

    def cues(self) -> Cues:
        """By what the run does, so that any step or word can be changed under an open run."""

        def events() -> object:
            waiting = self.calls.waits, self.calls.cancelled, self.start_check.is_running
            return (
                (self.stages.current or self._own_situation()).status,
                self.signals_seen,
                self.stages.reports,
                waiting,
            )

        return Cues(to_publish=events, to_notify=lambda progress: (progress.status, progress.waits))

    async def close_notes(self) -> None:
        """From here on `tell` is refused, so a note is either counted or never accepted."""
        await self.has_unread_notes(is_last_look=not self.is_stage)

    async def _conclude(self, story: Callable[[], Awaitable[Conclusion]]) -> Conclusion:
        try:
            proposal = await story()
            if not self.agents.fault:
                self.record_evidence(AGENTS, holds=True)
            if proposal.status is Status.PASSED:
                await self.close_notes()
            ending = proposal.held_to(self._decision(), self.id)
            about_it = [one for one in self.evidence if one.gate.subject == self.tree]
            return ending.model_copy(update={"summary": framed(ending.summary, about_it)})
        except RedStart as red:
            summary, lines = f"{red} {red.result.last_words}", red.result.evidence()
            return Conclusion(status=Status.FAILED, summary=summary, evidence=lines, next=Next.REPORT.of(self.id))
        except Cancelled:
            status, summary = Status.CANCELLED, "Cancelled. The work so far is on the branch, with no verdict."
        except Incomplete as fault:
            status, summary = Status.INCOMPLETE, f"No verdict: {str(fault).rstrip('.')}."
            if isinstance(fault, Stopped):
                self.tree = await start_activity(recover_work, None, "recover the last checkpoint")
        finally:
            await self.start_check.stop()
        if self.steps and not self.steps[-1].result:
            self.end_step(status, ok=False)
        self.commit(f"Keep unfinished work\n\n{summary}")
        return Conclusion(status=status, summary=summary, next=Next.CONTINUE.of(self.id))

    def _decision(self) -> Decision:
        read, sent = (Gate(name=NOTES, subject=self.id, notes=n) for n in (self.notes_read, self.notes_sent))
        about_notes = [sent] if self.notes_sent else []
        return decide([*self.gates(), *about_notes], [*self.evidence, Evidence(gate=read, holds=True)])

    async def _deliver(self, outcome: Outcome) -> Outcome:
        try:
            return await start_activity(save_result, outcome, "deliver the branch and the report")
        except ActivityError as error:
            if refusal := refusal_in(error):
                with suppress(Cancelled):
                    await self.agents.wait_for_resume(refusal.pause)
                    return await self._deliver(outcome)
            summary = f"The result could not be saved ({error.cause}). Before that: {outcome.summary}"
            return outcome.model_copy(update={"status": Status.INCOMPLETE, "summary": summary})

    # What a workflow is written in.

    def begin_step(self, title: str) -> None:
        self.steps.append(Step(title=one_line(title, 100)))

    def end_step(self, result: str, *, ok: bool | None = True) -> None:
        self.steps[-1] = Step(title=self.steps[-1].title, result=one_line(result, 100), ok=ok)

    def commit(self, message: str, proposal: str = "", *, covers_all: bool = False) -> None:
        if self.tree != (self.commits[-1].tree if self.commits else self.context.tree):
            made = {"message": printable(message), "proposal": printable(proposal).strip()}
            self.commits.append(Commit(tree=self.tree, covers_all=covers_all, **made))

    def record_evidence(self, gate: str, *lines: str, holds: bool, subject: str | None = None, notes: int = 0) -> None:
        """Record a judgement of the present tree, or of another subject."""
        about = Gate(name=gate, subject=subject or self.tree, notes=notes)
        self.evidence.append(Evidence(gate=about, holds=holds, lines=[*lines]))

    async def save_state(self) -> None:
        """After a judgement that a later run must not forget, however this one ends."""
        await self.calls.activity(save_state, self._state(), "keep what was found")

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

    async def decide_on(self, install: Install) -> None:
        if not install.command:
            refusal = "there is no `setup` command to install them with"
        elif self.settings.install != "ask":
            refusal = "the user's settings allow no install" if self.settings.install == "never" else ""
        elif await self.choice(Question.about(install, self.next_question)) == INSTALL:
            refusal = ""
        else:
            refusal = f"the user refused{self.sheet.text and f', saying: {self.sheet.text}'}"
        install.state, install.remark = Installation.REFUSED if refusal else Installation.APPROVED, refusal
        title = one_line(f"install for {listing(install.manifests)}", 100)
        done = await self.calls.activity(install_dependencies, install, title)
        ok = {Installation.APPROVED: True, Installation.FAILED: False}.get(done.state)
        self.steps.insert(-1, Step(title=title, result=one_line(done.remark or done.command, 400), ok=ok))

    async def has_unread_notes(self, *, is_last_look: bool = False) -> bool:
        self.notes_sent = await self.calls.activity(count_notes, is_last_look, "look for notes")
        return self.notes_sent > self.notes_read

    async def agent(
        self,
        role: Role[S],
        name: str,
        facts: Facts | dict[str, Any],
        *,
        title: str = "",
        tries: int = 1,
        **extras: Unpack[Extras],
    ) -> S:
        """A fresh agent's submission. Its name is its id, which histories hold; its title is only shown."""
        try:
            return (await self.agent_and_state(role, name, facts, title=title, **extras))[0]
        except Incomplete as fault:
            if tries == 1 or isinstance(fault, Hopeless):
                raise self.agents.give_up(fault) from None
            return await self.agent(
                role, f"{name}-again", facts, title=title and f"{title} again", tries=tries - 1, **extras
            )

    async def agent_and_state(
        self, role: Role[S], name: str, facts: Facts | dict[str, Any], *, title: str = "", **extras: Unpack[Extras]
    ) -> tuple[S, AgentState]:
        title = title or name.replace("-", " ")
        brief = Brief(role=role.name, tree=self.tree, facts=Facts(**to_jsonable_python(facts)), **extras)
        move = await self.agents.work(name, title, brief, role.max_turns)
        if role.writes:
            self.tree = move.state.tree
        if move.submission is None:
            self.calls.stop_if_cancelled()
            fault = Hopeless if move.is_hopeless else Incomplete
            raise fault(f"the {role.name.replace('_', ' ')} failed ({title}): {move.failure}")
        self.notes_given[name] = move.state.notes
        self.notes_read = max(self.notes_read, move.state.notes)
        self.notes_sent = max(self.notes_sent, self.notes_read)
        return role.submission.model_validate(move.submission), move.state

    async def stage(self, story: Callable[..., Any], name: str, request: BaseModel) -> Outcome:
        """Run another workflow on this run's tree and budget, and take over its work and its evidence."""
        now = {"tree": self.tree, "limits": self.agents.limits, "notes_read": self.notes_read, "choices": self.choices}
        # Its verdict counts for the whole tree, so it must judge all that the run has changed.
        now |= {"first_tree": self.first_tree, "versions": self.versions, "verify_at_start": self.start_check.result}
        outcome = await self.stages.run(story, name, self.context.model_copy(update=now), request)
        self.notes_sent = self.notes_read = outcome.notes_read
        self.tree = outcome.tree
        self.choices |= outcome.choices
        self.commits += outcome.commits
        self.steps += outcome.steps
        self.ignored += outcome.ignored
        self.evidence += outcome.grounds
        return outcome

    async def set_up(self) -> None:
        if command := self.settings.setup:
            self.begin_step("setup")
            await self.calls.activity(run_setup, command, f"setup: {command}")
            self.end_step("done")
        if self._needs_green_start:
            await self.verify_the_start(self.settings.verify)

    @property
    def _needs_green_start(self) -> bool:
        """A stage's start is its run's own work, which may be red on purpose."""
        return self.settings.green_start and not self.is_stage

    async def verify_the_start(self, command: str | None) -> None:
        """It goes on beside what follows, unless the start must be green."""
        if command:
            self.start_check.begin(command, self.first_tree)
            if self._needs_green_start:
                await self.start_check.require_green(self.calls)

    async def change_since(self, base: TreeId) -> Change:
        return await self.calls.activity(prepare_change, Comparison(base=base, tree=self.tree), "prepare the diff")

    async def check(self, title: str, command: str, tree: TreeId) -> CommandResult:
        return await self.calls.activity(run_check, Check(command=command, tree=tree), f"{title}: {command}")

    async def verify(self, title: str, command: str, tree: TreeId) -> CommandResult:
        self.begin_step(title)
        result = await self.calls.activity(run_check, self.verification_of(command, tree), f"{title}: {command}")
        if tree == self.tree:
            result = await self.review_lost_tests(result)
        self.end_step(result.ending, ok=result.passed)
        return result

    @property
    def versions(self) -> list[TreeId]:
        return [*self.context.versions, self.context.tree, *(commit.tree for commit in self.commits)]

    def verification_of(self, command: str, tree: TreeId) -> Check:
        history = [self.aim.base, self.first_tree, *self.versions]
        earlier = history if (is_own := tree == self.tree) else [*takewhile(tree.__ne__, history), tree]
        return Check(command=command, tree=tree, earlier=earlier, criteria=self.aim.criteria, is_for_verdict=is_own)

    async def review_lost_tests(self, result: CommandResult) -> CommandResult:
        if not (result.tests and result.tests.to_review):
            return result
        name, aim = f"lost-tests-{len(self.notes_given)}", self.aim
        reviews = await together(
            self.agent(
                TEST_REVIEWER, f"{name}-{number}", LossFacts(**dict(aim), lost=lost), title="lost tests", base=aim.base
            )
            for number, lost in enumerate(result.tests.to_review, start=1)
        )
        ruled = RulingsOn(result=result, criteria=aim.criteria, rulings=[one for of in reviews for one in of.rulings])
        return await self.calls.activity(rule_on_lost_tests, ruled, "note the rulings on lost tests")
