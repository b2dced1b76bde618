"""review-loop's keys in a run's JSON."""

from pydantic import BaseModel

from domain.review.convergence import Round
from domain.review.entry import Entry, State
from domain.review.findings import Fix
from domain.review.proof import Repair
from domain.review.request import Terms
from domain.run import TreeId
from domain.run.details import Details
from domain.run.settings import Severity


class ReviewDetails(Details):
    rounds: list[Round]


class AppliedStandard(BaseModel):
    name: str
    lenses: list[str]
    rules: list[str]
    min_severity: Severity


class ReviewCoverage(BaseModel):
    reviewed: list[str] = []
    skipped: dict[str, str] = {}
    altered_checks: list[str] = []


class ReviewResult(ReviewDetails, Terms):
    findings: list[Entry]
    standard: AppliedStandard
    coverage: ReviewCoverage
    warnings: list[str]

    def ledger_for_later(self, tree: TreeId) -> list[Entry]:
        """The first release did not note where a fix lay, so there the whole change stands in for it."""
        for entry in self.findings:
            if entry.status is State.FIXED and not entry.repair:
                entry.repair = Repair(fix=Fix(finding=entry.id, fixed=True), before=self.base, after=tree)
        return self.findings
