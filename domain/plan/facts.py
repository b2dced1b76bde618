"""What refine-plan's agents are told."""

from domain.agent.facts import Facts
from domain.plan.answers import AnswerSheet
from domain.plan.request import PlanRequest
from domain.plan.submissions import Coverage, PlanFinding


class PlanFacts(Facts):
    request: PlanRequest


class RevisionFacts(PlanFacts):
    findings: dict[str, PlanFinding]
    sheet: AnswerSheet
    coverage: list[Coverage] = []
