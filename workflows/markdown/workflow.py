"""A workflow that a user wrote in Markdown: from step to step along its routes, until a terminal."""

from typing import Any

from temporalio import workflow

from burnish.activities.checks import Aim
from burnish.content.text import headline, one_line, slugify
from burnish.core.evidence import Gate, verification
from burnish.core.progress import Conclusion, Next, Outcome, Status
from burnish.core.questions import Question
from burnish.core.record import RunContext
from burnish.workflows.markdown.activities import (
    CommandCall,
    FilesCall,
    StageTask,
    Words,
    look_for_files,
    run_command_step,
    store_words,
    write_stage_task,
)
from burnish.workflows.markdown.agents import actor_role
from burnish.workflows.markdown.format import (
    FAILURE,
    SUCCESS,
    Action,
    Ask,
    Check,
    Command,
    Step,
    Terminal,
    Work,
    Workflow,
)
from burnish.workflows.markdown.request import MarkdownRequest, MarkdownResult
from burnish.workflows.markdown.trail import (
    Result,
    StepContext,
    Trail,
    Visit,
    change_made,
    lost_words,
    reservations,
    void_approvals,
)
from burnish.workflows.review_loop.workflow import ReviewLoop
from burnish.workflows.reviewed_edit.workflow import ReviewedEdit
from burnish.workflows.runtime.calls import Incomplete
from burnish.workflows.runtime.run import Run


@workflow.defn(name="Recipe")
class MarkdownWorkflow(Run):
    trail_type = Trail

    @workflow.init
    def __init__(self, context: RunContext, request: MarkdownRequest) -> None:
        super().__init__(context)
        self.request, self.graph = request, request.graph
        self.trail = self.trail_type(request.graph, request.earlier, self.settings)
        self.step = request.first_step
        self.returns_to: Terminal | None = None
        self.went_back_for = 0

    @workflow.run
    async def run(self, context: RunContext, request: MarkdownRequest) -> Outcome:
        return await self.run_and_save(self.follow)

    async def follow(self) -> Conclusion:
        await self.set_up()
        if (terminal := self.request.returns_to) and not await self.has_unread_notes():
            self.returns_to = terminal
            await self.repeat_checks(terminal)  # First, since a judge may read what they write.
            self.step = self.trail.judge_to_ask(terminal, self.tree, self.notes_sent) or terminal
        while not isinstance(step := self.step, Terminal):
            if cap := self.trail.cap_reached(step):
                return self.ending(Status.FAILED, f"{cap}.")
            self.step = self.step_after(await self.visit(step))
            await self.go_back_for_late_notes()
        proposal = self.ending(Status.PASSED if step.outcome == SUCCESS else Status.FAILED, step.summary)
        if step.outcome == FAILURE:
            return proposal
        await self.repeat_checks(step)
        self.evidence += [*self.trail.evidence, change_made(self.first_tree, self.tree)]
        evidence = list(reservations(self.trail, step, self.first_tree, self.tree))
        yours = [*proposal.yours, *void_approvals(self.trail, step, self.tree, self.notes_sent)]
        return proposal.model_copy(update={"evidence": evidence, "yours": yours})

    async def repeat_checks(self, terminal: Terminal) -> None:
        for check in self.trail.checks_to_repeat(terminal, self.tree):
            await self.visit(check, is_repeat=True)

    def step_after(self, visit: Visit) -> Step:
        """Approvals that are only made up for skip the steps after them, which would void them once more."""
        terminal, is_unchanged = self.returns_to, visit.tree == visit.tree_before
        if terminal and is_unchanged and visit.route == self.graph.gates[terminal.name][visit.step]:
            return self.trail.judge_to_ask(terminal, self.tree, self.notes_sent) or terminal
        self.returns_to = None
        return self.graph.step(self.graph.step(visit.step).routes[visit.route])

    async def go_back_for_late_notes(self) -> None:
        """Once for each. Where that does not help, the run ends with a note unread, and so does not pass."""
        is_about_to_pass = isinstance(self.step, Terminal) and self.step.outcome == SUCCESS
        if is_about_to_pass and await self.has_unread_notes() and self.notes_sent > self.went_back_for:
            self.step, self.went_back_for = self.trail.step_for_notes or self.step, self.notes_sent
            self.returns_to = None

    @property
    def aim(self) -> Aim:
        return Aim(base=self.first_tree, task=self.request.mission.task, criteria=self.request.mission.criteria)

    def gates(self) -> list[Gate]:
        if not isinstance(self.step, Terminal):
            return super().gates()
        change = [change_made(self.first_tree, self.tree).gate] if self.step.must_change else []
        return [*super().gates(), *change, *self.trail.gates(self.step, self.tree, self.notes_sent).values()]

    async def visit(self, step: Work, *, is_repeat: bool = False) -> Visit:
        occasion = self.trail.occasion(step, self.tree)
        number = occasion.number
        title = f"{step.name} on the final tree" if is_repeat else f"{step.name} {number}" if number > 1 else step.name
        # Step names can differ in ways that ids cannot.
        name = slugify(f"{occasion.place}-{step.name}", 40)
        if isinstance(step, Workflow):
            result = await self.run_stage(step, occasion, name)
            self.begin_step(title)
        else:
            self.begin_step(title)
            if isinstance(step, Action):
                result = await self.act(step, occasion, name, title)
            elif isinstance(step, Ask):
                result = await self.ask(step, occasion)
            else:
                result = await self.run_check(step, occasion, is_repeat=is_repeat)
        visit = self.trail.add(occasion, result)
        self.tree = visit.tree
        subject = headline(f"{step.name}: {visit.headline}") if self.commits else self.request.title
        self.commit(f"{subject}\n\n{visit.headline}")
        self.end_step(visit.in_short, ok=visit.is_ok)
        return visit

    async def act(self, step: Action, occasion: StepContext, name: str, title: str) -> Result:
        read_before = self.notes_read
        submitted = await self.agent(
            actor_role(self.graph.actors[step.actor]),
            name,
            self.request.facts_for(step, self.trail),
            title=title,
            base=self.first_tree,
            context={"routes": list(step.routes), "writes": step.writes},
        )
        if self.trail.editors and not self.graph.edits(step):  # To be read by a judge is not to be carried out.
            self.notes_read = read_before
        occasion.notes = self.notes_given[name]
        if submitted.commit_message:
            self.commit(submitted.commit_message, submitted.commit_message)
        return await self.said(occasion, submitted.route, submitted.summary, artifacts=submitted.texts())

    async def run_check(self, step: Check, occasion: StepContext, *, is_repeat: bool) -> Result:
        if not isinstance(step, Command):
            look = FilesCall(occasion=occasion, step=step, tree=self.tree)
            return await self.calls.activity(look_for_files, look, step.name)
        call = CommandCall(
            occasion=occasion,
            step=step,
            script=self.graph.scripts[step.name],
            tree=self.tree,
            inputs={name: visit.artifacts[name] for name in step.reads for visit in self.trail.writers(name)[-1:]},
            folder=self.request.folder,
            keeps_changes=step.keep_changes and not is_repeat,
        )
        if step.command.strip() == self.settings.verify:
            call.verify = self.verification_of(call.script, self.tree)
        result = await self.calls.activity(run_command_step, call, f"{step.name}: {step.command}")
        if result.verify:
            ruled = await self.review_lost_tests(result.verify)
            result = result if ruled is result.verify else result.ruled(ruled)
            self.evidence.append(verification(ruled))
        return result

    async def run_stage(self, step: Workflow, occasion: StepContext, name: str) -> Result:
        if step.name in self.request.edits:
            edit = self.request.edit_of(step, only_judges=self.returns_to is not None)
            if news := self.trail.news_for(step):
                task = StageTask(task=edit.task, news=news)
                edit.task = await self.calls.activity(write_stage_task, task, "add what has happened to the task")
            outcome = await self.stage(ReviewedEdit.run, name, edit)
        elif (review := self.request.review_of(step, self.tree, self.settings.min_severity)).base != self.tree:
            review.must_be_green |= self.trail.has_passed(self.settings.verify)
            outcome = await self.stage(ReviewLoop.run, name, review)
        else:
            return await self.said(occasion, FAILURE, "There is nothing to review: this run has changed nothing yet.")
        self.request.verdicts.keep(outcome)
        await self.save_state()
        if outcome.status not in (Status.PASSED, Status.FAILED):
            self.calls.stop_if_cancelled()
            raise Incomplete(f'the step "{step.name}" ended {outcome.status}. {outcome.summary}')
        route = SUCCESS if outcome.status is Status.PASSED else FAILURE
        occasion.notes = outcome.notes_read
        text = "\n".join([outcome.summary, *outcome.yours])
        caveats = [f"{step.name}: {line}" for line in outcome.evidence]
        return await self.said(occasion, route, text, caveats=caveats)

    async def ask(self, step: Ask, occasion: StepContext) -> Result:
        question = Question(
            id=self.next_question,
            title=step.name,
            description=self.trail.last_words,
            question=step.question,
            options=list(step.options),
            recommended="",
            only_options=True,
        )
        answer = await self.choice(question)
        occasion.has_users_words = bool(self.sheet.text)
        text = f"{step.question}\nThe user answered: {answer}\n{self.sheet.text}"
        return await self.said(occasion, answer, text.strip())

    async def said(self, occasion: StepContext, route: str, text: str, **more: Any) -> Result:
        words = Words(occasion=occasion, route=route, tree=self.tree, text=text, **more)
        return await self.calls.activity(store_words, words, "store the step's result")

    def ending(self, status: Status, summary: str) -> Conclusion:
        is_to_apply = status is Status.PASSED and self.tree != self.first_tree
        return Conclusion(
            status=status,
            summary=f"{one_line(summary, 2_000)} {self.trail.last_words}".strip(),
            yours=[*(line for stage in self.stages.latest() for line in stage.yours), *lost_words(self.trail)],
            next=(Next.APPLY if is_to_apply else Next.REPORT).of(self.id),
        )

    def details(self) -> MarkdownResult:
        asking = self.asking.model_copy(update={"answers": self.choices})
        return MarkdownResult.at(self.step, self.trail.visits, self.request, asking)
