"""What reviewed-edit is asked, what its agents submit, and the versions that its change goes through."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field, StrictBool

from burnish.content.ids import Ref, TreeId
from burnish.content.text import headline
from burnish.core.agent import Authored, ModelInput, Said, Submission, SubmissionContext
from burnish.core.commands import CommandResult
from burnish.core.view import Details, RunView
from burnish.errors import ToolError


class Notes(Authored):
    """Finish your work and hand it in."""

    tool = "submit_notes"
    notes: Said = Field(description="What the whole change does and why, file by file, and how you checked it.")
    assumptions: list[Said] | None = Field(
        None, description="Each reading that you chose where the task was unclear, for the user to check. May be empty."
    )


class Shown(ModelInput):
    criterion: Said
    evidence: Said = Field(description="The file and lines that meet it, what you ran and saw, or what is missing.")


class SpecVerdict(Submission):
    """Give your verdict on whether every requirement is met."""

    tool = "submit_spec_verdict"
    criteria: list[Shown] = Field([], description="Every requirement, each with your evidence. Always give these.")
    compliant: StrictBool
    gaps: list[Said] = Field([], description="Each unmet requirement and what is missing. Empty when compliant.")

    def accept(self, context: SubmissionContext) -> Self:
        if self.compliant and self.gaps:
            raise ToolError("a compliant change has no gaps: set compliant to false, or leave the gaps out")
        if not self.compliant and not self.gaps:
            raise ToolError("a change that is not compliant needs at least one gap")
        return self

    @classmethod
    def of_parts(cls, parts: Sequence[Self]) -> Self:
        gaps = list(dict.fromkeys(gap for part in parts for gap in part.gaps))
        criteria = [one for part in parts for one in part.criteria]
        return cls(criteria=criteria, compliant=all(part.compliant for part in parts), gaps=gaps)


class QualityVerdict(Submission):
    """Give your verdict on the quality of the change."""

    tool = "submit_quality_verdict"
    approved: StrictBool
    issues: list[Said] = Field([], description="Each problem, with its file, function and line.")
    fixes: list[Said] = Field([], description="The change that would resolve each issue.")

    def accept(self, context: SubmissionContext) -> Self:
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


class Version(BaseModel):
    """One tree, with its notes and with the verdicts that belong to it and to no other."""

    tree: TreeId
    notes: str
    assumptions: list[str] | None = None
    """None if the writer gave no list, and any are in its notes."""
    spec: SpecVerdict | None = None
    quality: QualityVerdict | None = None
    verify: CommandResult | None = None

    @property
    def account(self) -> str:
        """The notes and the assumptions, as one text."""
        return "\n\n".join([self.notes, *(f"Assumption: {line}" for line in self.assumptions or [])])

    @property
    def approved(self) -> bool:
        return bool(self.spec and self.spec.compliant and self.quality and self.quality.approved)

    def stays_rejected(self, *, has_news: bool) -> bool:
        """A note changes the criteria, so it voids a spec review's objections. The quality reviewer never sees it."""
        return bool(self.spec and self.objections) and not self.approved and not (has_news and self.quality is None)

    @property
    def objections(self) -> list[str]:
        gaps = self.spec.gaps if self.spec else []
        issues = self.quality.issues if self.quality and not self.quality.approved else []
        failure = [f"verify did not pass ({self.verify.ending})"] if self.verify and not self.verify.passed else []
        return gaps + issues + failure


class EditRequest(BaseModel):
    title: str
    task: Ref
    criteria: Ref
    verify: str
    from_plan: bool = False
    instructions: dict[str, Ref] = {}
    goes_on_from: Version | None = None
    """An earlier run's last version, which takes the implementer's place."""
    rejected: list[Version] = []
    """What reviewers turned down in the earlier runs of its chain."""
    earlier_notes: str = ""
    assumed: list[str] = []
    """What those runs assumed. Its writers are shown that, and say what still holds."""

    def rejected_with(self, later: list[Version], *, has_news: bool) -> list[Version]:
        last_verdicts = {one.tree: one for one in (*self.rejected, *later) if one.spec}
        return [one for one in last_verdicts.values() if one.stays_rejected(has_news=has_news)]


_MET = {True: "all are met", False: "some are not met"}
_APPROVED = {True: "approved it", False: "asked for changes"}


class EditResult(Details):
    key, private = "reviewed_edit", {"request"}
    request: EditRequest
    versions: list[Version]
    verify: CommandResult | None = None
    verify_at_start: CommandResult | None = None

    @property
    def last_version(self) -> Version | None:
        """The last tree, with its last verdicts. A fix that leaves a tree as it was, or brings it back, clears none."""
        same = [version for version in reversed(self.versions) if version.tree == self.versions[-1].tree]
        return next((version for version in same if version.spec), same[0]) if same else None

    @property
    def assumptions(self) -> list[str]:
        """Each writer's list replaces the one before."""
        lists = [self.request.assumed, *(one.assumptions for one in self.versions if one.assumptions is not None)]
        return lists[-1]

    def describe(self, view: RunView) -> None:
        about = view.about
        about.task = self.request.task
        view.note_verify(self.verify)
        view.assumptions = [line for line in view.assumptions if line not in self.request.assumed] + self.assumptions
        if not (last := self.last_version):
            return
        first, about.notes = self.versions[0], self.versions[-1].notes
        if first.assumptions is None and first.notes != headline(first.notes):
            about.unlisted_assumptions = first.notes
        when = "" if last.tree == view.tree else ", before its last edits,"
        if last.spec:
            about.checked.append(f"A model checked it{when} against its requirements: {_MET[last.spec.compliant]}.")
            about.open += last.spec.gaps
        if last.quality:
            about.checked.append(f"Another reviewed its quality{when} and {_APPROVED[last.quality.approved]}.")
            about.open += last.quality.issues
        if last.quality and last.quality.approved:
            view.yours += [f"The quality reviewer approved, but raised this: {one}" for one in last.quality.issues]
