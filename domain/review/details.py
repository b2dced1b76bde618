"""review-loop's keys in a run's JSON."""

from pydantic import BaseModel

from domain.review.convergence import Round
from domain.review.ledger import Entry
from domain.review.request import Terms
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
