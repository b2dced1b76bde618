"""What review-loop's agents submit."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, StrictBool
from pydantic.json_schema import SkipJsonSchema

from burnish.content.paths import locate
from burnish.core.agent import Authored, ModelInput, Said, ScratchFile, Submission, SubmissionContext
from burnish.core.settings import Severity
from burnish.errors import ToolError

WHOLE_CHANGE = "(the whole change)"
"""The path of an inherited finding that is about no one file."""
_OTHER_SCALE = {"critical": "blocker", "high": "major", "medium": "minor", "low": "nit"}


def weight(severity: Severity) -> int:
    return -get_args(Severity).index(severity)


def _severity(value: object) -> str:
    name = str(value).strip().lower()
    return _OTHER_SCALE.get(name, name)


class Finding(ModelInput):
    path: Said
    line: int | None = None
    symbol: str = Field("", description="The function, class or heading that it is in.")
    severity: Annotated[Severity, BeforeValidator(_severity)]
    claim: Said = Field(description="What is wrong, in one sentence.")
    failure: str = Field("", description="The concrete input or sequence that goes wrong, or the fact contradicted.")

    @property
    def file(self) -> str:
        return self.path.removeprefix("./")

    @property
    def identity(self) -> tuple[str, str, str]:
        """Line numbers move with every fix, so they play no part."""
        return self.file, self.symbol.strip().removesuffix("()"), re.sub(r"\s+", " ", self.claim.lower()).rstrip(".")


class Findings(Submission):
    """Hand in your review. An empty list of findings is a good result when it is true."""

    tool = "submit_findings"
    checked: list[Said] = Field(min_length=1, description="What you examined, and for what.")
    findings: list[Finding]

    def accept(self, context: SubmissionContext) -> Self:
        """A finding with a path that is not there is kept: the fault may be that the file is missing."""
        for finding in self.findings:
            if place := locate(finding.path, context.has_path):
                finding.path, finding.line = place.path, finding.line or place.line
        return self


class Match(ModelInput):
    finding: Said
    same_as: str = Field("", description="The id of the finding that it repeats.")


class Matches(Submission):
    """Name the candidates that repeat another finding. Leave out those that are new."""

    tool = "submit_matches"
    matches: list[Match]

    def accept(self, context: SubmissionContext) -> Self:
        context.require_known((match.finding for match in self.matches), "candidates")
        context.require_known(match.same_as for match in self.matches if match.same_as)
        return self


class Reproduction(ModelInput):
    command: Said = Field(
        max_length=10_000, pattern=r"^[^\x00]*$", description="It fails while the fault is there, and only then."
    )
    files: list[Said] = Field([], description="The files that you made for it, from the repository's root.")
    sources: SkipJsonSchema[list[ScratchFile]] = []
    unusable: SkipJsonSchema[str] = ""
    """Why it cannot be run anywhere but in the scratch copy."""

    def taken_out(self, context: SubmissionContext) -> Self:
        try:
            sources, unusable = context.take_from_scratch(self.command, self.files), ""
        except ToolError as error:
            if not context.was_sent_back:  # The second time, the ruling is worth more than its reproduction.
                raise
            sources, unusable = [], str(error)
        return self.model_copy(update={"sources": sources, "unusable": unusable})


class Ruling(Submission):
    """Give your ruling on the finding."""

    tool = "submit_ruling"
    ruling: Literal["confirmed", "refuted", "pre_existing", "undecided", "judgement"]
    reason: Said = Field(description="The failure path or checked fact, what refutes it, or the choice to be made.")
    severity: Annotated[Severity, BeforeValidator(_severity)] | None = Field(None, description="Only to correct it.")
    claim: str = Field("", description="Only to correct it: what is really wrong, in one sentence.")
    failure: str = Field("", description="Only to correct it: the input or sequence that really goes wrong.")
    reproduction: Reproduction | None = Field(None, description="Only if you can run commands, and it failed for you.")

    def accept(self, context: SubmissionContext) -> Self:
        self.reproduction = self.reproduction and self.reproduction.taken_out(context)
        return self

    def overruled(self, why: str) -> Self:
        return self.model_copy(update={"ruling": "confirmed", "reason": f"{why} The skeptic said: {self.reason}"})


class Fix(ModelInput):
    finding: Said
    fixed: StrictBool
    regression_command: str = Field(
        "", pattern=r"^[^\x00]*$", description="A command that fails without this fix and passes with it."
    )
    test_files: list[Said] = Field([], description="The test files that the command needs; never the fix itself.")
    dispute: str = Field("", description="If the finding is wrong, leave it unfixed and say here what shows that.")


class Fixes(Authored):
    """Finish your work, and say for each finding whether you fixed it."""

    tool = "submit_fixes"
    notes: Said = Field(description="What you changed and why, and which checks you ran.")
    security_boundary: StrictBool = Field(
        False, description="Always say: did you touch login, secrets, access rules, sandbox limits or outbound data?"
    )
    fixes: list[Fix]

    def accept(self, context: SubmissionContext) -> Self:
        context.require_known(fix.finding for fix in self.fixes)
        if "security_boundary" not in self.model_fields_set:
            if not context.was_sent_back:
                raise ToolError("security_boundary: say true or false")
            self.security_boundary = True  # Silence is not a no, and a yes costs only a round.
        return self
