"""The last part of a review round: fix the confirmed findings, check the fixes, and prove them."""

from activities.baseline import Regression, build_baseline
from domain.content.text import count, headline, listing, one_line
from domain.review.convergence import Round
from domain.review.findings import Fix
from domain.review.proof import judge_proof
from domain.review.record import ReviewRecord, ReviewRequest
from domain.roles import FIXER
from domain.run import TreeId
from domain.run.commands import CommandResult
from workflows.runtime.run import Run


class Fixing:
    def __init__(self, run: Run, request: ReviewRequest, record: ReviewRecord, this: Round) -> None:
        self.run, self.request, self.record, self.round = run, request, record, this
        self.findings = record.ledger.to_fix()
        self.fixes: dict[str, Fix] = {}
        self.notes: list[str] = []

    async def fix(self) -> None:
        await self.attempt("fix", None)
        if broken := await self.newly_failing():
            await self.attempt("fix again", broken)
            if await self.newly_failing():
                self.run.tree, self.round.fixes_dropped = self.round.tree, True

        # A fixer's word counts only if the tree changed.
        changed = self.run.tree != self.round.tree
        fixed = [entry for entry in self.findings if changed and (fix := self.fixes.get(entry.id)) and fix.fixed]
        self.record.ledger.record_attempt(self.findings, [entry.id for entry in fixed], self.round.round)
        self.round.tree_after, self.round.fixed = self.run.tree, len(fixed)
        subject = (
            f"Fix: {fixed[0].claim}"
            if len(fixed) == 1
            else f"Fix review findings {listing([one.id for one in fixed or self.findings])}"
        )
        self.run.commit(
            "\n\n".join([headline(subject), "\n".join(f"- {one_line(one.label)}" for one in fixed), *self.notes])
        )

        for entry in fixed:
            entry.proof = "the run ended before it was tried"
        for entry in fixed:
            entry.proved, entry.proof = await self.prove(self.fixes[entry.id])

    async def attempt(self, name: str, broken: CommandResult | None) -> None:
        self.run.begin_step(f"round {self.round.round}: {name}")
        facts = {
            "standard": self.request.standard,
            "findings": self.findings,
            "verify": self.run.settings.verify,
            "broken": broken,
        }
        ids = {"findings": [entry.id for entry in self.findings]}
        done = await self.run.agent(
            FIXER, f"round {self.round.round} {name}", facts, base=self.request.base, context=ids
        )
        self.fixes = {fix.finding: fix for fix in done.fixes}
        self.notes.append(done.notes)
        self.round.security_boundary |= done.security_boundary
        claimed = sum(fix.fixed for fix in self.fixes.values()) if self.run.tree != self.round.tree else 0
        self.run.end_step(f"{claimed} of {count(len(self.findings), 'finding')}", ok=claimed == len(self.findings))

    async def newly_failing(self) -> CommandResult | None:
        command = self.run.settings.verify
        if not command or self.run.tree == self.round.tree:
            return None
        after = await self.checked("checks", command, self.run.tree)
        if after.passed or not (await self.checked("checks before the fixes", command, self.round.tree)).passed:
            return None
        return after

    async def checked(self, name: str, command: str, tree: TreeId) -> CommandResult:
        if tree not in self.record.checks:
            self.record.checks[tree] = await self.run.verify(f"round {self.round.round}: {name}", command, tree)
        return self.record.checks[tree]

    async def prove(self, fix: Fix) -> tuple[bool, str]:
        command = fix.regression_command.strip()
        if not command:
            return False, "no regression test was named"
        self.run.begin_step(f"round {self.round.round}: prove {fix.finding}")
        regression = Regression(fix=fix, before=self.round.tree, after=self.run.tree)
        baseline = await self.run.calls.activity(build_baseline, regression, f"copy the tests for {fix.finding}")
        proved, why = False, baseline.fault
        if baseline.tree:
            before = await self.run.check(f"{fix.finding} without its fix", command, baseline.tree)
            proved, why = judge_proof(
                before, await self.run.check(f"{fix.finding} with its fix", command, self.run.tree)
            )
        self.run.end_step("proved" if proved else "unproved", ok=proved or None)
        return proved, f"{one_line(command, 200)}: {why}"
