"""The versions that an edit has gone through, what may be tried next, and how its ending is told."""

from pydantic import BaseModel

from domain.content.text import count, one_line
from domain.edit.details import EditResult
from domain.edit.request import Version
from domain.run import Conclusion, Status, TreeId
from domain.run.commands import CommandResult
from domain.run.next_steps import Next

SPEC = "spec review"
QUALITY = "quality review"


class EditRecord(BaseModel):
    run: str
    start: TreeId
    max_fixes: int
    max_verify_fixes: int
    rejected_earlier: list[TreeId] = []
    versions: list[Version] = []

    def may_fix(self, version: Version) -> bool:
        verifies = sum(one.verify is not None for one in self.versions)
        return len(self.versions) <= self.max_fixes and (not version.verify or verifies <= self.max_verify_fixes)

    def dead_end(self, before: Version, fixed: Version) -> str | None:
        if fixed.tree == before.tree:
            return "The fix changed nothing"
        earlier = [self.start, *self.rejected_earlier, *(version.tree for version in self.versions[:-1])]
        return "The fix brought back an earlier tree" if fixed.tree in earlier else None

    def result(self, tree: TreeId, at_start: CommandResult | None) -> EditResult:
        verify = next((one.verify for one in reversed(self.versions) if one.tree == tree and one.spec), None)
        return EditResult(versions=self.versions, verify=verify, verify_at_start=at_start)

    def passed(self) -> Conclusion:
        fixes = f" after {count(len(self.versions) - 1, 'fix', 'fixes')}" if len(self.versions) > 1 else ""
        return Conclusion(
            status=Status.PASSED,
            summary=f"The spec review and the quality review approved{fixes}, and verify passed.",
            evidence=[f"reviewed and verified tree {self.versions[-1].tree[:12]}"],
            next=Next.APPLY.of(self.run),
        )

    def nothing_changed(self) -> Conclusion:
        summary = f"The implementer changed nothing. Its notes: {one_line(self.versions[-1].notes, 400)}"
        return Conclusion(status=Status.FAILED, summary=summary)

    def verify_failed(self, verify: CommandResult, at_start: CommandResult | None, dead_end: str | None) -> Conclusion:
        already = "It passes" if at_start and at_start.passed else "It was failing already"
        if at_start and at_start.likely_causes():
            already = "It may pass in your shell, but as Burnish runs it, it also fails"
        verdict = f"The reviewers approved, but verify did not pass ({verify.ending}). {already} on the starting tree."
        summary = " ".join([verdict, *([f"{dead_end}."] if dead_end else []), verify.last_words])
        return Conclusion(status=Status.FAILED, summary=summary)

    def unresolved(self, version: Version, dead_end: str | None) -> Conclusion:
        why = dead_end or f"Still not approved after {count(self.max_fixes, 'fix', 'fixes')}"
        return Conclusion(
            status=Status.FAILED,
            summary=f"{why}. Open objections: {one_line('; '.join(version.objections), 400)}",
            evidence=["verify was not run on this tree"],
            yours=version.objections,
        )
