"""The spec review and the quality review of an edit. Each verdict is evidence about the tree that was shown."""

from collections.abc import Callable

from burnish.activities.agent_scope import Role, S
from burnish.content.diffs import Change
from burnish.content.ids import TreeId
from burnish.content.text import count
from burnish.core.agent import Facts
from burnish.core.evidence import Gate, decide
from burnish.workflows.reviewed_edit.agents import QUALITY_REVIEWER, SPEC_REVIEWER, QualityFacts, SpecFacts
from burnish.workflows.reviewed_edit.models import QUALITY, SPEC, EditRequest, QualityVerdict, SpecVerdict
from burnish.workflows.runtime.calls import together
from burnish.workflows.runtime.run import Run


def spec_gate(run: Run) -> Gate:
    return Gate(name=SPEC, subject=run.tree, notes=run.notes_sent)


class Approving:
    def __init__(self, run: Run, request: EditRequest, base: TreeId, change: Change, notes: str) -> None:
        self.run, self.request, self.base, self.change, self.notes = run, request, base, change, notes

    async def spec_review(self, name: str) -> SpecVerdict:
        verdict = SpecVerdict.of_parts(await self._read(SPEC_REVIEWER, name, SpecFacts, request=self.request))
        result = "compliant" if verdict.compliant else count(len(verdict.gaps), "gap")
        notes = min(self.run.notes_given[name + self.change.label(part)] for part in self.change.parts)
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
        change = self.change
        self.run.begin_step(name.replace("-", " "))
        return await together(
            self.run.agent(
                role, name + change.label(part), facts(**shared, **change.facts(part), notes=self.notes), base=self.base
            )
            for part in change.parts
        )

    def _end(self, gate: str, result: str, holds: bool, notes: int = 0) -> None:
        self.run.end_step(result, ok=holds)
        self.run.record_evidence(gate, f"{gate}: {result}", holds=holds, subject=self.change.tree, notes=notes)
