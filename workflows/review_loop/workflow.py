"""review-loop: blind review, dedupe, refute, fix, until consecutive rounds are dry."""

from zlib import crc32

from temporalio import workflow

from burnish.activities.checks import ChangeGoal
from burnish.content.diffs import Change, Part
from burnish.content.text import count
from burnish.core.evidence import READING, VERIFY, Gate
from burnish.core.progress import Conclusion, Outcome
from burnish.core.record import RunContext
from burnish.workflows.review_loop.activities import Recall, recall_dismissals
from burnish.workflows.review_loop.agents import BASELINE, MATCHER, REVIEWER, SKEPTIC, ClaimFacts, LensFacts, MatchFacts
from burnish.workflows.review_loop.finding import Entry, State, judge_reproduction
from burnish.workflows.review_loop.fixing import Checking, Fixing
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRecord, ReviewRequest, ReviewResult, Round, Stop
from burnish.workflows.review_loop.standard import Lens
from burnish.workflows.review_loop.submissions import Finding, Findings, Match, Ruling
from burnish.workflows.review_loop.verdict import FIXES, REVIEW, conclude, evidence_of
from burnish.workflows.runtime.calls import together
from burnish.workflows.runtime.verifying import CodeRun

TRIES = 2


@workflow.defn(name="ReviewLoop")
class ReviewLoop(CodeRun):
    ledger_type, checking_type, fixing_type = Ledger, Checking, Fixing
    change: Change
    """From the base to the present tree."""

    @workflow.init
    def __init__(self, context: RunContext, request: ReviewRequest) -> None:
        super().__init__(context)
        self.request = request
        floor = self.settings.min_severity
        self.ledger = self.ledger_type(floor=floor, entries=request.findings, posted=request.posted)
        self.record = ReviewRecord(request=request, ledger=self.ledger)
        self.checking = self.checking_type(self, self.record)

    @workflow.run
    async def run(self, context: RunContext, request: ReviewRequest) -> Outcome:
        return await self.run_and_save(self.loop)

    async def loop(self) -> Conclusion:
        await self.prepare()
        while not self.record.stop(self.settings):
            this = await self.begin_round()
            raised = await self.review(this)
            await self.dedupe(this, raised)
            await self.refute()
            if self.may_fix(this) and await self.has_work_for_a_fixer():
                await self.fix(this)
            await self.end_round(this)
        await self.check_the_last_fixes()
        stop = self.record.stop(self.settings) or Stop.CAPPED
        self.evidence += evidence_of(self.record, stop)
        return conclude(self.record, stop, self.id, has_fixes=self.tree != self.first_tree)

    @property
    def goal(self) -> ChangeGoal:
        return ChangeGoal(base=self.request.base, criteria=self.request.intent, description=self.request.description)

    def gates(self) -> list[Gate]:
        names = [REVIEW, FIXES, READING, *([VERIFY] if self.settings.verify else [])]
        return [Gate(name=name, subject=self.tree) for name in names]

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
        await self.judge_findings("skeptic")
        await self.look_again("closer")
        if self.ledger.entries:
            await self.save_state()

    def may_fix(self, this: Round) -> bool:
        return self.request.fix and this.round <= self.settings.max_rounds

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
        await self.judge_findings("last-skeptic")
        await self.look_again("last-closer")

    async def note_altered_tests(self) -> None:
        if self.tree != (before_fixes := self.context.tree if self.is_stage else self.first_tree):
            self.record.altered_by_fixes = (await self.change_since(before_fixes)).altered_checks

    def details(self) -> ReviewResult:
        return self.record.result(self.tree)

    # The skeptics: one for each finding, and a trial of what it says will fail.

    async def judge_findings(self, name: str) -> None:
        self.ledger.honour_dismissals(self.ledger.entries)
        if unjudged := self.ledger.having(State.UNJUDGED):
            this = self.record.rounds[-1]
            self.checking.begin_step(f"refute {count(len(unjudged), 'finding')}")
            await together(self.judge(entry, name, this) for entry in unjudged)
            reproduced = sum(entry.reproduced and entry.status is State.OPEN for entry in unjudged)
            confirmed = f"{this.confirmed} confirmed" + (f" ({reproduced} reproduced)" if reproduced else "")
            self.end_step(f"{confirmed}, {this.refuted} refuted, {this.parked} parked")

    async def judge(self, entry: Entry, name: str, this: Round) -> None:
        was_parked, was_disputed = entry.was(State.PARKED), entry.is_in_dispute
        ruling = await self.hear_a_skeptic(entry, name)
        if fact := await self.fact_against(entry, ruling):
            ruling = ruling.overruled(fact)
        self.ledger.rule(entry, ruling)
        this.confirmed += entry.status is State.OPEN and not was_disputed
        this.parked += entry.status is State.PARKED and not was_parked
        this.refuted += entry.status in (State.REFUTED, State.UNDECIDED, State.FIXED)

    async def look_again(self, name: str) -> None:
        """Once nothing is left to fix, a fresh skeptic looks for each fault that is only said to be gone."""

        async def look_for(entry: Entry) -> None:
            ruling = await self.hear_a_skeptic(entry, name, is_closing=True)
            if ruling.ruling == "refuted":
                entry.gone_from = self.tree
                return
            await self.reproduce(entry, ruling)
            ruling = ruling if ruling.ruling == "confirmed" else ruling.overruled("Nothing shows that it is gone.")
            self.ledger.rule(entry, ruling.model_copy(update={"severity": None}))

        doubtful = [entry for entry in self.ledger.entries if entry.is_only_said_to_be_gone_from(self.tree)]
        if doubtful and not self.ledger.having(State.OPEN):
            self.checking.begin_step(f"look for {count(len(doubtful), 'fault')} again")
            await together(map(look_for, doubtful))
            left = sum(entry.status is State.OPEN for entry in doubtful)
            self.record.rounds[-1].confirmed += left
            self.end_step(f"{left} still there" if left else "gone", ok=not left)

    async def hear_a_skeptic(self, entry: Entry, name: str, *, is_closing: bool = False) -> Ruling:
        if self.request.is_baseline:
            return Ruling(ruling="confirmed", reason="No one checked it.")
        shown, dismissed = self.change.facts(self.change.part_with(entry.file)), self.ledger.dismissals_beside(entry)
        facts = ClaimFacts(**self.request.purpose, **shown, entry=entry, dismissed=dismissed, is_closing=is_closing)
        name, library = f"round-{len(self.record.rounds)}-{name}-{entry.id}", self.request.standard.library
        return await self.agent(SKEPTIC, name, facts, tries=TRIES, base=self.request.base, library=library)

    async def fact_against(self, entry: Entry, ruling: Ruling) -> str | None:
        """What Burnish can see for itself outranks a skeptic's word."""
        if entry.fixed_in is not None and ruling.ruling in ("refuted", "undecided"):
            # Its fix stands, and so does the proof of that, unless the skeptic shows otherwise.
            own = ruling.reproduction if ruling.ruling == "undecided" else None
            if not own or not judge_reproduction(await self.checking.try_reproduction(entry, own, self.tree))[0]:
                return None
        await self.reproduce(entry, ruling)
        if entry.fixed_in is not None and ruling.ruling in ("undecided", "pre_existing"):
            return "It is still there after its fix."
        if ruling.ruling == "refuted" and entry.reproduced and entry.was(State.OPEN) and not entry.is_in_dispute:
            return "Its reproduction still fails."
        is_closing = ruling.ruling != "confirmed" and entry.fixed_in is None and not entry.is_in_dispute
        if is_closing and await self.checking.still_red(entry):
            return "The regression test that was written for it still fails."
        if ruling.ruling == "pre_existing" and entry.file in self.change.added:
            return "The base does not have this file."
        if ruling.ruling == "pre_existing" and entry.reproduced and entry.reproduction:
            on_base = await self.checking.try_reproduction(entry, entry.reproduction, self.request.base)
            if on_base and on_base.passed:
                return "Its reproduction passes on the base, so the change caused it."
        return None

    async def reproduce(self, entry: Entry, ruling: Ruling) -> None:
        """The skeptic's own, and failing that an earlier skeptic's."""
        own = ruling.reproduction if ruling.ruling != "refuted" else None
        earlier = entry.reproduction if entry.reproduced else None
        for reproduction in filter(None, (own, earlier)):
            entry.note_reproduction(reproduction, await self.checking.try_reproduction(entry, reproduction, self.tree))
            if entry.reproduced:
                return
