"""What a run of a Markdown workflow starts from, what its actors are told and hand in, and its keys in the JSON."""

import json
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field, JsonValue

from burnish.content.ids import Ref, TreeId
from burnish.core.agent import Authored, Facts, Said, SubmissionContext
from burnish.core.progress import Outcome, Progress, Status
from burnish.core.questions import Asking
from burnish.core.settings import Settings, Severity
from burnish.core.view import Details, RunView
from burnish.errors import ToolError
from burnish.workflows.markdown.format import Action, Actor, Artifact, Step, Terminal
from burnish.workflows.markdown.graph import Graph
from burnish.workflows.markdown.trail import Trail, Visit
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRequest, ReviewResult
from burnish.workflows.reviewed_edit.models import EditRequest, EditResult, Version


class Mission(BaseModel):
    """What every step of a run works towards."""

    task: Ref
    criteria: Ref | None = None
    rules: dict[str, Ref] = {}


class Value(BaseModel):
    author: str
    text: Ref


class Reading(BaseModel):
    artifact: Artifact
    values: list[Value]


class ActorFacts(Facts):
    """An actor is no built-in role, so each of its briefs carries its definition."""

    actor: Actor | None = None


class StepFacts(ActorFacts):
    mission: Mission
    prompt: Ref
    instruction: Ref
    step: str
    visit: int
    max_runs: int
    routes: dict[str, str]
    reads: list[Reading]
    writes: list[Artifact]
    news: list[Visit]
    cwd: str | None


class StepResult(Authored):
    """Finish this step, and say where the workflow goes next."""

    tool = "submit_step"
    route: Said = Field(description="One of the routes that your brief lists.")
    summary: Said = Field(description="What you did or found, and why you chose that route.")
    artifacts: dict[str, JsonValue] = Field({}, description="The value of each artifact that you write, by its name.")

    def accept(self, context: SubmissionContext) -> Self:
        routes, writes = context.ids["routes"], context.ids["writes"]
        if self.route not in routes:
            raise ToolError(f"this step has no such route; use one of {', '.join(routes)}")
        if strangers := [name[:128] for name in self.texts() if name not in writes]:
            raise ToolError(f"this step may not write {strangers[0]}; it writes {', '.join(writes) or 'nothing'}")
        if writes and "artifacts" not in self.model_fields_set and not context.was_sent_back:
            raise ToolError(f"artifacts is missing; give {', '.join(writes)} there, or {{}} if you have none to write")
        return self

    def texts(self) -> dict[str, str]:
        """Each artifact as its readers get it. Models send null for what they mean to leave out."""
        return {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in self.artifacts.items()
            if value is not None
        }


class KeptLedger(BaseModel):
    findings: list[Entry]
    judged_on: TreeId


class Verdicts(BaseModel):
    """What built-in workflows have found. Without it, a tree that failed its review could pass by being sent again."""

    ledgers: dict[str, KeptLedger] = {}
    """By the base of the change, the latest last."""
    versions: dict[str, Version] = {}
    """By the criteria that they were held to."""
    must_be_green: bool = False
    """Verify has passed, so a later review cannot excuse its failure."""

    @property
    def last(self) -> list[Entry]:
        """The findings of the last review."""
        return next((kept.findings for kept in reversed(self.ledgers.values())), [])

    def keep(self, state: Progress) -> None:
        if (review := ReviewResult.of(state)) and review.rounds:
            self.ledgers.pop(review.base, None)
            self.ledgers[review.base] = KeptLedger(findings=review.findings, judged_on=review.rounds[-1].tree_after)
            self.must_be_green |= review.must_be_green
        if (edited := EditResult.of(state)) and edited.last_version:
            self.versions[edited.request.criteria] = edited.last_version
            self.must_be_green |= any(one.verify and one.verify.passed for one in edited.versions)


class MarkdownRequest(BaseModel, serialize_by_alias=True, validate_by_name=True):
    graph: Graph = Field(alias="recipe")
    written: Ref = Ref("")
    """What it was compiled from."""
    title: str
    base: TreeId | None = None
    """The tree whose rules hold."""
    mission: Mission
    prompts: dict[str, Ref] = {}
    """By actor."""
    instructions: dict[str, Ref] = {}
    """By step, like the next two. Each visit's brief is in the history, so it holds only a hash."""
    edits: dict[str, EditRequest] = {}
    reviews: dict[str, ReviewRequest] = {}
    verdicts: Verdicts = Verdicts()
    folder: Ref | None = None
    """The files beside the workflow's own, if a command asks for them."""
    earlier: list[Visit] = []
    """Of the runs that this one continues."""
    begins_at: str | None = None
    returns_to: Terminal | None = None
    """The terminal that the earlier run reached, if it lacked only approvals of its last tree."""

    @property
    def first_step(self) -> Step:
        return self.graph.step(self.begins_at) if self.begins_at else self.graph.entry

    def go_on_after(self, old: "MarkdownRequest", outcome: Outcome, settings: Settings) -> None:
        result = MarkdownResult.of(outcome)
        self.folder, self.earlier = old.folder, [*old.earlier, *(result.visits if result else [])]
        self.verdicts = (result or old).verdicts
        if not (result and result.terminal):
            self.begins_at = result.stopped_at if result else old.begins_at
            return
        trail, terminal = Trail(self.graph, self.earlier, settings), self.graph.step(result.terminal)
        self.begins_at = trail.step_to_go_back_to.name
        if isinstance(terminal, Terminal) and outcome.status is not Status.FAILED:
            self.returns_to = terminal if trail.judge_to_ask(terminal, outcome.tree, outcome.notes_read) else None

    def have_fixed(self, findings: Sequence[Entry]) -> None:
        """The last review's findings, some of which the user has ordered fixed. That review is where to go on."""
        self.verdicts.last[:] = findings
        base = next(reversed(self.verdicts.ledgers))
        loops = [name for name, review in self.reviews.items() if review.base == base]
        visited = (visit.step for visit in reversed(self.earlier) if visit.step in loops)
        self.begins_at, self.returns_to = self.begins_at if self.begins_at in loops else next(visited, loops[0]), None

    def edit_of(self, step: Step, *, only_judges: bool) -> EditRequest:
        edit = self.edits[step.name]
        last = self.verdicts.versions.get(edit.criteria)
        if last and last.verify and last.verify.command != edit.verify:
            last = last.model_copy(update={"verify": None})
        return edit.model_copy(update={"goes_on_from": last if last and (last.objections or only_judges) else None})

    def review_of(self, step: Step, tree: TreeId, floor: Severity) -> ReviewRequest:
        review = self.reviews[step.name].model_copy()
        review.must_be_green |= self.verdicts.must_be_green
        if kept := self.verdicts.ledgers.get(review.base):
            ledger = Ledger(floor=floor, entries=[entry.model_copy() for entry in kept.findings])
            ledger.carry_over(tree_changed=tree != kept.judged_on)
            review.findings = ledger.entries
        return review

    def facts_for(self, step: Action, trail: Trail) -> StepFacts:
        def reading(name: str) -> Reading:
            values = [Value(author=visit.author, text=visit.artifacts[name]) for visit in trail.writers(name)]
            return Reading(artifact=self.graph.artifact(name), values=values)

        return StepFacts(
            actor=self.graph.actors[step.actor],
            mission=self.mission,
            prompt=self.prompts[step.actor],
            instruction=self.instructions[step.name],
            step=step.name,
            visit=trail.next_number(step),
            max_runs=step.max_runs,
            routes=step.routes,
            reads=[reading(name) for name in step.reads],
            writes=[self.graph.artifact(name) for name in step.writes],
            news=trail.news_for(step),
            cwd=self.graph.cwd,
        )


class MarkdownResult(Details, Asking):
    key, live, private = "recipe", {*Asking.model_fields, "recipe"}, {"mission", "verdicts", "commands"}
    recipe: str
    """The workflow's name."""
    visits: list[Visit]
    terminal: str | None = None
    stopped_at: str | None = None
    """The step that was cut short, or had reached its cap."""
    mission: Mission
    verdicts: Verdicts
    commands: list[str] = []

    @classmethod
    def at(cls, step: Step, visits: list[Visit], request: MarkdownRequest, asking: Asking) -> "MarkdownResult":
        return cls(
            **dict(asking),
            recipe=request.graph.name,
            visits=visits,
            terminal=step.name if isinstance(step, Terminal) else None,
            stopped_at=None if isinstance(step, Terminal) else step.name,
            mission=request.mission,
            verdicts=request.verdicts,
            commands=[one.command for one in request.graph.commands],
        )

    @classmethod
    def recover(cls, state: Progress, request: bytes) -> Progress:
        """Each step's activity saves its visit, and a stage what it has found."""
        asked, saved = MarkdownRequest.model_validate_json(request), cls.of(state)
        visits, step = [Visit(**one) for one in state.details.get("visits", [])], asked.first_step
        for last in visits[-1:]:
            step = asked.graph.step(asked.graph.step(last.step).routes[last.route])
        asked.verdicts = saved.verdicts if saved else asked.verdicts
        asked.verdicts.keep(state)
        return cls.at(step, visits, asked, Asking(**state.details)).as_state().over(state)

    def describe(self, view: RunView) -> None:
        view.about.task, view.about.commands = self.mission.task, self.commands
        for last in {visit.step: visit for visit in self.visits if visit.subject == view.tree}.values():
            if last.verify:
                view.note_verify(last.verify)
            elif last.is_check:
                view.about.checked.append(f"{'Passed' if last.is_ok else 'Failed'}: {last.headline}")
            elif last.actor and last.tree == last.tree_before:
                view.about.checked.append(f'A model looked at it as the {last.actor}, and answered "{last.route}".')
