"""deliver's request, with one for each stage, and its keys in a run's JSON."""

from pydantic import BaseModel

from domain.edit.request import EditRequest
from domain.plan.request import PlanRequest
from domain.review.record import ReviewRequest
from domain.run import Status
from domain.run.commands import CommandResult
from domain.run.details import Details


class DeliverRequest(BaseModel):
    plan: PlanRequest
    edit: EditRequest
    review: ReviewRequest


class Stage(BaseModel):
    name: str
    status: Status
    summary: str


class DeliverDetails(Details):
    stages: list[Stage]


class DeliverResult(DeliverDetails):
    final_verify: CommandResult | None = None
