"""The last part of a review round: fix the confirmed findings, and drop the fixes if they break the checks."""

from burnish.content.diffs import Change
from burnish.content.text import count, headline, listing, one_line
from burnish.core.agent import ShownPart
from burnish.core.commands import CommandResult
from burnish.workflows.review_loop.agents import FIXER, FixFacts
from burnish.workflows.review_loop.checking import Checking
from burnish.workflows.review_loop.finding import BY_VERIFY, Entry, Repair
from burnish.workflows.review_loop.record import Round
from burnish.workflows.review_loop.submissions import Fix


class Fixing:
    def __init__(self, checking: Checking, this: Round, change: Change) -> None:
        self.checking, self.round = checking, this
        self.run, self.request, self.ledger = checking.run, checking.record.request, checking.record.ledger
        self.findings = self.ledger.to_fix()
        self.change = ShownPart(**change.facts(change.part_with(self.findings[0].file if self.findings else "")))
        self.fixes: dict[str, Fix] = {}
        self.notes: list[str] = []
        self.message = ""

    async def fix(self) -> list[Entry]:
        notes_before = self.run.notes_read
        await self.attempt("fix", None)
        if broken := await self.newly_failing():
            await self.attempt("fix-again", broken)
            if await self.newly_failing():
                self.run.tree, self.round.fixes_dropped = self.round.tree, True
                self.run.notes_read = notes_before
        self.round.notes = self.run.notes_read - notes_before

        repairs = self.claimed()
        claimed = {repair.fix.finding for repair in repairs}
        fixed = [entry for entry in self.findings if entry.id in claimed]
        self.ledger.record_attempt(self.findings, repairs, self.round.round)
        for entry in self.findings:
            if entry.id in claimed or not (fix := self.fixes.get(entry.id)):
                continue
            if dispute := fix.dispute.strip():
                entry.note_dispute(dispute)
            elif fix.fixed and not self.round.fixes_dropped:
                self.doubt(entry)
        self.round.tree_after, self.round.fixed = self.run.tree, len(fixed)
        ids = listing([entry.id for entry in fixed or self.findings])
        subject = f"Fix: {fixed[0].claim}" if len(fixed) == 1 else f"Fix review findings {ids}"
        subject = subject if ids else "Follow a note from the user"
        account = [headline(subject), "\n".join(f"- {one_line(one.label)}" for one in fixed), *self.notes]
        self.run.commit(self.message or "\n\n".join(account), self.message)
        return fixed

    def doubt(self, entry: Entry) -> None:
        """The fixer says that it is mended, and changed nothing for it."""
        entry.note_found_mended(self.round.tree)

    def claimed(self) -> list[Repair]:
        """A fixer's word counts only if the tree has changed since the fault was last seen unfixed."""
        before = {entry.id: entry.unfixed or self.round.tree for entry in self.findings}
        fixes = (fix for fix in self.fixes.values() if fix.fixed and not self.round.fixes_dropped)
        repairs = (Repair(fix=fix, before=before[fix.finding], after=self.run.tree) for fix in fixes)
        return [repair for repair in repairs if repair.before != repair.after]

    async def attempt(self, name: str, broken: CommandResult | None) -> None:
        self.run.begin_step(f"round {self.round.round}: {name.replace('-', ' ')}")
        facts = FixFacts(
            **self.request.purpose,
            findings=self.findings,
            verify=self.run.settings.verify,
            broken=broken,
            failed=self.checking.record.checks.get(self.round.tree)
            if self.ledger.of_check(BY_VERIFY) in self.findings
            else None,
            change=self.change,
        )
        ids = {"findings": [entry.id for entry in self.findings]}
        done = await self.run.agent(
            FIXER, f"round-{self.round.round}-{name}", facts, base=self.request.base, context=ids
        )
        self.fixes = {fix.finding: fix for fix in done.fixes}
        self.notes.append(done.notes)
        self.message = done.commit_message or self.message
        self.round.security_boundary |= done.security_boundary
        claimed = len(self.claimed())
        result = f"{claimed} of {count(len(self.findings), 'finding')}" if self.findings else headline(done.notes)
        self.run.end_step(result, ok=claimed == len(self.findings))

    async def newly_failing(self) -> CommandResult | None:
        if not self.run.settings.verify or self.run.tree == self.round.tree:
            return None
        after = await self.checking.verified("checks", self.run.tree)
        if after.passed or after.fails_only_as(
            await self.checking.verified("checks before the fixes", self.round.tree)
        ):
            return None
        return after
