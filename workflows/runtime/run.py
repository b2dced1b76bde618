"""What every workflow shares: its life from start to delivery, its steps, agents and evidence, and its progress."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypedDict, Unpack

from pydantic_core import to_jsonable_python
from temporalio import workflow
from temporalio.common import SearchAttributeKey
from temporalio.exceptions import ActivityError, FailureError

from burnish.activities.agent_scope import Role, S
from burnish.content.ids import Ref, TreeId
from burnish.content.text import one_line, printable
from burnish.core.agent import AgentState, Brief, Facts
from burnish.core.evidence import AGENTS, NOTES, Decision, Evidence, Gate, decide, framed
from burnish.core.progress import STATUS_ATTRIBUTE, Commit, Conclusion, Next, Outcome, Progress, Status, Step
from burnish.core.record import RunContext
from burnish.core.view import Details
from burnish.workflows.runtime.calls import Cancelled, Hopeless, Incomplete, Stopped, refusal_in, start_activity
from burnish.workflows.runtime.saving import count_notes, notify, recover_work, save_result, save_state
from burnish.workflows.runtime.steering import STAGE_PROGRESS, Steerable

_SHOWN = 40
"""The memo is written again and again, so an open run shows only its last steps."""
_STATUS = SearchAttributeKey.for_keyword(STATUS_ATTRIBUTE)


class NotBegun(Exception):
    """What the run needs in order to start does not hold. Its arguments are the summary and the evidence."""


class Extras(TypedDict, total=False):
    """The rest of an agent's Brief."""

    base: TreeId
    library: dict[str, Ref]
    draft: Ref
    context: dict[str, Any]


class Run(Steerable):
    """A workflow hands its story to `run_and_save`. As a child it is a stage, and delivers nothing."""

    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        self.tree = context.tree
        self.product: Ref | None = None
        self.steps: list[Step] = []
        self.commits: list[Commit] = []
        self.evidence: list[Evidence] = []
        self.notes_sent = self.notes_read = context.notes_read
        self.last_states: dict[str, AgentState] = {}
        """Of the agents that have submitted, by name."""

    @property
    def is_stage(self) -> bool:
        return workflow.info().parent is not None

    # What each workflow says about itself.

    def gates(self) -> list[Gate]:
        """What must hold of that which is delivered. A workflow only proposes `passed`: these decide."""
        return [Gate(name=AGENTS, subject=self.tree)]

    def details(self) -> Details:
        """It is asked for at any moment, and however the run ends."""
        raise NotImplementedError

    # What a story is written in.

    def begin_step(self, title: str) -> None:
        self.steps.append(Step(title=one_line(title, 100)))

    def end_step(self, result: str, *, ok: bool | None = True) -> None:
        self.steps[-1] = Step(title=self.steps[-1].title, result=one_line(result, 100), ok=ok)

    async def agent(
        self, role: Role[S], name: str, facts: Facts, title: str = "", tries: int = 1, **extras: Unpack[Extras]
    ) -> S:
        """A fresh agent's submission. Its name is its id, which histories hold; its title is only shown."""
        shown = title or name.replace("-", " ")
        brief = Brief(role=role.name, tree=self.tree, facts=Facts(**to_jsonable_python(facts)), **extras)
        try:
            result = await self.agents.work(name, shown, brief, role.max_turns)
            if role.writes:
                self.tree = result.state.tree
            if result.submission is None:
                self.calls.stop_if_cancelled()
                failure = Hopeless if result.is_hopeless else Incomplete
                raise failure(f"the {role.name.replace('_', ' ')} failed ({shown}): {result.failure}")
        except Incomplete as fault:
            if tries == 1 or isinstance(fault, Hopeless):
                raise self.agents.give_up(fault) from None
            return await self.agent(role, f"{name}-again", facts, f"{shown} again", tries - 1, **extras)
        self.last_states[name] = result.state
        self.notes_read = max(self.notes_read, result.state.notes)
        self.notes_sent = max(self.notes_sent, self.notes_read)
        return role.submission.model_validate(result.submission)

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

    async def has_unread_notes(self, *, is_last_look: bool = False) -> bool:
        self.notes_sent = await self.calls.activity(count_notes, is_last_look, "look for notes")
        return self.notes_sent > self.notes_read

    # The life of a run.

    async def run_and_save(self, story: Callable[[], Awaitable[Conclusion]]) -> Outcome:
        async def from_start_to_delivery() -> Outcome:
            publisher = Publisher(self)
            conclusion = await self._conclude(story)
            made = {"steps": self.steps, "commits": self.commits, "product": self.product}
            outcome = Outcome(**dict(self._state()) | dict(conclusion) | made, grounds=self._decision().grounds)
            if not self.is_stage:
                outcome = await self._deliver(outcome)
            last_word = {name: getattr(outcome, name) for name in Conclusion.model_fields}
            await publisher.close(self.progress().model_copy(update=last_word))
            return outcome

        return await self.calls.shield(from_start_to_delivery())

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
        except NotBegun as why:
            summary, lines = why.args
            return Conclusion(status=Status.FAILED, summary=summary, evidence=lines, next=Next.REPORT.of(self.id))
        except Cancelled:
            status, summary = Status.CANCELLED, "Cancelled. The work so far is on the branch, with no verdict."
        except Incomplete as fault:
            status, summary = Status.INCOMPLETE, f"No verdict: {str(fault).rstrip('.')}."
            if isinstance(fault, Stopped):
                self.tree = await start_activity(recover_work, None, "recover the last checkpoint")
        finally:
            await self.wind_up()
        if self.steps and not self.steps[-1].result:
            self.end_step(status, ok=False)
        self.commit(f"Keep unfinished work\n\n{summary}")
        return Conclusion(status=status, summary=summary, next=Next.CONTINUE.of(self.id))

    async def close_notes(self) -> None:
        """From here on `tell` is refused, so a note is either counted or never accepted."""
        await self.has_unread_notes(is_last_look=not self.is_stage)

    async def wind_up(self) -> None:
        """End whatever goes on beside the story."""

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

    # What the user sees of it.

    def progress(self) -> Progress:
        details = self.details()
        asked = self.asking.model_dump(mode="json", include={"questions"}) if self.is_asking else {}
        own = Progress(
            **dict(self.situation()),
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

    def _state(self) -> Progress:
        """The progress, with all that this workflow and its stages have found."""
        found = self.details().as_state().over(*self.stages.outcomes.values())
        return self.progress().model_copy(update={"details": found.details, "private": found.private})

    def events(self) -> object:
        """Progress is published when this changes. It has no words, so that any can be changed under an open run."""
        status = (self.stages.current or self.situation()).status
        return status, self.signals_seen, self.stages.reports, self.calls.waits, self.calls.cancelled

    def news(self, progress: Progress) -> object:
        """The user is notified once for each value of this."""
        return progress.status, progress.waits


class Publisher:
    """Watches a run, and tells its memo, its parent and the notify command, so that no story has to remember to.

    Publishing is a command in the history, so when it happens must be the same on every replay.
    """

    def __init__(self, run: Run) -> None:
        self._run, self._is_closing = run, False
        self._published: object = None
        self._notified: object = None
        self._notifications: list[asyncio.Task[None]] = []
        self._watcher = asyncio.create_task(self._watch())

    async def close(self, last: Progress) -> None:
        self._is_closing = True
        await self._watcher
        self._publish(last)
        await asyncio.gather(*self._notifications, return_exceptions=True)

    async def _watch(self) -> None:
        while True:
            await workflow.wait_condition(lambda: self._is_closing or self._run.events() != self._published)
            if self._is_closing:
                return
            self._publish(progress := self._run.progress())
            if parent := workflow.info().parent:
                with suppress(FailureError):
                    await workflow.get_external_workflow_handle(parent.workflow_id).signal(STAGE_PROGRESS, progress)

    def _publish(self, progress: Progress) -> None:
        self._published = self._run.events()
        workflow.upsert_memo({"progress": progress})
        # A run has the attribute if it was started with it, which takes a server that knows it.
        if workflow.info().typed_search_attributes.get(_STATUS) not in (None, progress.status.value):
            workflow.upsert_search_attributes([_STATUS.value_set(progress.status.value)])
        news, notifies = self._run.news(progress), self._run.settings.notify and not self._run.is_stage
        if notifies and progress.status is not Status.RUNNING and news != self._notified:
            self._notified = news
            self._notifications.append(start_activity(notify, progress, f"notify: {progress.status}"))
