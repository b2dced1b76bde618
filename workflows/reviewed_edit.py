"""reviewed-edit: implement, spec review, quality review, fix until both approve, verify."""

from typing import Any

from temporalio import workflow

from domain.content.diffs import Change
from domain.content.text import count, headline, one_line
from domain.edit.request import EditRequest, Version
from domain.edit.verdicts import QualityVerdict, SpecVerdict
from domain.roles import EDIT_FIXER, IMPLEMENTER, QUALITY_REVIEWER, SPEC_REVIEWER, Role, S
from domain.run import Conclusion, Outcome, RunContext, Status
from domain.run.commands import CommandResult
from workflows.runtime.calls import together
from workflows.runtime.run import Run


@workflow.defn(name="ReviewedEdit")
class ReviewedEdit(Run):
    change: Change
    """What the latest reviews were shown."""

    @workflow.init
    def __init__(self, context: RunContext, request: EditRequest) -> None:
        super().__init__(context)
        self.request = request
        self.start = context.tree
        self.versions: list[Version] = []
        self.verify_at_start: CommandResult | None = None

    @workflow.run
    async def run(self, context: RunContext, request: EditRequest) -> Outcome:
        return await self.conduct(self.edit)

    async def edit(self) -> Conclusion:
        await self.set_up()
        version = await self.implement()
        if version.tree == self.start:
            summary = f"The implementer changed nothing. Its notes: {one_line(version.notes, 400)}"
            return Conclusion(status=Status.FAILED, summary=summary, next=f"burnish report {self.id}")

        while True:
            await self.review(version)
            if version.approved:
                version.verify = await self.verify("verify", self.request.verify, version.tree)
                if version.verify.passed:
                    return self.passed(version.verify)
                if not (self.fixes_left and self.verify_fixes_left):
                    return await self.verify_failed(version.verify)
            if not self.fixes_left:
                return self.unresolved(
                    version, f"Still not approved after {count(self.settings.max_fixes, 'fix', 'fixes')}"
                )

            fixed = await self.fix(version)
            if why := self.dead_end(version, fixed):
                if version.verify:
                    return await self.verify_failed(version.verify, f"{why}.")
                return self.unresolved(version, why)
            version = fixed

    def dead_end(self, before: Version, fixed: Version) -> str | None:
        if fixed.tree == before.tree:
            return "The fix changed nothing"
        earlier = [self.start, *(version.tree for version in self.versions[:-1])]
        return "The fix brought back an earlier tree" if fixed.tree in earlier else None

    @property
    def fixes_left(self) -> bool:
        return len(self.versions) <= self.settings.max_fixes

    @property
    def verify_fixes_left(self) -> bool:
        return sum(version.verify is not None for version in self.versions) <= self.settings.fix_verify

    async def implement(self) -> Version:
        self.begin_step("implement")
        submitted = await self.agent(IMPLEMENTER, "implement", {"request": self.request}, base=self.start)
        return self.new_version(self.request.title, submitted.notes)

    async def fix(self, version: Version) -> Version:
        title = f"fix {len(self.versions)}"
        self.begin_step(title)
        submitted = await self.agent(EDIT_FIXER, title, {"request": self.request, "version": version}, base=self.start)
        objections = "\n".join(f"- {one_line(objection, 300)}" for objection in version.objections)
        return self.new_version(
            headline(f"Fix: {version.objections[0]}"), submitted.notes, f"Objections:\n{objections}"
        )

    def new_version(self, subject: str, notes: str, *more: str) -> Version:
        self.commit("\n\n".join([subject, notes, *more]))
        self.end_step(headline(notes))
        self.versions.append(Version(tree=self.tree, notes=notes))
        return self.versions[-1]

    async def review(self, version: Version) -> None:
        self.change = await self.change_since(self.start)
        facts = {"request": self.request, "notes": version.notes}
        version.spec = SpecVerdict.of_parts(await self.review_parts(SPEC_REVIEWER, "spec review", facts))
        self.end_step(
            count(len(version.spec.gaps), "gap") if version.spec.gaps else "compliant", ok=version.spec.compliant
        )
        if version.spec.compliant:
            facts = {"rules": self.request.instructions, "notes": version.notes}
            version.quality = QualityVerdict.of_parts(
                await self.review_parts(QUALITY_REVIEWER, "quality review", facts)
            )
            self.end_step(
                "approved" if version.approved else count(len(version.objections), "issue"), ok=version.approved
            )

    async def review_parts(self, role: Role[S], name: str, facts: dict[str, Any]) -> list[S]:
        title, change = f"{name} {len(self.versions)}", self.change
        self.begin_step(title)
        return await together(
            self.agent(role, title + change.label(part), facts | change.facts(part), base=self.start)
            for part in change.parts
        )

    def passed(self, verify: CommandResult) -> Conclusion:
        fixes = f" after {count(len(self.versions) - 1, 'fix', 'fixes')}" if len(self.versions) > 1 else ""
        return Conclusion(
            status=Status.PASSED,
            summary=f"The spec review and the quality review approved{fixes}, and verify passed.",
            evidence=[f"reviewed and verified tree {verify.tree[:12]}", *verify.evidence(), *self.change.caveats()],
            next=f"burnish apply {self.id}",
        )

    async def verify_failed(self, verify: CommandResult, *remarks: str) -> Conclusion:
        self.verify_at_start = await self.verify("verify the starting tree", verify.command, self.start)
        already = "It passes" if self.verify_at_start.passed else "It was failing already"
        verdict = f"The reviewers approved, but verify did not pass ({verify.ending}). {already} on the starting tree."
        summary = " ".join([verdict, *remarks, verify.last_words])
        evidence = [*verify.evidence(), *self.change.caveats()]
        return Conclusion(status=Status.FAILED, summary=summary, evidence=evidence, next=f"burnish report {self.id}")

    def unresolved(self, version: Version, why: str) -> Conclusion:
        return Conclusion(
            status=Status.FAILED,
            summary=f"{why}. Open objections: {one_line('; '.join(version.objections), 400)}",
            evidence=["verify was not run on this tree", *self.change.caveats()],
            yours=version.objections,
            next=f"burnish diff {self.id}",
        )

    def details(self) -> dict[str, Any]:
        verify = next((version.verify for version in self.versions if version.tree == self.tree), None)
        return {"versions": self.versions, "verify": verify, "verify_at_start": self.verify_at_start}

    def report_sections(self) -> dict[str, dict[str, Any]]:
        return {"reviewed_edit": {"request": self.request}}
