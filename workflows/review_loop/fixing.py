"""Fixing a round's confirmed findings, and checking the tree by running things: verify, and each fix's proof."""

from burnish.content.diffs import Change
from burnish.content.ids import TreeId
from burnish.content.text import count, headline, listing, one_line
from burnish.core.agent import ShownPart
from burnish.core.commands import CommandResult
from burnish.workflows.review_loop import activities
from burnish.workflows.review_loop.activities import Baseline, Regression, ReproductionCall, build_baseline
from burnish.workflows.review_loop.agents import FIXER, NOTE_CHECKER, FixFacts, NoteFacts
from burnish.workflows.review_loop.finding import BY_NOTE, BY_VERIFY, Entry, Proof, ProofResult, Repair, State, Witness
from burnish.workflows.review_loop.record import ReviewRecord, Round
from burnish.workflows.review_loop.submissions import Fix, Reproduction
from burnish.workflows.runtime.verifying import CodeRun


class Fixing:
    def __init__(self, checking: "Checking", this: Round, change: Change) -> None:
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
        self.checking.begin_step(name.replace("-", " "))
        is_red = self.ledger.of_check(BY_VERIFY) in self.findings
        facts = FixFacts(
            **self.request.purpose,
            findings=self.findings,
            verify=self.run.settings.verify,
            broken=broken,
            failed=self.checking.record.checks.get(self.round.tree) if is_red else None,
            change=self.change,
        )
        name, ids = f"round-{self.round.round}-{name}", {"findings": [entry.id for entry in self.findings]}
        done = await self.run.agent(FIXER, name, facts, base=self.request.base, context=ids)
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
        if (after := await self.checking.verified("checks", self.run.tree)).passed:
            return None
        before = await self.checking.verified("checks before the fixes", self.round.tree)
        return None if after.fails_only_as(before) else after


class Checking:
    def __init__(self, run: CodeRun, record: ReviewRecord) -> None:
        self.run, self.record = run, record
        self.results: dict[tuple[str, TreeId], CommandResult] = {}
        self._notes_checked: dict[TreeId, int] = {}
        """How many notes each tree was held against. To ask again about those would be asking until it is yes."""
        if (unmet := record.ledger.of_check(BY_NOTE)) and unmet.status is State.OPEN and unmet.confirmed_on:
            self._notes_checked[unmet.confirmed_on] = run.notes_read

    async def check_the_tree(self) -> int:
        """Bring the ledger up to date with the present tree. Returns how many findings that opened."""
        ledger = self.record.ledger
        open_before = {entry.id for entry in ledger.having(State.OPEN)}
        if self.run.settings.verify and self.record.request.runs_commands:
            if not (await self.verified("checks", self.run.tree)).passed:
                await self._look_for_an_excuse()
            self.record.note_verify(self.run.tree)
        for entry in ledger.having(State.FIXED):
            if not entry.is_checked_on(self.run.tree):
                await self._check_fix(entry)
        return sum(entry.id not in open_before for entry in ledger.having(State.OPEN))

    async def check_the_notes(self, change: Change) -> int:
        """A fixer's word that it has done what the user asked is no evidence. Returns how many findings that opened."""
        run, read = self.run, self.run.notes_read
        if read == (run.context.notes_read if run.is_stage else 0) or self._notes_checked.get(run.tree, 0) >= read:
            return 0
        self.begin_step("check your notes")
        facts = NoteFacts(**self.record.request.purpose, **change.facts(change.parts[0]))
        name = f"round-{len(self.record.rounds)}-check-notes"
        gaps = (await run.agent(NOTE_CHECKER, name, facts, tries=2, base=self.record.request.base)).gaps
        run.end_step(count(len(gaps), "gap") if gaps else "carried out", ok=not gaps)
        self._notes_checked[run.tree], run.notes_read = run.notes_read, read  # To be read is not to be carried out.
        self.record.note_gaps(gaps, run.tree)
        return int(bool(gaps))

    async def _look_for_an_excuse(self) -> None:
        """A base that fails too is one, unless verify passes where the run began, before any stage or link."""
        if self.record.must_be_green or (await self.verified("checks on the base", self.record.request.base)).passed:
            return
        await self.verified("checks on the starting tree", self.run.first_tree)

    async def verified(self, name: str, tree: TreeId) -> CommandResult:
        if tree not in self.record.checks:
            title = f"round {len(self.record.rounds)}: {name}"
            self.record.checks[tree] = await self.run.verify(title, self.run.settings.verify or "", tree)
        return self.record.checks[tree]

    async def _check_fix(self, entry: Entry) -> None:
        repair, tree = entry.repair, self.run.tree
        if repair is None or not entry.is_arguable:  # Nothing is left to check it by.
            entry.lose_fix()
            return
        baseline = await self.baseline(repair)
        own = proof = await self._prove(repair.fix, baseline)
        is_new = entry.witness is None or entry.witness.repair != repair
        if own.result is ProofResult.UNPROVED or (own.result is ProofResult.PROVED and not is_new):
            proof = await self.still_red(entry) or proof
        if proof.result is not ProofResult.DISPROVED:
            proof = await self._reproduce_again(entry) or proof
        entry.note_proof(proof)
        entry.has_test = own.result is ProofResult.PROVED and bool(repair.fix.test_files)
        if is_new and own.result is proof.result is not ProofResult.UNPROVED:
            entry.witness = Witness(repair=repair, tree=tree)
        if proof.result is ProofResult.DISPROVED:
            entry.reopen(repair.before)
            return
        entry.unfixed = None
        if proof.result is ProofResult.UNPROVED and not baseline.is_fix_kept:
            entry.lose_fix()

    async def still_red(self, entry: Entry) -> Proof | None:
        """Its witness, as the test is now and as it was: a fixer may have weakened it."""
        witness, tree = entry.witness, self.run.tree
        if witness is None or not self.record.request.runs_commands:
            return None
        as_it_was = Regression(**dict(witness.repair), tree=witness.tree, onto=tree)
        restored = await self.run.calls.activity(build_baseline, as_it_was, f"restore the test of {entry.id}")
        for one in filter(None, (tree, restored.tree)):
            proof = Proof.by_test(await self._result(witness.repair.fix, "its earlier test", one), None)
            if proof.result is ProofResult.DISPROVED:
                return proof.model_copy(update={"tree": tree})
        return None

    async def _reproduce_again(self, entry: Entry) -> Proof | None:
        if not (entry.reproduced and entry.reproduction):
            return None
        self.begin_step(f"reproduce {entry.id} again")
        result = await self.try_reproduction(entry, entry.reproduction, self.run.tree)
        proof = Proof.by_reproduction(result) if result else None
        self.run.end_step(proof.result if proof else "not run", ok=result.passed if result else None)
        return proof

    async def baseline(self, repair: Repair) -> Baseline:
        regression = Regression(**dict(repair), tree=self.run.tree)
        return await self.run.calls.activity(build_baseline, regression, f"look at the fix of {repair.fix.finding}")

    async def _prove(self, fix: Fix, baseline: Baseline) -> Proof:
        tree = self.run.tree
        if not fix.regression_command.strip() or not self.record.request.runs_commands:
            why = "its test was not run" if fix.regression_command.strip() else "no regression test was named"
            return Proof(tree=tree, result=ProofResult.UNPROVED, why=why)
        self.begin_step(f"prove {fix.finding}")
        before = await self._result(fix, "without its fix", baseline.tree) if baseline.tree else None
        proof = Proof.by_test(await self._result(fix, "with its fix", tree), before, baseline.fault)
        self.run.end_step(
            proof.result, ok=None if proof.result is ProofResult.UNPROVED else proof.result is ProofResult.PROVED
        )
        return proof

    async def _result(self, fix: Fix, how: str, tree: TreeId) -> CommandResult:
        key = fix.regression_command.strip(), tree
        if key not in self.results:
            self.results[key] = await self.run.check(f"{fix.finding} {how}", *key)
        return self.results[key]

    async def try_reproduction(self, entry: Entry, reproduction: Reproduction, tree: TreeId) -> CommandResult | None:
        if reproduction.unusable:
            return None
        call = ReproductionCall(reproduction=reproduction, tree=tree)
        title = f"reproduce {entry.id}: {reproduction.command}"
        return await self.run.calls.activity(activities.run_reproduction, call, title)

    def begin_step(self, title: str) -> None:
        self.run.begin_step(f"round {len(self.record.rounds)}: {title}")
