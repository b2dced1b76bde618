"""What review-loop's agents submit."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, StrictBool

from domain.agent.submission import Circumstances, ModelInput, Said, Submission
from domain.content.locations import locate
from domain.errors import ToolError
from domain.run.settings import Severity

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

    def accept(self, circumstances: Circumstances) -> Self:
        for finding in self.findings:
            if place := locate(finding.path, circumstances.has_path):
                finding.path, finding.line = place.path, finding.line or place.line
            elif (
                not circumstances.was_sent_back
            ):  # A finding is not lost for its path: the fault may be a missing file.
                raise ToolError(f"{finding.path} does not exist; give the file at fault, from the repository's root")
        return self


class Match(ModelInput):
    finding: Said
    same_as: str = Field("", description="The id of the finding that it repeats.")


class Matches(Submission):
    """Name the candidates that repeat another finding. Leave out those that are new."""

    tool = "submit_matches"
    matches: list[Match]

    def accept(self, circumstances: Circumstances) -> Self:
        circumstances.require_known((match.finding for match in self.matches), "candidates")
        circumstances.require_known(match.same_as for match in self.matches if match.same_as)
        return self


class Ruling(Submission):
    """Give your ruling on the finding."""

    tool = "submit_ruling"
    ruling: Literal["confirmed", "refuted", "undecided", "judgement"]
    reason: Said = Field(description="The failure path or checked fact, what refutes it, or the choice to be made.")


class Fix(ModelInput):
    finding: Said
    fixed: StrictBool
    regression_command: str = Field(
        "", pattern=r"^[^\x00]*$", description="A command that fails without this fix and passes with it."
    )
    test_files: list[Said] = Field([], description="The test files that the command needs; never the fix itself.")


class Fixes(Submission):
    """Finish your work, and say for each finding whether you fixed it."""

    tool = "submit_fixes"
    notes: Said = Field(description="What you changed and why, and which checks you ran.")
    security_boundary: StrictBool = Field(
        False, description="Always say: did you touch login, secrets, access rules, sandbox limits or outbound data?"
    )
    fixes: list[Fix]

    def accept(self, circumstances: Circumstances) -> Self:
        circumstances.require_known(fix.finding for fix in self.fixes)
        if "security_boundary" not in self.model_fields_set:
            if not circumstances.was_sent_back:
                raise ToolError("security_boundary: say true or false")
            self.security_boundary = True  # Silence is not a no, and a yes costs only a round.
        return self
