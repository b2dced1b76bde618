"""reviewed-edit: implement, spec review, quality review, fix until both approve, verify."""

from temporalio import workflow

from burnish.activities.checks import Aim
from burnish.content.text import headline, one_line
from burnish.core.evidence import READING, VERIFY, Gate, reading_of, verification
from burnish.core.progress import Conclusion, Outcome
from burnish.core.record import RunContext
from burnish.workflows.reviewed_edit.agents import EDIT_FIXER, IMPLEMENTER, ObjectionFacts, TaskFacts
from burnish.workflows.reviewed_edit.models import QUALITY, EditRecord, EditRequest, EditResult, Notes, Version
from burnish.workflows.reviewed_edit.reviews import Approving, spec_gate
from burnish.workflows.runtime.run import Run
from burnish.workflows.runtime.start_check import START_STEP


@workflow.defn(name="ReviewedEdit")
class ReviewedEdit(Run):
    @workflow.init
    def __init__(self, context: RunContext, request: EditRequest) -> None:
        super().__init__(context)
        self.request = request
        self.start = self.first_tree
        self.record = EditRecord(
            run=self.id, start=self.start, max_fixes=self.settings.max_fixes, max_verify_fixes=self.settings.fix_verify
        )

    @workflow.run
    async def run(self, context: RunContext, request: EditRequest) -> Outcome:
        return await self.run_and_save(self.edit)

    async def edit(self) -> Conclusion:
        await self.set_up()
        await self.verify_the_start(self.request.verify)
        earlier = self.request.goes_on_from
        version = await (self.take_up(earlier) if earlier else self.implement())
        if version.tree == self.start:
            return self.record.nothing_changed()
        if earlier and (dead_end := self.first_dead_end(earlier, version)):
            return await self.give_up(earlier, dead_end)

        while not await self.passes(version):
            if not self.record.may_fix(version):
                return await self.give_up(version)
            fixed = await self.fix(version)
            if dead_end := self.record.dead_end(version, fixed):
                return await self.give_up(version, dead_end)
            version = fixed
        return self.record.passed()

    @property
    def aim(self) -> Aim:
        return Aim(base=self.start, task=self.request.task, criteria=self.request.criteria)

    def gates(self) -> list[Gate]:
        return [spec_gate(self), *(Gate(name=name, subject=self.tree) for name in (QUALITY, VERIFY, READING))]

    async def implement(self) -> Version:
        self.begin_step("implement")
        facts = TaskFacts(request=self.request, is_begun=self.tree != self.start, assumed=self.request.assumed)
        submitted = await self.agent(IMPLEMENTER, "implement", facts, base=self.start)
        return self.new_version(submitted, submitted.commit_message or f"{self.request.title}\n\n{submitted.notes}")

    async def take_up(self, earlier: Version) -> Version:
        """Its objections go to a fixer. Its approvals count for nothing here."""
        unjudged = Version(tree=self.tree, notes=earlier.notes, assumptions=earlier.assumptions)
        self.record.versions.append(earlier if earlier.objections else unjudged)
        return await self.fix(earlier) if earlier.objections else unjudged

    def first_dead_end(self, earlier: Version, fixed: Version) -> str | None:
        """Asking again about a tree until someone approves would be no review."""
        has_news = self.notes_read > self.context.notes_read
        rejected = (one for one in (*self.request.rejected, earlier) if one.stays_rejected(has_news=has_news))
        self.record.rejected_earlier = [one.tree for one in rejected]
        if not earlier.objections or fixed.tree not in self.record.rejected_earlier:
            return None
        if fixed.tree == earlier.tree:
            self.record.versions.pop()
        return self.record.dead_end(earlier, fixed)

    async def passes(self, version: Version) -> bool:
        await self.save_state()
        change, number = await self.change_since(self.start), len(self.record.versions)
        self.evidence.append(reading_of(change))
        approving = Approving(self, self.request, self.start, change, version.account)
        version.spec = await approving.spec_review(f"spec-review-{number}")
        if version.spec.compliant:
            version.quality = await approving.quality_review(f"quality-review-{number}")
        if version.approved:
            version.verify = await self.verify("verify", self.request.verify, version.tree)
            self.evidence.append(verification(version.verify))
        if not (version.verify and version.verify.passed):
            return False
        await self.heed_late_notes(version, approving, number)
        return version.approved

    async def heed_late_notes(self, version: Version, approving: Approving, number: int) -> None:
        if (verdict := await approving.review_for_late_notes(f"spec-review-{number}")) is not None:
            version.spec = verdict
            if not verdict.compliant:
                version.quality = version.verify = None

    async def fix(self, version: Version) -> Version:
        number = len(self.record.versions)
        facts = ObjectionFacts(request=self.request, version=version, assumed=self.details().assumptions)
        await self.save_state()
        self.begin_step(f"fix {number}")
        submitted = await self.agent(EDIT_FIXER, f"fix-{number}", facts, base=self.start)
        objections = "\n".join(f"- {one_line(objection, 300)}" for objection in version.objections)
        return self.new_version(submitted, f"{headline(f'Fix: {version.objections[0]}')}\n\nObjections:\n{objections}")

    def new_version(self, submitted: Notes, message: str) -> Version:
        version = Version(tree=self.tree, **dict(submitted))
        self.commit(message, submitted.commit_message, covers_all=True)
        self.end_step(headline(version.notes))
        self.record.versions.append(version)
        return version

    async def give_up(self, version: Version, dead_end: str | None = None) -> Conclusion:
        if not version.verify:
            return self.record.unresolved(version, dead_end)
        if not await self.start_check.finished(self.calls):
            self.start_check.result = await self.verify(START_STEP, self.request.verify, self.start)
        return self.record.verify_failed(version.verify, self.start_check.result, dead_end)

    def details(self) -> EditResult:
        return self.record.result(self.request, self.tree, self.start_check.result)
