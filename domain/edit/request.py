"""reviewed-edit's request, and the versions that its change goes through."""

from pydantic import BaseModel

from domain.edit.verdicts import QualityVerdict, SpecVerdict
from domain.run import Ref, TreeId
from domain.run.commands import CommandResult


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

    def rejected_with(self, later: list[Version], *, has_news: bool) -> list[Version]:
        last_verdicts = {one.tree: one for one in (*self.rejected, *later) if one.spec}
        return [one for one in last_verdicts.values() if one.stays_rejected(has_news=has_news)]
