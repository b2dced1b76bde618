"""What reviewed-edit's agents submit."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, StrictBool

from domain.agent.submission import Circumstances, Said, Submission
from domain.errors import ToolError


class Notes(Submission):
    """Finish your work and hand it in."""

    tool = "submit_notes"
    notes: Said = Field(description="What the whole change does and why, file by file, and how you checked it.")
    assumptions: list[Said] | None = Field(
        None, description="Each reading that you chose where the task was unclear, for the user to check. May be empty."
    )


class SpecVerdict(Submission):
    """Give your verdict on whether every requirement is met."""

    tool = "submit_spec_verdict"
    compliant: StrictBool
    gaps: list[Said] = Field([], description="Each unmet requirement and what is missing. Empty when compliant.")

    def accept(self, circumstances: Circumstances) -> Self:
        if self.compliant and self.gaps:
            raise ToolError("a compliant change has no gaps: set compliant to false, or leave the gaps out")
        if not self.compliant and not self.gaps:
            raise ToolError("a change that is not compliant needs at least one gap")
        return self

    @classmethod
    def of_parts(cls, parts: Sequence[Self]) -> Self:
        gaps = list(dict.fromkeys(gap for part in parts for gap in part.gaps))
        return cls(compliant=all(part.compliant for part in parts), gaps=gaps)


class QualityVerdict(Submission):
    """Give your verdict on the quality of the change."""

    tool = "submit_quality_verdict"
    approved: StrictBool
    issues: list[Said] = Field([], description="Each problem, with its file, function and line.")
    fixes: list[Said] = Field([], description="The change that would resolve each issue.")

    def accept(self, circumstances: Circumstances) -> Self:
        if not self.approved and not self.issues:
            raise ToolError("a rejection needs at least one issue")
        return self

    @classmethod
    def of_parts(cls, parts: Sequence[Self]) -> Self:
        deciding = [part for part in parts if not part.approved] or parts
        return cls(
            approved=all(part.approved for part in parts),
            issues=list(dict.fromkeys(issue for part in deciding for issue in part.issues)),
            fixes=list(dict.fromkeys(fix for part in deciding for fix in part.fixes)),
        )
