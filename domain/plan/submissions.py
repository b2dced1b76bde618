"""What refine-plan's agents submit."""

import re
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from domain.agent.submission import ModelInput, Said, Submission, require_known
from domain.plan.request import Draft, companion_fault

_FOCUSES = {
    "completeness": ("ux", "technical", "behaviour"),
    "correctness": ("facts", "structure", "traceability"),
}
_FOCUS_STEMS = {
    "ux": "ux",
    "tech": "technical",
    "beha": "behaviour",
    "fact": "facts",
    "stru": "structure",
    "trac": "traceability",
}


def _focus(value: object) -> object:
    """Accept "UX", "Technical decisions" and "behavior" for what they plainly mean."""
    return _FOCUS_STEMS.get(value.strip().lower()[:4], value) if isinstance(value, str) else value


class PlanFinding(ModelInput, coerce_numbers_to_str=True):
    kind: Literal["completeness", "correctness"]
    focus: Annotated[
        Literal["ux", "technical", "behaviour", "facts", "structure", "traceability"], BeforeValidator(_focus)
    ]
    title: Said
    description: Said
    evidence: str = Field(
        "", description="What you read that shows it: file and line, or the plan's or ticket's words."
    )
    resolution: Literal["auto", "user"]
    question: str = Field("", description="The one specific thing to ask. Required when the resolution is user.")
    options: list[Said] = []
    recommended: str = Field("", description="The option that you would choose, in its exact words.")

    @model_validator(mode="after")
    def _goes_to_the_right_party(self) -> Self:
        if self.focus not in _FOCUSES[self.kind]:
            raise ValueError(f"a {self.kind} finding has one of the focuses {', '.join(_FOCUSES[self.kind])}")
        if self.focus == "ux" and self.resolution == "auto":
            raise ValueError("UX is the user's to decide: set the resolution to user and ask a question")
        if self.focus in ("facts", "structure") and self.resolution == "user":
            raise ValueError("facts and structure are settled from the code: set the resolution to auto")
        if self.resolution == "user" and not self.question.strip():
            raise ValueError("a finding for the user needs a question")
        return self


class Coverage(ModelInput, coerce_numbers_to_str=True):
    requirement: Said
    step: str = Field("", description="The step of the plan that meets it, if any.")
    status: Annotated[Literal["Covered", "Gap", "Partial"], BeforeValidator(lambda value: str(value).capitalize())]


class PlanReview(Submission):
    """Hand in your review of the plan."""

    tool = "submit_plan_review"
    summary: Said = Field(description="At most three sentences.")
    findings: list[PlanFinding] = []
    coverage: list[Coverage] = Field([], description="One row for each requirement of the ticket.")

    @field_validator("summary")
    @classmethod
    def _three_sentences(cls, summary: str) -> str:
        return " ".join(re.split(r"(?<=[.!?])\s+(?=[A-Z])", summary)[:3])

    @model_validator(mode="after")
    def _gaps_are_findings(self) -> Self:
        if not self.findings and any(row.status != "Covered" for row in self.coverage):
            raise ValueError("a requirement that is not covered needs a traceability finding")
        return self

    def by_id(self) -> dict[str, PlanFinding]:
        numbers: Counter[str] = Counter()
        found = {}
        for finding in self.findings:
            letter = "C" if finding.kind == "completeness" else "X"
            numbers[letter] += 1
            found[f"{letter}{numbers[letter]}"] = finding
        return found


class PlanChange(ModelInput):
    finding: Annotated[Said, BeforeValidator(lambda value: str(value).partition(":")[0])] = Field(description="Its id.")
    resolution: Said = Field(description="What the plan now says about it, and in which step.")
    quote: str = Field(
        "", description="Only for a question that the user's free text answers: the exact words of it that do so."
    )


class Revision(Submission):
    """Hand in the revised plan, accounting for every finding."""

    tool = "submit_revision"
    changes: list[PlanChange]

    @model_validator(mode="after")
    def _is_complete(self, info: ValidationInfo) -> Self:
        if not info.context:
            return self
        resolved = [change.finding for change in self.changes]
        require_known(resolved, info)
        if missing := [name for name in info.context["findings"] if name not in resolved]:
            raise ValueError(f"these findings are not accounted for: {', '.join(missing)}")
        draft = Draft.model_validate_json(info.context["draft"])
        if draft.companion is not None and (fault := companion_fault(draft.companion)):
            raise ValueError(f"the companion is invalid; mend it with edit_plan: {fault}")
        return self
