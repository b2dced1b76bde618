"""refine-plan's keys in a run's JSON."""

from pathlib import Path

from domain.plan.answers import Question
from domain.plan.submissions import PlanFinding
from domain.run.details import Details


class PlanDetails(Details):
    plan: Path
    review: Path | None = None
    revised: Path | None = None
    revised_companion: Path | None = None
    questions: list[Question] = []
    """Those that are being asked now."""
    answers: dict[str, str] = {}
    assumed: list[str] = []
    answer_text: str = ""


class NamedPlanFinding(PlanFinding):
    id: str


class PlanResult(PlanDetails):
    plan_findings: list[NamedPlanFinding]
