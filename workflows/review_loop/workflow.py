"""review-loop: blind review, dedupe, refute, fix, until consecutive rounds are dry."""

from zlib import crc32

from temporalio import workflow

from burnish.activities.checks import Aim
from burnish.content.diffs import Change, Part
from burnish.core.evidence import Gate
from burnish.core.progress import Conclusion, Outcome
from burnish.core.record import RunContext
from burnish.workflows.review_loop.activities import Recall, recall_dismissals
from burnish.workflows.review_loop.agents import BASELINE, MATCHER, REVIEWER, LensFacts, MatchFacts
from burnish.workflows.review_loop.checking import Checking
from burnish.workflows.review_loop.finding import Entry, State
from burnish.workflows.review_loop.fixing import Fixing
from burnish.workflows.review_loop.judging import TRIES, Judging
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRecord, ReviewRequest, ReviewResult, Round, Stop, StoppingRule
from burnish.workflows.review_loop.standard import Lens
from burnish.workflows.review_loop.submissions import Finding, Findings, Match
from burnish.workflows.review_loop.verdict import conclude, evidence_of, gates_of
from burnish.workflows.runtime.calls import together
from burnish.workflows.runtime.run import Run


@workflow.defn(name="ReviewLoop")
class ReviewLoop(Run):
    ledger_type, checking_type, fixing_type = Ledger, Checking, Fixing
    change: Change
    """From the base to the present tree."""

    @workflow.init
    def __init__(self, context: RunContext, request: ReviewRequest) -> None:
        super().__init__(context)
        self.request = request
        self.ledger = self.ledger_type(
            floor=self.settings.min_severity, entries=request.findings, posted=request.posted
        )
        self.record = ReviewRecord(request=request, ledger=self.ledger)
        self.checking = self.checking_type(self, self.record)
        self.rule = StoppingRule(
            base=request.base, dry_rounds=self.settings.dry_rounds, max_rounds=self.settings.max_rounds, fix=request.fix
        )

    @workflow.run
    async def run(self, context: RunContext, request: ReviewRequest) -> Outcome:
        return await self.run_and_save(self.loop)

    async def loop(self) -> Conclusion:
        await self.prepare()
        while not self.rule.stop(self.record.rounds):
            this = await self.begin_round()
            raised = await self.review(this)
            await self.dedupe(this, raised)
            await self.refute()
            if self.rule.may_fix(this.round) and await self.has_work_for_a_fixer():
                await self.fix(this)
            await self.end_round(this)
        await self.check_the_last_fixes()
        stop = self.rule.stop(self.record.rounds) or Stop.CAPPED
        self.evidence += evidence_of(self.record, stop)
        return conclude(self.record, stop, self.id, has_fixes=self.tree != self.first_tree)

    @property
    def aim(self) -> Aim:
        return Aim(base=self.request.base, criteria=self.request.intent, description=self.request.description)

    def gates(self) -> list[Gate]:
        return gates_of(self.tree, verifies=bool(self.settings.verify))

    async def prepare(self) -> None:
        if self.ledger.entries:
            await self.save_state()
        if self.needs_setup:
            await self.set_up()
        self.change = self.record.first = self.record.latest = await self.change_since(self.request.base)

    @property
    def needs_setup(self) -> bool:
        return self.request.fix or self.request.runs_commands

    async def begin_round(self) -> Round:
        this = self.record.begin_round(self.tree)
        this.confirmed += await self.checking.check_the_tree()
        return this

    async def review(self, this: Round) -> list[tuple[str, Finding]]:
        """A reviewer's facts are the change and its lens. The round is only in its name, which it never sees."""

        async def read(lens: Lens, part: Part) -> Findings:
            facts = LensFacts(**self.request.purpose, **change.facts(part), lens=lens, order=order)
            name, library = f"round-{this.round}-review-{lens.name}{change.label(part)}", self.request.standard.library
            return await self.agent(role, name, facts, tries=TRIES, base=self.request.base, library=library)

        # The run's id is random, so any order of the files is as likely in one round as in another.
        order, change = crc32(self.id.encode()) + this.round, self.change
        role = BASELINE if self.request.is_baseline else REVIEWER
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
        if doubtful and self.needs_a_matcher(known, raised):
            ids = {"candidates": [one.id for one in doubtful], "findings": [one.id for one in known + doubtful]}
            facts = MatchFacts(known=known, candidates=doubtful)
            matches = (await self.agent(MATCHER, f"round-{this.round}-match", facts, tries=TRIES, context=ids)).matches
        this.raised = inherited + len(raised)
        this.new = inherited + len(self.ledger.admit(candidates, matches, this.round))
        self.end_step(f"{this.raised} raised, {this.new} new")

    def needs_a_matcher(self, known: list[Entry], raised: list[tuple[str, Finding]]) -> bool:
        """One reviewer does not repeat itself."""
        return bool(known) or len({lens for lens, _ in raised}) > 1 or len(self.change.parts) > 1

    async def recall_dismissals(self) -> None:
        """A fix can change the code that one is about."""
        if self.request.dismissals:
            recall = Recall(dismissals=self.request.dismissals, tree=self.tree)
            self.ledger.dismissals = await self.calls.activity(recall_dismissals, recall, "recall what was dismissed")

    async def refute(self) -> None:
        await Judging(self.checking, self.change).refute()
        await self.close_findings("closer")
        if self.ledger.entries:
            await self.save_state()

    async def close_findings(self, name: str) -> None:
        await Judging(self.checking, self.change).close(name)

    async def has_work_for_a_fixer(self) -> bool:
        return bool(self.ledger.to_fix()) or await self.has_unread_notes()

    async def fix(self, this: Round) -> None:
        await self.fixing_type(self.checking, this, self.change).fix()
        await self.save_state()

    async def end_round(self, this: Round) -> None:
        this.finished = True
        if self.tree != self.change.tree:
            self.change = self.record.latest = await self.change_since(self.request.base)
        this.confirmed += await self.checking.check_the_notes(self.change)

    async def check_the_last_fixes(self) -> None:
        await self.note_altered_tests()
        self.ledger.tree = self.tree
        await self.recall_dismissals()
        await self.checking.check_the_tree()
        await Judging(self.checking, self.change).refute("last-skeptic")
        await self.close_findings("last-closer")

    async def note_altered_tests(self) -> None:
        if self.tree != (before_fixes := self.context.tree if self.is_stage else self.first_tree):
            self.record.altered_by_fixes = (await self.change_since(before_fixes)).altered_checks

    def details(self) -> ReviewResult:
        return self.record.result(self.tree)
