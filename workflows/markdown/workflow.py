"""A workflow that a user wrote in Markdown: from step to step along its routes, until a terminal."""

from typing import Any

from temporalio import workflow

from burnish.activities.agent_scope import Role, Tool
from burnish.activities.checks import ChangeGoal
from burnish.activities.tools.editing import DeleteFile, EditFile, RunCommand, WriteFile
from burnish.activities.tools.reading import ListFiles, ReadDiff, ReadFile, Search
from burnish.content.text import headline, one_line, slugify
from burnish.core.agent import Brief
from burnish.core.evidence import Gate, verification
from burnish.core.progress import Conclusion, Next, Outcome, Status
from burnish.core.questions import Question
from burnish.core.record import RunContext
from burnish.workflows.markdown import activities
from burnish.workflows.markdown.activities import CommandCall, FilesCall, StageTask, TextCall
from burnish.workflows.markdown.format import (
    FAILURE,
    SUCCESS,
    Action,
    Actor,
    Ask,
    CheckStep,
    Command,
    Step,
    Terminal,
    ToolName,
    Work,
    Workflow,
)
from burnish.workflows.markdown.request import ActorFacts, MarkdownRequest, MarkdownResult, StepFacts, StepResult
from burnish.workflows.markdown.trail import StepContext, StepOutcome, Trail, Visit, change_made
from burnish.workflows.registry import all_roles
from burnish.workflows.review_loop.workflow import ReviewLoop
from burnish.workflows.reviewed_edit.workflow import ReviewedEdit
from burnish.workflows.runtime.calls import Incomplete
from burnish.workflows.runtime.verifying import CodeRun


@workflow.defn(name="Recipe")
class MarkdownWorkflow(CodeRun):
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
        await self.take_up_missing_approvals()
        while not isinstance(step := self.step, Terminal):
            if cap := self.trail.cap_reached(step):
                return self.ending(Status.FAILED, f"{cap}.")
            self.step = self.step_after(await self.visit(step))
            await self.go_back_for_late_notes()
        return await self.succeed(step) if step.outcome == SUCCESS else self.ending(Status.FAILED, step.summary)

    async def take_up_missing_approvals(self) -> None:
        if (terminal := self.request.returns_to) and not await self.has_unread_notes():
            self.returns_to = terminal
            await self.repeat_checks(terminal)  # First, since a judge may read what they write.
            self.step = self.trail.judge_to_ask(terminal, self.tree, self.notes_sent) or terminal

    async def succeed(self, terminal: Terminal) -> Conclusion:
        proposal = self.ending(Status.PASSED, terminal.summary)
        await self.repeat_checks(terminal)
        self.evidence += [*self.trail.evidence, change_made(self.first_tree, self.tree)]
        evidence = list(self.trail.reservations(terminal, self.first_tree, self.tree))
        yours = [*proposal.yours, *self.trail.void_approvals(terminal, self.tree, self.notes_sent)]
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
    def goal(self) -> ChangeGoal:
        return ChangeGoal(base=self.first_tree, task=self.request.mission.task, criteria=self.request.mission.criteria)

    def gates(self) -> list[Gate]:
        if not isinstance(self.step, Terminal):
            return super().gates()
        change = [change_made(self.first_tree, self.tree).gate] if self.step.must_change else []
        return [*super().gates(), *change, *self.trail.gates(self.step, self.tree, self.notes_sent).values()]

    async def visit(self, step: Work, *, is_repeat: bool = False) -> Visit:
        context = self.trail.context_of(step, self.tree)
        number = context.number
        title = f"{step.name} on the final tree" if is_repeat else f"{step.name} {number}" if number > 1 else step.name
        # Step names can differ in ways that ids cannot.
        name = slugify(f"{context.place}-{step.name}", 40)
        if isinstance(step, Workflow):
            result = await self.run_stage(step, context, name)
            self.begin_step(title)
        else:
            self.begin_step(title)
            if isinstance(step, Action):
                result = await self.act(step, context, name, title)
            elif isinstance(step, Ask):
                result = await self.ask(step, context)
            else:
                result = await self.run_check(step, context, is_repeat=is_repeat)
        visit = self.trail.add(context, result)
        self.tree = visit.tree
        subject = headline(f"{step.name}: {visit.headline}") if self.commits else self.request.title
        self.commit(f"{subject}\n\n{visit.headline}")
        self.end_step(visit.in_short, ok=visit.is_ok)
        return visit

    async def act(self, step: Action, context: StepContext, name: str, title: str) -> StepOutcome:
        read_before = self.notes_read
        role, facts = actor_role(self.graph.actors[step.actor]), self.request.facts_for(step, self.trail)
        allowed = {"routes": list(step.routes), "writes": step.writes}
        submitted = await self.agent(role, name, facts, title, base=self.first_tree, context=allowed)
        if self.trail.editors and not self.graph.edits(step):  # To be read by a judge is not to be carried out.
            self.notes_read = read_before
        context.notes = self.last_states[name].notes
        if submitted.commit_message:
            self.commit(submitted.commit_message, submitted.commit_message)
        return await self.said(context, submitted.route, submitted.summary, artifacts=submitted.texts())

    async def run_check(self, step: CheckStep, context: StepContext, *, is_repeat: bool) -> StepOutcome:
        if not isinstance(step, Command):
            look = FilesCall(context=context, step=step, tree=self.tree)
            return await self.calls.activity(activities.look_for_files, look, step.name)
        call = CommandCall(
            context=context,
            step=step,
            script=self.graph.scripts[step.name],
            tree=self.tree,
            inputs={name: visit.artifacts[name] for name in step.reads for visit in self.trail.writers(name)[-1:]},
            folder=self.request.folder,
            keeps_changes=step.keep_changes and not is_repeat,
        )
        if step.command.strip() == self.settings.verify:
            call.verify = self.verification_of(call.script, self.tree)
        result = await self.calls.activity(activities.run_command_step, call, f"{step.name}: {step.command}")
        if result.verify:
            ruled = await self.review_lost_tests(result.verify)
            result = result if ruled is result.verify else result.ruled(ruled)
            self.evidence.append(verification(ruled))
        return result

    async def run_stage(self, step: Workflow, context: StepContext, name: str) -> StepOutcome:
        if step.name in self.request.edits:
            edit = self.request.edit_of(step, only_judges=self.returns_to is not None)
            if news := self.trail.news_for(step):
                task = StageTask(task=edit.task, news=news)
                edit.task = await self.calls.activity(activities.write_stage_task, task, "add the news to the task")
            outcome = await self.stage(ReviewedEdit.run, name, edit)
        elif (review := self.request.review_of(step, self.tree, self.settings.min_severity)).base != self.tree:
            review.must_be_green |= self.trail.has_passed(self.settings.verify)
            outcome = await self.stage(ReviewLoop.run, name, review)
        else:
            return await self.said(context, FAILURE, "There is nothing to review: this run has changed nothing yet.")
        self.request.verdicts.keep(outcome)
        await self.save_state()
        if outcome.status not in (Status.PASSED, Status.FAILED):
            self.calls.stop_if_cancelled()
            raise Incomplete(f'the step "{step.name}" ended {outcome.status}. {outcome.summary}')
        route = SUCCESS if outcome.status is Status.PASSED else FAILURE
        context.notes = outcome.notes_read
        text = "\n".join([outcome.summary, *outcome.yours])
        caveats = [f"{step.name}: {line}" for line in outcome.evidence]
        return await self.said(context, route, text, caveats=caveats)

    async def ask(self, step: Ask, context: StepContext) -> StepOutcome:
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
        context.has_users_words = bool(self.sheet.text)
        text = f"{step.question}\nThe user answered: {answer}\n{self.sheet.text}"
        return await self.said(context, answer, text.strip())

    async def said(self, context: StepContext, route: str, text: str, **more: Any) -> StepOutcome:
        words = TextCall(context=context, route=route, tree=self.tree, text=text, **more)
        return await self.calls.activity(activities.store_words, words, "store the step's result")

    def ending(self, status: Status, summary: str) -> Conclusion:
        is_to_apply = status is Status.PASSED and self.tree != self.first_tree
        return Conclusion(
            status=status,
            summary=f"{one_line(summary, 2_000)} {self.trail.last_words}".strip(),
            yours=[*(line for stage in self.stages.latest() for line in stage.yours), *self.trail.lost_words()],
            next=(Next.APPLY if is_to_apply else Next.REPORT).of(self.id),
        )

    def details(self) -> MarkdownResult:
        asking = self.asking.model_copy(update={"answers": self.choices})
        return MarkdownResult.at(self.step, self.trail.visits, self.request, asking)


_TOOLS: dict[ToolName, tuple[type[Tool], ...]] = {
    "read": (ReadFile, ReadDiff),
    "find": (ListFiles,),
    "ls": (ListFiles,),
    "grep": (Search,),
    "edit": (EditFile,),
    "write": (WriteFile, DeleteFile),
    "bash": (RunCommand,),
}


def actor_role(actor: Actor) -> Role[StepResult]:
    tools = tuple(dict.fromkeys(tool for name, given in _TOOLS.items() if name in actor.tools for tool in given))
    return Role(actor.name, tools, StepResult, 150 if actor.writes else 40, StepFacts, prompt="actor", heeds_notes=True)


def role_of(brief: Brief) -> Role[Any]:
    """Of any agent, built in or not."""
    actor = ActorFacts.model_validate(brief.facts.model_dump(include={"actor"})).actor
    return actor_role(actor) if actor else all_roles()[brief.role]
