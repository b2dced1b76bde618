"""One visit to a step, and what it is evidence of."""

from pydantic import BaseModel

from domain.content.ids import Ref, TreeId
from domain.recipe.format import SUCCESS
from domain.run.evidence import Evidence, Gate


class Occasion(BaseModel):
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
    changed: str = ""
    """The files that a command changed, as people are told."""
    caveats: list[str] = []
    """What a command's result may rest on besides the code, or a built-in workflow's own evidence."""


class Visit(Result, Occasion):
    @classmethod
    def of(cls, occasion: Occasion, result: Result) -> "Visit":
        return cls(**dict(occasion), **dict(result))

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

    def evidence(self, route: str) -> Evidence:
        """On whether the step takes this route."""
        gate = gate_of(self.step, route, self.subject, self.notes)
        return Evidence(gate=gate, holds=self.route == route, lines=[self.line, *self.caveats])


def gate_of(step: str, route: str, tree: TreeId, notes: int = 0) -> Gate:
    name = f'the step "{step}"' + ("" if route == SUCCESS else f" with the route {route}")
    return Gate(name=name, subject=tree, notes=notes)
