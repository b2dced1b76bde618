"""deliver's request, with one for each stage, its keys in a run's JSON, and how its ending is told."""

from collections.abc import Mapping

from pydantic import BaseModel

from burnish.content.ids import Ref
from burnish.content.text import one_line
from burnish.core.commands import CommandResult
from burnish.core.progress import Conclusion, Next, Outcome, Status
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


def stopped_at(stages: Mapping[str, Outcome]) -> Conclusion:
    name, stage = list(stages.items())[-1]
    summary = f"Stopped at {name}. {stage.summary}"
    return Conclusion(status=stage.status, summary=summary, evidence=stage.evidence, yours=_yours(stages))


def conclude(stages: Mapping[str, Outcome], verify: CommandResult, gaps: list[str], run: str) -> Conclusion:
    status = Status.FAILED
    if not verify.passed:
        summary = (
            f"Every stage passed, but verify did not pass on the final tree ({verify.ending}). {verify.last_words}"
        )
    elif gaps:
        summary = f"After the review's fixes the change no longer meets the ticket: {one_line('; '.join(gaps), 400)}"
    else:
        status = Status.PASSED
        summary = "The plan was refined, the edit approved, the review converged, and verify passed on the final tree."
    return Conclusion(
        status=status,
        summary=summary,
        evidence=[f"verified tree {verify.tree[:12]}"],
        yours=[*_yours(stages), *gaps],
        next=Next.APPLY.of(run),
    )


def _yours(stages: Mapping[str, Outcome]) -> list[str]:
    return [line for stage in stages.values() for line in stage.yours]
