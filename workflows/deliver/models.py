"""deliver's request, with one for each stage, and its keys in a run's JSON."""

from pydantic import BaseModel

from burnish.content.ids import Ref
from burnish.core.commands import CommandResult
from burnish.core.progress import Status
from burnish.core.view import Details, RunView
from burnish.workflows.refine_plan.models import PlanRequest
from burnish.workflows.review_loop.record import ReviewRequest
from burnish.workflows.reviewed_edit.models import EditRequest


class DeliverRequest(BaseModel):
    plan: PlanRequest
    edit: EditRequest
    review: ReviewRequest
    is_planned: bool = False
    """An earlier run refined the plan, and `edit` has it as its task."""


class Stage(BaseModel):
    name: str
    status: Status
    summary: str


class DeliverResult(Details):
    key, live, private = "deliver", {"stages"}, {"refined_plan"}
    stages: list[Stage]
    final_verify: CommandResult | None = None
    refined_plan: Ref | None = None

    def describe(self, view: RunView) -> None:
        view.note_verify(self.final_verify)
