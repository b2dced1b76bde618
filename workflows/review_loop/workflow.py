"""review-loop: blind review, dedupe, refute, fix, until consecutive rounds are dry."""

from typing import Any
from zlib import crc32

from temporalio import workflow

from burnish.content.diffs import Change, Part
from burnish.core.evidence import Gate
from burnish.core.progress import Conclusion, Outcome
from burnish.core.record import Rules, RunContext
from burnish.workflows.legacy.first import find_earlier_verify
from burnish.workflows.review_loop.activities import Recall, recall_dismissals
from burnish.workflows.review_loop.agents import MATCHER, REVIEWER, LensFacts, MatchFacts
from burnish.workflows.review_loop.checking import Checking
from burnish.workflows.review_loop.finding import State
from burnish.workflows.review_loop.fixing import Fixing
from burnish.workflows.review_loop.judging import TRIES, Judging
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import (
    ReviewDetails,
    ReviewRecord,
    ReviewRequest,
    ReviewResult,
    Round,
    Stop,
    StoppingRule,
)
from burnish.workflows.review_loop.standard import Lens
from burnish.workflows.review_loop.submissions import Finding, Findings, Match
from burnish.workflows.review_loop.verdict import conclude, evidence_of, gates_of
from burnish.workflows.runtime.calls import together
from burnish.workflows.runtime.run import Run


@workflow.defn(name="ReviewLoop")
class ReviewLoop(Run):
    @workflow.init
    def __init__(self, context: RunContext, request: ReviewRequest) -> None:
        super().__init__(context)
        self.request = request
        self.ledger = Ledger(floor=self.settings.min_severity, entries=request.findings, rules=self.rules)
        self.record = ReviewRecord(request=request, ledger=self.ledger)
        self.checking = Checking(self, self.record)
        self.rule = StoppingRule(
            base=request.base, dry_rounds=self.settings.dry_rounds, max_rounds=self.settings.max_rounds, fix=request.fix
        )

    @workflow.run
    async def run(self, context: RunContext, request: ReviewRequest) -> Outcome:
        return await self.run_and_save(self.loop)

    async def loop(self) -> Conclusion:
        if self.ledger.entries:
            await self.keep_standing()
        if self.request.fix or (self.rules > Rules.FIRST and self.request.runs_commands):
            await self.set_up()
        change = self.record.first = self.record.latest = await self.change_since(self.request.base)
        while not (stop := self.rule.stop(self.record.rounds)):
            this = self.record.begin_round(self.tree)
            if self.rules > Rules.FIRST:
                this.confirmed += await self.checking.check_the_tree()
            raised = await self.review(this, change)
            await self.dedupe(this, raised)
            await Judging(self.checking, change).refute()
            if self.ledger.entries:
                await self.keep_standing()
            if self.rule.may_fix(this.round) and await self.has_work_for_a_fixer():
                await Fixing(self.checking, this, change).fix()
                await self.keep_standing()
            this.finished = True

            if self.tree != change.tree:
                change = self.record.latest = await self.change_since(self.request.base)

        if self.may_gather_evidence():
            await self.settle(change)
            stop = self.rule.stop(self.record.rounds) or Stop.CAPPED
        self.evidence += evidence_of(self.record, stop)
        return conclude(self.record, stop, self.id, has_fixes=self.tree != self.first_tree)

    def gates(self) -> list[Gate]:
        return gates_of(self.tree, verifies=bool(self.settings.verify))

    async def has_work_for_a_fixer(self) -> bool:
        return bool(self.ledger.to_fix()) or (self.rules > Rules.FIRST and await self.has_unread_notes())

    async def review(self, this: Round, change: Change) -> list[tuple[str, Finding]]:
        """A reviewer's facts are the change and its lens. The round is only in its name, which it never sees."""

        async def read(lens: Lens, part: Part) -> Findings:
            facts = LensFacts(**self.request.purpose, **change.facts(part), lens=lens, order=order)
            name, library = f"round-{this.round}-review-{lens.name}{change.label(part)}", self.request.standard.library
            return await self.agent(REVIEWER, name, facts, tries=TRIES, base=self.request.base, library=library)

        # The run's id is random, so any order of the files is as likely in one round as in another.
        order = crc32(self.id.encode()) + this.round
        self.begin_step(f"round {this.round}: review")
        seats = [(lens, part) for part in change.parts for lens in self.request.standard.lenses]
        seated = list(zip(seats, await together(read(*seat) for seat in seats), strict=True))
        self.record.examined = change
        self.record.checked = {lens.title + change.label(part): review.checked for (lens, part), review in seated}
        return [(lens.name, finding) for (lens, _), review in seated for finding in review.findings]

    async def dedupe(self, this: Round, raised: list[tuple[str, Finding]]) -> None:
        inherited = len(self.ledger.having(State.UNJUDGED))
        await self.recall_dismissals()
        candidates = self.ledger.sift(raised)
        known, doubtful = self.ledger.comparable(candidates)
        matches: list[Match] = []
        if doubtful:
            ids = {"candidates": [one.id for one in doubtful], "findings": [one.id for one in known + doubtful]}
            facts = MatchFacts(known=known, candidates=doubtful)
            matches = (await self.agent(MATCHER, f"round-{this.round}-match", facts, tries=TRIES, context=ids)).matches
        this.raised = inherited + len(raised)
        this.new = inherited + len(self.ledger.admit(candidates, matches, this.round))
        self.end_step(f"{this.raised} raised, {this.new} new")

    async def recall_dismissals(self) -> None:
        """A fix can change the code that one is about."""
        if self.request.dismissals:
            recall = Recall(dismissals=self.request.dismissals, tree=self.tree)
            self.ledger.dismissals = await self.calls.activity(recall_dismissals, recall, "recall what was dismissed")

    async def settle(self, change: Change) -> None:
        """Check the last round's fixes, and whatever a run under the first rules has left unchecked."""
        if self.rules is Rules.FIRST and self.request.before_applying:
            earlier = self.request.before_applying
            if verify := await self.calls.activity(find_earlier_verify, earlier, "look up the earlier run's verify"):
                self.settings = self.settings.model_copy(update={"verify": self.settings.verify or verify})
                self.request.must_be_green = True
        if self.rules is Rules.FIRST and not self.request.fix:
            # A pull request's code was not to run.
            self.request.runs_commands = bool(self.settings.verify) and not self.request.is_pull_request
            if self.request.runs_commands:
                await self.set_up()
        before_fixes = self.context.tree if self.is_stage else self.first_tree
        if self.tree != before_fixes and self.rules > Rules.FIRST:
            self.record.altered_by_fixes = (await self.change_since(before_fixes)).altered_checks
        self.ledger.tree = self.tree
        self.ledger.reconsider()
        await self.recall_dismissals()
        await self.checking.check_the_tree()
        await Judging(self.checking, change).refute("last-skeptic")

    def live_details(self) -> ReviewDetails:
        return ReviewDetails(rounds=self.record.rounds)

    def details(self) -> ReviewResult:
        return self.record.result(self.tree)

    def report_sections(self) -> dict[str, dict[str, Any]]:
        return {"review_loop": {"checked": self.record.checked, "checks": list(self.record.checks.values())}}
