"""reviewed-edit: implement, spec review, quality review, fix until both approve, verify."""

from collections.abc import Callable
from typing import Any

from temporalio import workflow

from burnish.activities.agent_scope import Role, S
from burnish.activities.checks import ChangeGoal
from burnish.content.diffs import Change
from burnish.content.ids import TreeId
from burnish.content.text import count, headline, one_line
from burnish.core.agent import Facts
from burnish.core.evidence import READING, VERIFY, Gate, decide, reading_of, verification
from burnish.core.progress import Conclusion, Next, Outcome, Status
from burnish.core.record import RunContext
from burnish.workflows.reviewed_edit.agents import (
    EDIT_FIXER,
    IMPLEMENTER,
    QUALITY_REVIEWER,
    SPEC_REVIEWER,
    ObjectionFacts,
    QualityFacts,
    SpecFacts,
    TaskFacts,
)
from burnish.workflows.reviewed_edit.models import EditRequest, EditResult, Notes, QualityVerdict, SpecVerdict, Version
from burnish.workflows.runtime.calls import together
from burnish.workflows.runtime.verifying import START_STEP, CodeRun

SPEC, QUALITY = "spec review", "quality review"


@workflow.defn(name="ReviewedEdit")
class ReviewedEdit(CodeRun):
    @workflow.init
    def __init__(self, context: RunContext, request: EditRequest) -> None:
        super().__init__(context)
        self.request = request
        self.history: list[Version] = []
        self.rejected_earlier: list[TreeId] = []
        """By the reviewers of the runs that this one continues."""

    @workflow.run
    async def run(self, context: RunContext, request: EditRequest) -> Outcome:
        return await self.run_and_save(self.edit)

    async def edit(self) -> Conclusion:
        await self.set_up()
        await self.verify_the_start(self.request.verify)
        earlier = self.request.goes_on_from
        version = await (self.take_up(earlier) if earlier else self.implement())
        if version.tree == self.first_tree:
            return _failed(f"The implementer changed nothing. Its notes: {one_line(version.notes, 400)}")
        if earlier and (why := self.first_dead_end(earlier, version)):
            return await self.give_up(earlier, why)

        while not await self.passes(version):
            if not self.may_fix(version):
                return await self.give_up(version)
            fixed = await self.fix(version)
            if why := self.dead_end(version, fixed):
                return await self.give_up(version, why)
            version = fixed
        return self.passed()

    @property
    def goal(self) -> ChangeGoal:
        return ChangeGoal(base=self.first_tree, task=self.request.task, criteria=self.request.criteria)

    def gates(self) -> list[Gate]:
        return [spec_gate(self), *(Gate(name=name, subject=self.tree) for name in (QUALITY, VERIFY, READING))]

    async def implement(self) -> Version:
        self.begin_step("implement")
        facts = TaskFacts(request=self.request, is_begun=self.tree != self.first_tree, assumed=self.request.assumed)
        submitted = await self.agent(IMPLEMENTER, "implement", facts, base=self.first_tree)
        return self.new_version(submitted, self.request.title)

    async def take_up(self, earlier: Version) -> Version:
        """Its objections go to a fixer. Its approvals count for nothing here."""
        unjudged = Version(tree=self.tree, notes=earlier.notes, assumptions=earlier.assumptions)
        self.history.append(earlier if earlier.objections else unjudged)
        return await self.fix(earlier) if earlier.objections else unjudged

    def first_dead_end(self, earlier: Version, fixed: Version) -> str | None:
        """Asking again about a tree until someone approves would be no review."""
        has_news = self.notes_read > self.context.notes_read
        rejected = (one for one in (*self.request.rejected, earlier) if one.stays_rejected(has_news=has_news))
        self.rejected_earlier = [one.tree for one in rejected]
        if not earlier.objections or fixed.tree not in self.rejected_earlier:
            return None
        if fixed.tree == earlier.tree:
            self.history.pop()
        return self.dead_end(earlier, fixed)

    async def passes(self, version: Version) -> bool:
        await self.save_state()
        change, number = await self.change_since(self.first_tree), len(self.history)
        self.evidence.append(reading_of(change))
        reviews = Reviews(self, self.request, change, version.account)
        version.spec = await reviews.spec_review(f"spec-review-{number}")
        if version.spec.compliant:
            version.quality = await reviews.quality_review(f"quality-review-{number}")
        if version.approved:
            version.verify = await self.verify("verify", self.request.verify, version.tree)
            self.evidence.append(verification(version.verify))
        if not (version.verify and version.verify.passed):
            return False
        await self.heed_late_notes(version, reviews, number)
        return version.approved

    async def heed_late_notes(self, version: Version, reviews: "Reviews", number: int) -> None:
        if (verdict := await reviews.review_for_late_notes(f"spec-review-{number}")) is not None:
            version.spec = verdict
            if not verdict.compliant:
                version.quality = version.verify = None

    async def fix(self, version: Version) -> Version:
        number = len(self.history)
        facts = ObjectionFacts(request=self.request, version=version, assumed=self.details().assumptions)
        await self.save_state()
        self.begin_step(f"fix {number}")
        submitted = await self.agent(EDIT_FIXER, f"fix-{number}", facts, base=self.first_tree)
        subject = submitted.notes if version.approved else f"Fix: {version.objections[0]}"
        return self.new_version(submitted, headline(subject))

    def new_version(self, submitted: Notes, subject: str) -> Version:
        """The subject is for a writer that gave no commit message."""
        version, written = Version(tree=self.tree, **dict(submitted)), submitted.commit_message.strip()
        self.commit(written or f"{subject}\n\n{version.notes}", written, covers_all=True)
        self.end_step(headline(version.notes))
        self.history.append(version)
        return version

    def may_fix(self, version: Version) -> bool:
        """A lost test is an objection like a reviewer's. Only a red verify counts against `fix_verify`."""
        red, settings = [one for one in self.history if one.verify and not one.verify.is_green], self.settings
        return len(self.history) <= settings.max_fixes and (version not in red or len(red) <= settings.fix_verify)

    def dead_end(self, before: Version, fixed: Version) -> str | None:
        if fixed.tree == before.tree:
            return "The fix changed nothing"
        earlier = [self.first_tree, *self.rejected_earlier, *(version.tree for version in self.history[:-1])]
        return "The fix brought back an earlier tree" if fixed.tree in earlier else None

    def passed(self) -> Conclusion:
        fixes = f" after {count(len(self.history) - 1, 'fix', 'fixes')}" if len(self.history) > 1 else ""
        summary = f"The spec review and the quality review approved{fixes}, and verify passed."
        evidence = [f"reviewed and verified tree {self.tree[:12]}"]
        return Conclusion(status=Status.PASSED, summary=summary, evidence=evidence, next=Next.APPLY.of(self.id))

    async def give_up(self, version: Version, dead_end: str | None = None) -> Conclusion:
        if not (verify := version.verify):
            why = dead_end or f"Still not approved after {count(self.settings.max_fixes, 'fix', 'fixes')}"
            summary = f"{why}. Open objections: {one_line('; '.join(version.objections), 400)}"
            return _failed(summary, evidence=["verify was not run on this tree"], yours=version.objections)
        if not (at_start := await self.wait_for_the_start()):
            at_start = self.verify_at_start = await self.verify(START_STEP, self.request.verify, self.first_tree)
        verdict = f"The reviewers approved, but verify did not pass ({verify.ending})."
        if verify.is_green:
            return _failed(f"{verdict} {dead_end or 'No fix was left'}.")
        already = "It passes" if at_start.passed else "It was failing already"
        if at_start.likely_causes():
            already = "It may pass in your shell, but as Burnish runs it, it also fails"
        stuck = f" {dead_end}." if dead_end else ""
        return _failed(f"{verdict} {already} on the starting tree.{stuck} {verify.last_words}")

    def details(self) -> EditResult:
        verify = next((one.verify for one in reversed(self.history) if one.tree == self.tree and one.spec), None)
        at_start = self.verify_at_start
        return EditResult(request=self.request, versions=self.history, verify=verify, verify_at_start=at_start)


def _failed(summary: str, **lists: Any) -> Conclusion:
    return Conclusion(status=Status.FAILED, summary=summary, **lists)


def spec_gate(run: CodeRun) -> Gate:
    return Gate(name=SPEC, subject=run.tree, notes=run.notes_sent)


class Reviews:
    """The spec review and the quality review of an edit. Each verdict is evidence about the tree that was shown."""

    def __init__(self, run: CodeRun, request: EditRequest, change: Change, notes: str) -> None:
        self.run, self.request, self.change, self.notes = run, request, change, notes

    async def spec_review(self, name: str) -> SpecVerdict:
        verdict = SpecVerdict.of_parts(await self._read(SPEC_REVIEWER, name, SpecFacts, request=self.request))
        result = "compliant" if verdict.compliant else count(len(verdict.gaps), "gap")
        notes = min(self.run.last_states[name + self.change.label(part)].notes for part in self.change.parts)
        self._end(SPEC, result + (f", with your {count(notes, 'note')}" if notes else ""), verdict.compliant, notes)
        return verdict

    async def review_for_late_notes(self, name: str) -> SpecVerdict | None:
        """An approval that was made without a note is void. None if the one that there is stands."""
        run, verdict = self.run, None
        while verdict is None or verdict.compliant:
            await run.has_unread_notes()
            if decide([spec_gate(run)], run.evidence).grounds:
                break
            verdict = await self.spec_review(f"{name}-note-{run.notes_sent}")
        return verdict

    async def quality_review(self, name: str) -> QualityVerdict:
        parts = await self._read(QUALITY_REVIEWER, name, QualityFacts, rules=self.request.instructions)
        verdict = QualityVerdict.of_parts(parts)
        self._end(QUALITY, "approved" if verdict.approved else count(len(verdict.issues), "issue"), verdict.approved)
        return verdict

    async def _read(self, role: Role[S], name: str, facts: Callable[..., Facts], **shared: object) -> list[S]:
        run, change, parts = self.run, self.change, self.change.parts
        run.begin_step(name.replace("-", " "))
        told = {name + change.label(one): facts(**shared, **change.facts(one), notes=self.notes) for one in parts}
        return await together(run.agent(role, *part, base=run.first_tree) for part in told.items())

    def _end(self, gate: str, result: str, holds: bool, notes: int = 0) -> None:
        self.run.end_step(result, ok=holds)
        self.run.record_evidence(gate, f"{gate}: {result}", holds=holds, subject=self.change.tree, notes=notes)
