"""The way that a run has taken through a recipe, and what follows from it."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from domain.content.ids import Ref, TreeId
from domain.content.text import count
from domain.recipe import limits
from domain.recipe.format import DEFAULT_RUNS, SUCCESS, Action, Check, Step, Terminal, Work, Workflow
from domain.recipe.recipe import Recipe
from domain.recipe.visit import Occasion, Result, Visit, gate_of
from domain.run.evidence import Evidence, Gate
from domain.run.settings import Settings

_MOST_FAILURES = 4


class Trail:
    def __init__(self, recipe: Recipe, earlier: Sequence[Visit], settings: Settings) -> None:
        """What earlier runs of a chain wrote and found still counts, but not against the caps."""
        self.recipe, self._earlier = recipe, earlier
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
            if not is_old and all(then.get(name) == now.get(name) for name in self.recipe.reads_of(visit.step)):
                found += map(visit.evidence, self.recipe.step(visit.step).routes)
        return found

    @property
    def editors(self) -> list[Step]:
        """Those that have run, the latest first."""
        names = dict.fromkeys(visit.step for visit in reversed(self.whole))
        return list(filter(self.recipe.edits, map(self.recipe.step, names)))

    @property
    def step_to_go_back_to(self) -> Step:
        """When a terminal has been reached and there is more to do: at best, a step whose work will be judged."""
        recipe = self.recipe
        # A review-loop that has passed has no work left, and would carry out a note without a spec review.
        routes = {visit.step: visit.route for visit in self.whole}
        done = [step for step in recipe.stages("review-loop") if routes.get(step.name) == SUCCESS]
        hopeful = [step for step in self.editors if step not in done and recipe.passes_from(step)]
        judged = [step for step in hopeful if any(recipe.meets_judges(step, end) for end in recipe.passes_from(step))]
        return next(iter(judged or hopeful), recipe.entry)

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

    def occasion(self, step: Work, tree: TreeId) -> Occasion:
        return Occasion(
            **step.model_dump(include={"type", "actor"}),
            step=step.name,
            number=self.next_number(step),
            place=len(self.visits) + 1,
            tree_before=tree,
            terms=self._terms if isinstance(step, Workflow) else "",
        )

    def add(self, occasion: Occasion, result: Result) -> Visit:
        self.visits.append(Visit.of(occasion, result))
        return self.visits[-1]

    def cap_reached(self, step: Work) -> str | None:
        """A check in a loop with another kind of step is held by that one's cap, unless it has its own."""
        if len(self.visits) >= limits.VISITS:
            return f"The run has reached the limit of {limits.VISITS} steps"
        if step.max_runs and self.next_number(step) > step.max_runs:
            return f'The step "{step.name}" has run {count(step.max_runs, "time")}, which is its max_runs'
        checks = _last(self.visits, lambda visit: visit.is_check)
        if not step.max_runs and sum(visit.step == step.name for visit in checks) >= DEFAULT_RUNS:
            return f'The step "{step.name}" has run {DEFAULT_RUNS} times in a loop of commands, the default max_runs'
        return None

    def has_passed(self, command: str | None) -> bool:
        steps = {step.name for step in self.recipe.commands if step.command.strip() == command}
        return any(visit.step in steps and visit.route == SUCCESS for visit in self.whole)

    def writers(self, artifact: str) -> list[Visit]:
        return [visit for visit in self.whole if artifact in visit.artifacts]

    @property
    def untold(self) -> list[Visit]:
        """What no agent has heard of. review-loop is told nothing, since its reviewers are blind."""
        blind = {step.name for step in self.recipe.stages("review-loop")}
        return _last(self.whole, lambda visit: not visit.is_by_agents or visit.step in blind)

    def news_for(self, step: Work) -> list[Visit]:
        """The last agents' word, and since then the user's answers and the checks that failed."""
        # One who judges is not told what an agent thinks of its own work, and reviewed-edit keeps its own objections.
        said = [visit for visit in self.whole if visit.is_by_agents][-1:]
        said = [visit for visit in said if (self.recipe.edits(step) if visit.actor else visit.step != step.name)]
        failures = [visit for visit in self.untold if visit.is_check and visit.route != SUCCESS][-_MOST_FAILURES:]
        return said + [visit for visit in self.untold if visit.type == "ask" or visit in failures]

    def gates(self, terminal: Terminal, tree: TreeId, notes: int = 0) -> dict[str, Gate]:
        """What must hold for the run to pass with this tree, by the step that can show it."""
        if terminal.outcome != SUCCESS:
            return {}
        if (required := self.recipe.gates.get(terminal.name)) is not None:
            of_agents = {step.name for step in self.recipe.steps if isinstance(step, Action | Workflow)}
            return {name: gate_of(name, route, tree, notes * (name in of_agents)) for name, route in required.items()}
        successes = [visit for visit in self.whole if visit.type == "command" and visit.route == SUCCESS]
        # A command that changes files, as a formatter does, is not run again for its own changes.
        return {
            last.step: gate_of(last.step, SUCCESS, last.subject if last.tree == tree else tree)
            for last in successes[-1:]
        }

    def void_gates(self, terminal: Terminal, tree: TreeId, notes: int = 0) -> list[Step]:
        """The steps whose word on this tree is needed and lacking."""
        known = {one.gate for one in self.evidence}
        return [self.recipe.step(name) for name, gate in self.gates(terminal, tree, notes).items() if gate not in known]

    def checks_to_repeat(self, terminal: Terminal, tree: TreeId) -> list[Check]:
        return [step for step in self.void_gates(terminal, tree) if isinstance(step, Check)]

    def judge_to_ask(self, terminal: Terminal, tree: TreeId, notes: int) -> Step | None:
        return next((step for step in self.void_gates(terminal, tree, notes) if not isinstance(step, Check)), None)


def _last(visits: Sequence[Visit], holds: Callable[[Visit], bool]) -> list[Visit]:
    return list(takewhile(holds, reversed(visits)))[::-1]
