"""A run as people and programs see it: the object that `--json` prints."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from burnish.content.ids import Ref, TreeId
from burnish.core.progress import Details, Status, Step
from burnish.core.record import Note
from burnish.core.spend import Usage


class AgentStatus(BaseModel):
    """Where an agent is. Written to the run's folder each turn."""

    name: str
    title: str
    started: datetime
    turn: int
    action: str
    head: Ref
    tree: TreeId


class RunView(BaseModel):
    run: str
    workflow: str
    title: str
    repo: str
    status: Status
    step: str
    summary: str
    evidence: list[str]
    yours: list[str]
    next: str | None
    branch: str | None
    branch_warning: str | None = None
    tree: TreeId
    report: str | None
    usage: Usage
    ui_url: str | None
    started: datetime
    finished: datetime | None
    steps: list[Step]
    ignored: list[str]
    continues: list[str] = []
    notes: list[Note] = []
    agents: list[AgentStatus] = []
    delays: list[str] = []
    """Why an open run is not moving."""
    details: Details = Field(exclude=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(
            mode="json", exclude={"agents": {"__all__": {"head", "tree"}}}
        ) | self.details.model_dump(mode="json")
