"""What refine-plan is asked, the plan as its reviser edits it, and what its agents submit."""

import re
from collections import Counter
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from burnish.content.ids import Ref
from burnish.content.markdown import sections
from burnish.content.text import one_line
from burnish.core.agent import ModelInput, Said, Submission, SubmissionContext
from burnish.core.questions import AnswerSheet, Asking, Question
from burnish.core.view import Details, RunView
from burnish.errors import ToolError, explain


class Draft(BaseModel):
    """The reviser's copy."""

    plan: str
    companion: str | None

    def reads_like(self, other: "Draft") -> bool:
        return f"{self.plan} {self.companion}".split() == f"{other.plan} {other.companion}".split()


class PlanStep(BaseModel, coerce_numbers_to_str=True):
    id: str = Field(min_length=1)
    title: str
    description: str = ""
    files: list[Any] = []
    acceptance_criteria: list[Any] | str = Field([], alias="acceptanceCriteria")
    depends_on: list[str] = Field([], alias="dependsOn")


class Companion(BaseModel):
    overview: Any = ""
    steps: list[PlanStep]
    risks: list[Any] = []
    questions: list[Any] = []

    @model_validator(mode="after")
    def _steps_can_be_ordered(self) -> Self:
        ids = Counter(step.id for step in self.steps)
        if repeated := [name for name, times in ids.items() if times > 1]:
            raise ValueError(f"step ids are not unique: {', '.join(repeated)}")
        if unknown := [name for step in self.steps for name in step.depends_on if name not in ids]:
            raise ValueError(f"dependsOn names unknown steps: {', '.join(unknown)}")
        try:
            TopologicalSorter({step.id: step.depends_on for step in self.steps}).prepare()
        except CycleError as error:
            raise ValueError(f"the steps depend on each other in a cycle: {' -> '.join(error.args[1])}") from error
        return self


def companion_fault(text: str) -> str | None:
    try:
        Companion.model_validate_json(text)
    except ValidationError as error:
        return explain(error)
    return None


_FOCUSES = {
    "completeness": ("ux", "technical", "behaviour"),
    "correctness": ("facts", "structure", "traceability"),
}
_FOCUS_STEMS = {focus[:4]: focus for focuses in _FOCUSES.values() for focus in focuses}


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

    @property
    def fault(self) -> str | None:
        """Why it would go to the wrong party."""
        if self.focus not in _FOCUSES[self.kind]:
            return f"a {self.kind} finding has one of the focuses {', '.join(_FOCUSES[self.kind])}"
        if self.focus == "ux" and self.resolution == "auto":
            return "UX is the user's to decide: set the resolution to user and ask a question"
        if self.focus in ("facts", "structure") and self.resolution == "user":
            return "facts and structure are settled from the code: set the resolution to auto"
        if self.resolution == "user" and not self.question.strip():
            return "a finding for the user needs a question"
        return None


class Coverage(ModelInput, coerce_numbers_to_str=True):
    requirement: Said
    step: str = Field("", description="The step of the plan that meets it, if any.")
    status: Annotated[Literal["Covered", "Gap", "Partial"], BeforeValidator(lambda value: str(value).capitalize())]
    finding: str = Field("", description="For a Gap or a Partial: the title of your finding about it.")
    """Once accepted, that finding's id."""

    def as_finding(self) -> PlanFinding:
        extent = "does not cover" if self.status == "Gap" else "covers only part of"
        return PlanFinding(
            kind="correctness",
            focus="traceability",
            resolution="auto",
            title=self.requirement,
            description=f"The plan {extent} this requirement of the ticket.",
            evidence=f"Coverage: {self.status}, step {self.step or 'none'}.",
        )


class PlanReview(Submission):
    """Hand in your review of the plan."""

    tool = "submit_plan_review"
    summary: Said = Field(description="At most three sentences.")
    findings: list[PlanFinding] = Field(description="Empty if the plan is sound.")
    coverage: list[Coverage] = Field(
        description="One row for each requirement of the ticket.", json_schema_extra={"minItems": 1}
    )

    def accept(self, context: SubmissionContext) -> Self:
        if not self.coverage:
            raise ToolError("coverage: give one row for each requirement of the ticket")
        if faults := [f"findings.{number}: {one.fault}" for number, one in enumerate(self.findings) if one.fault]:
            raise ToolError("; ".join(faults))
        self.summary = " ".join(re.split(r"(?<=[.!?])\s+(?=[A-Z])", self.summary)[:3])
        return self.with_gaps_as_findings()

    def with_gaps_as_findings(self) -> Self:
        """Each row that is not covered names its finding by id, and gets a new one if it had none."""
        review, known = self.model_copy(deep=True), self.by_id()
        ids = {key.casefold(): name for name, finding in known.items() for key in (name, finding.title)}
        next_number = sum(name.startswith("X") for name in known) + 1
        for row in review.coverage:
            row.finding = ids.get(row.finding.strip().casefold(), "")
            if row.status != "Covered" and not row.finding:
                review.findings.append(row.as_finding())
                row.finding, next_number = f"X{next_number}", next_number + 1
        return review

    @property
    def is_whole(self) -> bool:
        """The first release took an omission for an empty list. Its rows are known by having no `finding`."""
        return bool(self.coverage) and bool(self.findings or "finding" in self.coverage[0].model_fields_set)

    def followed_by(self, later: "PlanReview") -> "PlanReview":
        """The later review, with the findings of both. The earlier ones keep their ids."""
        titles = {name: finding.title for name, finding in later.by_id().items()}
        rows = [row.model_copy(update={"finding": titles.get(row.finding, "")}) for row in later.coverage]
        return PlanReview(summary=later.summary, findings=self.findings + later.findings, coverage=rows)

    def by_id(self) -> dict[str, PlanFinding]:
        numbers: Counter[str] = Counter()
        found = {}
        for finding in self.findings:
            letter = "C" if finding.kind == "completeness" else "X"
            numbers[letter] += 1
            found[f"{letter}{numbers[letter]}"] = finding
        return found

    def questions(self) -> dict[str, Question]:
        asked = [Question(id=name, **dict(one)) for name, one in self.by_id().items() if one.resolution == "user"]
        for question in asked:
            if question.recommended not in question.options:
                question.recommended = question.spell_out(question.recommended.strip())
        return {question.id: question for question in asked}


class PlanChange(ModelInput):
    finding: Annotated[Said, BeforeValidator(lambda value: str(value).partition(":")[0])] = Field(description="Its id.")
    resolution: Said = Field(description="What the plan now says about it, and in which step.")
    quote: str = Field(
        "", description="Only for a question that the user's free text answers: the exact words of it that do so."
    )
    no_edit_needed: Annotated[str, AfterValidator(str.strip)] = Field(
        "", description="Only if you made no edit for this finding: why the plan is right as it stands."
    )


class Revision(Submission):
    """Hand in the revised plan, accounting for every finding."""

    tool = "submit_revision"
    changes: list[PlanChange]

    def accept(self, context: SubmissionContext) -> Self:
        resolved = [change.finding for change in self.changes]
        context.require_known(resolved)
        if missing := [name for name in context.ids["findings"] if name not in resolved]:
            raise ToolError(f"these findings are not accounted for: {', '.join(missing)}")
        draft = Draft.model_validate_json(context.draft or "")
        if draft.reads_like(Draft.model_validate_json(context.first_draft or "")) and self.edits_claimed:
            raise ToolError(
                f"the plan is unchanged; for each of {', '.join(self.edits_claimed)}, make the change with edit_plan, "
                "or say in no_edit_needed why it needs none"
            )
        if draft.companion is not None and (fault := companion_fault(draft.companion)):
            raise ToolError(f"the companion is invalid; mend it with edit_plan: {fault}")
        return self

    @property
    def edits_claimed(self) -> list[str]:
        return [change.finding for change in self.changes if not change.no_edit_needed]

    def settles(self, findings: Iterable[str], *, is_edited: bool) -> bool:
        return {change.finding for change in self.changes} >= set(findings) and (is_edited or not self.edits_claimed)

    def left_open(self, sheet: AnswerSheet) -> list[Question]:
        """A question counts as answered by the free text only if the reviser can quote the answer from it."""
        text = one_line(sheet.text).lower()
        quoted = {one.finding for one in self.changes if (quote := one_line(one.quote)) and quote.lower() in text}
        return [question for question in sheet.unanswered if question.id not in quoted]

    def account_of(self, finding: str) -> str:
        return " ".join(
            f"No edit needed: {change.no_edit_needed}" if change.no_edit_needed else change.resolution
            for change in self.changes
            if change.finding == finding
        )


_ORCHESTRATION_SECTIONS = {"overview", "steps", "dependencies", "risks", "questions"}
# Web frameworks name folders and files (group), (.)intercepted, [id], [[...slug]], +page and $id.
_BRACKETED = r"\[\[?[\w.=-]+\]\]?|\([\w.-]+\)(?=/|\w)"
_FIRST_NAME = rf"(?:[\w.@-]+|(?:{_BRACKETED})(?=/))"
_PATH = re.compile(rf"(?<![\w/.:@~-])(/?{_FIRST_NAME}(?:/(?:[\w.@+$-]|{_BRACKETED})+)*/?)")
_FILE_NAME = re.compile(r"/[^/]*\.[a-z][a-z0-9]{0,9}$|[\w-]{2}\.[a-z]$|\w\.[a-z][a-z0-9]{1,4}$")


class PlanRequest(BaseModel):
    plan_path: Path
    plan: Ref
    companion: Ref | None
    draft: Ref
    orchestration: bool
    ticket_source: str
    ticket: Ref
    out: Path
    slug: str
    named_paths: Ref
    """Which of the paths that the plan names exist, as a list for the reviewer."""
    rules: dict[str, Ref] = {}
    unsettled: list[PlanFinding] = []
    """What an earlier run found, and ended before it had revised the plan for."""
    answers: dict[str, str] = {}
    assumed: list[str] = []


def is_orchestration_plan(name: str, text: str) -> bool:
    words = {word for section in sections(text) for word in re.findall("[a-z]+", section.title.lower())[:3]}
    return name.lower().endswith("orchestration-plan.md") or words >= _ORCHESTRATION_SECTIONS


def named_paths(text: str) -> list[str]:
    """What looks like a path: a file name with an ending, a folder with its slash, or a slashed name set as code."""
    in_code = set(re.findall(r"`([^`\n]+)`", text))
    spaced = [span for span in sorted(in_code) if re.fullmatch(r"[\w.-]+/[\w ./-]+\.\w+", span)]
    words = (word.rstrip(".") for word in _PATH.findall(text.replace("](", "] (")))
    paths = [
        word for word in words if _FILE_NAME.search(word) or word.endswith("/") or ("/" in word and word in in_code)
    ]
    return list(dict.fromkeys([*paths, *spaced]))


class NamedPlanFinding(PlanFinding):
    id: str


class PlanResult(Details, Asking):
    key, private = "refine_plan", {"answered_in_words"}
    live = {*Asking.model_fields, "plan", "review", "revised", "revised_companion"}
    plan: Path
    review: Path | None = None
    revised: Path | None = None
    revised_companion: Path | None = None
    plan_findings: list[NamedPlanFinding]
    findings_settled: bool = True
    """A revised plan may have been reviewed again since. The first release did not say, and reviewed it only once."""
    answered_in_words: list[str] = []

    def describe(self, view: RunView) -> None:
        asked, settled = [one for one in self.plan_findings if one.question], {*self.answers, *self.answered_in_words}
        view.assumptions += [f"{one.question} {one.recommended}" for one in asked if one.id in self.assumed]
        if self.revised:
            left = (one for one in asked if one.resolution == "user" and one.id not in settled)
            view.about.questions = [f"{one.id} is open: {one.question}" for one in left]
