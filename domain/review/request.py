"""review-loop's request."""

from typing import Any

from pydantic import BaseModel, Field

from domain.review.dismissals import Dismissal
from domain.review.entry import Entry
from domain.review.facts import Purpose
from domain.review.standard import Standard
from domain.run import Ref, TreeId


class Terms(BaseModel):
    """What a later run takes over with the ledger."""

    base: TreeId
    description: str = ""
    """What the author says the change does: a pull request's title and text."""
    intent: Ref | None = None
    """What the change is for."""
    must_be_green: bool = False
    """The change was made to pass verify, so a base that fails it too is no excuse."""
    is_pull_request: bool = Field(default_factory=lambda given: bool(given["description"]))
    """The first release did not say, but only a pull request had a description."""
    before_applying: list[str] = []
    """The commands that bring the user's checkout to what this run starts from."""
    follows_fixes: bool = False
    """Whether those commands apply an earlier run's work."""


class ReviewRequest(Terms):
    standard: Standard
    fix: bool = True
    runs_commands: bool = True
    findings: list[Entry] = []
    """Inherited from a pull request, or carried over from an earlier run."""
    dismissals: list[Dismissal] = []

    @property
    def purpose(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Purpose.model_fields}
