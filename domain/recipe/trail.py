"""The way that a run has taken through a recipe, and what follows from it."""

from collections.abc import Sequence
from itertools import takewhile

from pydantic import BaseModel

from domain.content.ids import Ref, TreeId
from domain.content.text import count
from domain.recipe import limits
from domain.recipe.format import DEFAULT_RUNS, SUCCESS, Action, Check, Step, Terminal, Work, Workflow
from domain.recipe.recipe import Recipe
from domain.run.evidence import Evidence, Gate

_MOST_EVENTS = 4


class Result(BaseModel):
    """What came of a step."""

    route: str
    tree: TreeId
    headline: str
    last_words: str = ""
    """Of a command that failed."""
    text: Ref
    """All that it said or printed."""
    artifacts: dict[str, Ref] = {}
    notes: int = 0
    """How many of the user's notes its agents were given."""


class Visit(Result):
    step: str
    type: str
    actor: str | None = None
    number: int
    """Among the visits to its step."""
    tree_before: TreeId

    @property
    def is_check(self) -> bool:
        return self.type in ("command", "files_exist")

    @property
    def subject(self) -> TreeId:
        """A check speaks of the tree that it was run on, and anyone else of the tree that they left."""
        return self.tree_before if self.is_check else self.tree

    @property
    def in_short(self) -> str:
        return f"{self.route}: {self.headline}" if self.actor else self.headline if self.is_check else self.route

    @property
    def is_ok(self) -> bool | None:
        """Nothing says which of an action's routes, or of a question's options, is the good one."""
        return None if self.type in ("action", "ask") else self.route == SUCCESS

    def evidence(self, route: str) -> Evidence:
        """On whether the step takes this route."""
        said = self.headline if self.is_check else self.route
        left = f", and it left tree {self.tree[:12]}" if self.tree != self.subject else ""
        return Evidence(
            gate=_gate(self.step, route, self.subject, self.notes),
            holds=self.route == route,
            lines=[f"{self.step}: {said}, on tree {self.subject[:12]}{left}"],
        )


class Trail:
    def __init__(self, recipe: Recipe, earlier: Sequence[Visit] = ()) -> None:
        """What earlier runs of a chain wrote and found still counts, but not against the caps."""
        self._recipe, self._earlier = recipe, earlier
        self.visits: list[Visit] = []

    @property
    def _whole(self) -> list[Visit]:
        return [*self._earlier, *self.visits]

    @property
    def earlier_verdicts(self) -> list[Evidence]:
        """Of agents and people. A command is cheap to run again, and may no longer be the same."""
        judged = [visit for visit in self._earlier if visit.type in ("action", "ask")]
        return [visit.evidence(route) for visit in judged for route in self._recipe.step(visit.step).routes]

    @property
    def last_editor(self) -> Step | None:
        return next(filter(self._recipe.edits, (self._recipe.step(one.step) for one in reversed(self._whole))), None)

    @property
    def step_to_go_back_to(self) -> Step:
        """When a terminal has been reached and there is more to do."""
        return self.last_editor or self._recipe.entry

    @property
    def step_for_notes(self) -> Step | None:
        """None if no agent would get them there."""
        back, has_agents = self.step_to_go_back_to, any(visit.type in ("action", "workflow") for visit in self._whole)
        return back if has_agents and not isinstance(back, Terminal) and not self.cap_reached(back) else None

    @property
    def last_words(self) -> str:
        return "".join(
            f"Last came {last.step}: {last.headline.rstrip('.')}. {last.last_words}" for last in self.visits[-1:]
        ).strip()

    def next_number(self, step: Work) -> int:
        return sum(visit.step == step.name for visit in self.visits) + 1

    def add(self, step: Work, tree_before: TreeId, result: Result) -> Visit:
        about = step.model_dump(include={"type", "actor"}) | {"step": step.name, "number": self.next_number(step)}
        self.visits.append(Visit(**dict(result), **about, tree_before=tree_before))
        return self.visits[-1]

    def cap_reached(self, step: Work) -> str | None:
        """A check in a loop with another kind of step is held by that one's cap, unless it has its own."""
        if len(self.visits) >= limits.VISITS:
            return f"The run has reached the limit of {limits.VISITS} steps"
        if step.max_runs and self.next_number(step) > step.max_runs:
            return f'The step "{step.name}" has run {count(step.max_runs, "time")}, which is its max_runs'
        if not step.max_runs and sum(visit.step == step.name for visit in _last_checks(self.visits)) >= DEFAULT_RUNS:
            return f'The step "{step.name}" has run {DEFAULT_RUNS} times in a loop of commands, the default max_runs'
        return None

    def writers(self, artifact: str) -> list[Visit]:
        return [visit for visit in self._whole if artifact in visit.artifacts]

    def news_for(self, step: Work) -> list[Visit]:
        """What has just happened. One who judges is not told what another agent thinks of its own work."""
        whole = self._whole
        checks = _last_checks(whole)
        before = whole[: len(whole) - len(checks)][-1:]
        told = [visit for visit in before if not visit.actor or self._recipe.edits(step)]
        return told + [visit for visit in checks if visit.route != SUCCESS][-_MOST_EVENTS:]

    def gates(self, terminal: Terminal, tree: TreeId, notes: int = 0) -> dict[str, Gate]:
        """What must hold for the run to pass with this tree, by the step that can show it."""
        if terminal.outcome != SUCCESS:
            return {}
        if (required := self._recipe.gates.get(terminal.name)) is not None:
            of_agents = {step.name for step in self._recipe.steps if isinstance(step, Action | Workflow)}
            return {name: _gate(name, route, tree, notes * (name in of_agents)) for name, route in required.items()}
        successes = [visit for visit in self._whole if visit.type == "command" and visit.route == SUCCESS]
        # A command that changes files, as a formatter does, is not run again for its own changes.
        return {
            last.step: _gate(last.step, SUCCESS, last.subject if last.tree == tree else tree) for last in successes[-1:]
        }

    def checks_to_repeat(self, terminal: Terminal, tree: TreeId, evidence: list[Evidence]) -> list[Check]:
        known = {one.gate for one in evidence}
        steps = [self._recipe.step(name) for name, gate in self.gates(terminal, tree).items() if gate not in known]
        return [step for step in steps if isinstance(step, Check)]


def _last_checks(visits: Sequence[Visit]) -> list[Visit]:
    return list(takewhile(lambda visit: visit.is_check, reversed(visits)))[::-1]


def _gate(step: str, route: str, tree: TreeId, notes: int = 0) -> Gate:
    name = f'the step "{step}"' + ("" if route == SUCCESS else f" with the route {route}")
    return Gate(name=name, subject=tree, notes=notes)
