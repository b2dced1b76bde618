"""The way that a run has taken through a graph, and what follows from it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from pydantic import BaseModel

from burnish.content.ids import Ref, TreeId
from burnish.content.text import count, one_line
from burnish.core.commands import CommandResult
from burnish.core.evidence import Evidence, Gate
from burnish.core.settings import Settings
from burnish.workflows.markdown.format import (
    DEFAULT_RUNS,
    FAILURE,
    SUCCESS,
    VISITS,
    Action,
    CheckStep,
    Step,
    Terminal,
    Work,
    Workflow,
)
from burnish.workflows.markdown.graph import Graph


class StepContext(BaseModel):
    """What the workflow itself knows of a visit."""

    step: str
    type: str
    actor: str | None = None
    number: int
    """Among the visits to its step."""
    place: int
    """Among all the visits of its run."""
    tree_before: TreeId
    notes: int = 0
    """How many of the user's notes its agents were given."""
    terms: str = ""
    """The verify command and its circumstances, on which a built-in workflow's verdict rests."""
    has_users_words: bool = False
    """Whether text came with the answer to a question."""


class StepOutcome(BaseModel):
    """What came of a step."""

    route: str
    tree: TreeId
    headline: str
    last_words: str = ""
    """Of a command that failed."""
    text: Ref
    """All that it said or printed."""
    artifacts: dict[str, Ref] = {}
    changed: str = ""
    """The files that a command changed, as people are told."""
    caveats: list[str] = []
    """What a command's result may rest on besides the code, or a built-in workflow's own evidence."""
    verify: CommandResult | None = None
    """Where the command is the run's verify."""

    def ruled(self, verify: CommandResult) -> "StepOutcome":
        """Once a reviewer has ruled on the tests that were lost."""
        route, said = SUCCESS if verify.passed else FAILURE, verify.tests and verify.tests.details
        headline, text = f"{verify.ending} from {one_line(verify.command, 200)}", said if verify.is_green else self.text
        changes = {"route": route, "headline": headline, "verify": verify, "text": text, "last_words": ""}
        return self.model_copy(update=changes)


class Visit(StepOutcome, StepContext):
    @classmethod
    def of(cls, context: StepContext, result: StepOutcome) -> "Visit":
        return cls(**dict(context), **dict(result))

    @property
    def is_check(self) -> bool:
        return self.type in ("command", "files_exist")

    @property
    def is_by_agents(self) -> bool:
        return self.type in ("action", "workflow")

    @property
    def subject(self) -> TreeId:
        """A check speaks of the tree that it was run on, and anyone else of the tree that they left."""
        return self.tree_before if self.is_check else self.tree

    @property
    def author(self) -> str:
        return f"{self.actor or self.type}, in step {self.step}, visit {self.number}"

    @property
    def in_short(self) -> str:
        return f"{self.route}: {self.headline}" if self.actor else self.headline if self.is_check else self.route

    @property
    def is_ok(self) -> bool | None:
        """Nothing says which of an action's routes, or of a question's options, is the good one."""
        return None if self.type in ("action", "ask") else self.route == SUCCESS

    @property
    def line(self) -> str:
        left = f", and it left tree {self.tree[:12]}" if self.tree != self.subject else ""
        return f"{self.step}: {self.headline if self.is_check else self.route}, on tree {self.subject[:12]}{left}"

    def evidence(self, route: str, gave_in: bool) -> Evidence:
        """On whether the step takes this route."""
        gate = gate_of(self.step, route, self.subject, self.notes)
        why = [f'"{self.step}" objected to these very files before, and nothing that it reads has changed'] * gave_in
        lines = [*why, self.line, *(self.verify.about_tests() if self.verify else []), *self.caveats]
        return Evidence(gate=gate, holds=self.route == route and not gave_in, lines=lines)


def gate_of(step: str, route: str, tree: TreeId, notes: int = 0) -> Gate:
    name = f'the step "{step}"' + ("" if route == SUCCESS else f" with the route {route}")
    return Gate(name=name, subject=tree, notes=notes)


_MOST_FAILURES = 4


class Trail:
    def __init__(self, graph: Graph, earlier: Sequence[Visit], settings: Settings) -> None:
        """What earlier runs of a chain wrote and found still counts, but not against the caps."""
        self.graph, self._earlier = graph, earlier
        self._terms = f"{settings.circumstances} {settings.verify or ''}"
        self.visits: list[Visit] = []

    @property
    def whole(self) -> list[Visit]:
        return [*self._earlier, *self.visits]

    @property
    def evidence(self) -> list[Evidence]:
        """Of the visits whose word stands. Their gates know only the tree and the notes, and not what else was read."""
        found: list[Evidence] = []
        then: dict[str, Ref] = {}
        now = {name: value for visit in self.whole for name, value in visit.artifacts.items()}
        for place, visit in enumerate(self.whole):
            then |= visit.artifacts
            # An earlier run's checks are cheap to run again, and may no longer be the same.
            is_old = place < len(self._earlier) and (visit.is_check or visit.terms not in ("", self._terms))
            if not is_old and all(then.get(name) == now.get(name) for name in self.graph.reads_of(visit.step)):
                gave_in = self.gave_in(visit)
                found += (visit.evidence(route, gave_in) for route in self.graph.step(visit.step).routes)
        return found

    @property
    def editors(self) -> list[Step]:
        """Those that have run, the latest first."""
        names = dict.fromkeys(visit.step for visit in reversed(self.whole))
        return list(filter(self.graph.edits, map(self.graph.step, names)))

    @property
    def step_to_go_back_to(self) -> Step:
        """When a terminal has been reached and there is more to do: at best, a step whose work will be judged."""
        graph = self.graph
        # A review-loop that has passed has no work left, and would carry out a note without a spec review.
        routes = {visit.step: visit.route for visit in self.whole}
        done = [step for step in graph.stages("review-loop") if routes.get(step.name) == SUCCESS]
        hopeful = [step for step in self.editors if step not in done and graph.passes_from(step)]
        judged = [step for step in hopeful if any(graph.meets_judges(step, end) for end in graph.passes_from(step))]
        return next(iter(judged or hopeful), graph.entry)

    @property
    def step_for_notes(self) -> Step | None:
        """None if no agent would get them there."""
        back, has_agents = self.step_to_go_back_to, any(visit.is_by_agents for visit in self.whole)
        return back if has_agents and not isinstance(back, Terminal) and not self.cap_reached(back) else None

    @property
    def last_words(self) -> str:
        return "".join(
            f"Last came {last.step}: {last.headline.rstrip('.')}. {last.last_words}" for last in self.visits[-1:]
        ).strip()

    def next_number(self, step: Work) -> int:
        return sum(visit.step == step.name for visit in self.visits) + 1

    def context_of(self, step: Work, tree: TreeId) -> StepContext:
        return StepContext(
            **step.model_dump(include={"type", "actor"}),
            step=step.name,
            number=self.next_number(step),
            place=len(self.visits) + 1,
            tree_before=tree,
            terms=self._terms if isinstance(step, Workflow) else "",
        )

    def add(self, context: StepContext, result: StepOutcome) -> Visit:
        self.visits.append(Visit.of(context, result))
        return self.visits[-1]

    def cap_reached(self, step: Work) -> str | None:
        """A check in a loop with another kind of step is held by that one's cap, unless it has its own."""
        if len(self.visits) >= VISITS:
            return f"The run has reached the limit of {VISITS} steps"
        if step.max_runs and self.next_number(step) > step.max_runs:
            return f'The step "{step.name}" has run {count(step.max_runs, "time")}, which is its max_runs'
        checks = _last(self.visits, lambda visit: visit.is_check)
        if not step.max_runs and sum(visit.step == step.name for visit in checks) >= DEFAULT_RUNS:
            return f'The step "{step.name}" has run {DEFAULT_RUNS} times in a loop of commands, the default max_runs'
        return None

    def has_passed(self, command: str | None) -> bool:
        steps = {step.name for step in self.graph.commands if step.command.strip() == command}
        return any(visit.step in steps and visit.route == SUCCESS for visit in self.whole)

    def writers(self, artifact: str) -> list[Visit]:
        return [visit for visit in self.whole if artifact in visit.artifacts]

    @property
    def untold(self) -> list[Visit]:
        """What no agent has heard of. review-loop is told nothing, since its reviewers are blind."""
        blind = {step.name for step in self.graph.stages("review-loop")}
        return _last(self.whole, lambda visit: not visit.is_by_agents or visit.step in blind)

    def news_for(self, step: Work) -> list[Visit]:
        """The last agents' word, and since then the user's answers and the checks that failed."""
        # One who judges is not told what an agent thinks of its own work, and reviewed-edit keeps its own objections.
        said = [visit for visit in self.whole if visit.is_by_agents][-1:]
        said = [visit for visit in said if (self.graph.edits(step) if visit.actor else visit.step != step.name)]
        failures = [visit for visit in self.untold if visit.is_check and visit.route != SUCCESS][-_MOST_FAILURES:]
        return said + [visit for visit in self.untold if visit.type == "ask" or visit in failures]

    def gates(self, terminal: Terminal, tree: TreeId, notes: int = 0) -> dict[str, Gate]:
        """What must hold for the run to pass with this tree, by the step that can show it."""
        if terminal.outcome != SUCCESS:
            return {}
        if (required := self.graph.gates.get(terminal.name)) is not None:
            of_agents = {step.name for step in self.graph.steps if isinstance(step, Action | Workflow)}
            return {name: gate_of(name, route, tree, notes * (name in of_agents)) for name, route in required.items()}
        return self.gates_by_default(tree)

    def gates_by_default(self, tree: TreeId) -> dict[str, Gate]:
        """The last command that succeeded, each that failed when it last ran, and any reviewer that only gave in."""
        succeeded = [visit for visit in self.whole if visit.type == "command" and visit.route == SUCCESS]
        last = {visit.step: visit for visit in self.whole}.values()
        failed = [visit for visit in last if visit.type == "command" and visit.route != SUCCESS]
        judges = [visit for visit in last if not self.graph.edits(self.graph.step(visit.step)) and self.gave_in(visit)]
        gates = {visit.step: gate_of(visit.step, SUCCESS, tree) for visit in (*succeeded[-1:], *failed)}
        return gates | {one.step: gate_of(one.step, one.route, one.subject, one.notes) for one in judges}

    def gave_in(self, visit: Visit) -> bool:
        """Whether its agent's step took another route on this very tree before, and has had nothing new to read."""
        before = list(takewhile(lambda one: one is not visit, self.whole)) if visit.type == "action" else []
        if any(one.type == "ask" for one in _last(before, lambda one: not one.is_by_agents)):
            return False
        reads, read, seen = self.graph.reads_of(visit.step), dict[str, Ref](), []
        for one in before:
            if one.step == visit.step:
                seen += [(one.tree_before, one.tree, one.notes, dict(read))] * (one.route != visit.route)
            else:
                read |= {name: text for name, text in one.artifacts.items() if name in reads}
        return (visit.tree_before, visit.tree, visit.notes, read) in seen

    def void_gates(self, terminal: Terminal, tree: TreeId, notes: int = 0) -> list[Step]:
        """The steps whose word on this tree is needed and lacking."""
        known = {one.gate for one in self.evidence}
        return [self.graph.step(name) for name, gate in self.gates(terminal, tree, notes).items() if gate not in known]

    def checks_to_repeat(self, terminal: Terminal, tree: TreeId) -> list[CheckStep]:
        return [step for step in self.void_gates(terminal, tree) if isinstance(step, CheckStep)]

    def judge_to_ask(self, terminal: Terminal, tree: TreeId, notes: int) -> Step | None:
        return next((step for step in self.void_gates(terminal, tree, notes) if not isinstance(step, CheckStep)), None)

    def reservations(self, terminal: Terminal, first_tree: TreeId, tree: TreeId) -> Iterator[str]:
        """What a pass must not hide, though it is no gate."""
        if self.editors and tree == first_tree:
            yield NO_CHANGE
        gates = self.gates(terminal, tree)
        for name, last in {visit.step: visit for visit in self.whole if visit.type != "ask"}.items():
            if last.is_ok is False and name not in gates:
                where = "the delivered tree" if last.subject == tree else "an earlier tree, and was not run again"
                yield f"{name} failed on {where}: {last.headline}"
            if last.type == "workflow" and last.tree == tree and name not in gates:
                yield from last.caveats
            on_it = [visit.route for visit in self.whole if visit.step == name and visit.subject == tree]
            for route in dict.fromkeys(route for route in on_it if route != on_it[-1]):
                times = count(on_it.count(route), "time")
                yield f"{name} took the route {route} {times} on this very tree, and then {on_it[-1]}"

    def void_approvals(self, terminal: Terminal, tree: TreeId, notes: int) -> Iterator[str]:
        """Who changed the tree after each, or what it had read."""
        visits = self.whole
        last = {visit.step: place for place, visit in enumerate(visits)}
        for judge in (step.name for step in self.void_gates(terminal, tree, notes) if step.name in last):
            since, so = visits[last[judge] + 1 :], f'so continue asks "{judge}" again'
            changers = {visit.step: visit for visit in since if visit.tree != visit.tree_before}
            for name, visit in changers.items():
                files = visit.changed or "files"
                remedy = f'; if that is litter, give "{name}" `keep_changes: false`' if visit.is_check else ""
                yield f'"{name}" changed {files} after "{judge}", {so}{remedy}'
            for artifact in self.graph.reads_of(judge):
                for visit in [one for one in since if artifact in one.artifacts][-1:]:
                    yield f'"{visit.step}" wrote {artifact} after "{judge}" had read it, {so}'

    def lost_words(self) -> Iterator[str]:
        for visit in (one for one in self.untold if one.has_users_words):
            yield f'no agent was given the text of your answer to "{visit.step}"; to have it acted on, continue with it'


def _last(visits: Sequence[Visit], holds: Callable[[Visit], bool]) -> list[Visit]:
    return list(takewhile(holds, reversed(visits)))[::-1]


NO_CHANGE = "nothing was changed"


def change_made(first_tree: TreeId, tree: TreeId) -> Evidence:
    is_changed = tree != first_tree
    return Evidence(gate=Gate(name="a change", subject=tree), holds=is_changed, lines=[] if is_changed else [NO_CHANGE])
