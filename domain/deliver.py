"""deliver's request: one for each stage, all frozen at the start."""

from pydantic import BaseModel

from domain.edit import EditRequest
from domain.plans import PlanRequest
from domain.review import ReviewRequest


class DeliverRequest(BaseModel):
    plan: PlanRequest
    edit: EditRequest
    review: ReviewRequest
