"""review-loop: blind review, dedupe, refute, fix, until consecutive rounds are dry."""

from typing import Any

from temporalio import workflow

from domain.content.diffs import Change
from domain.content.text import count
from domain.review.convergence import Round, StoppingRule
from domain.review.findings import Finding, Match
from domain.review.ledger import Entry, Ledger, State
from domain.review.record import ReviewRecord, ReviewRequest
from domain.roles import MATCHER, REVIEWER, SKEPTIC, Role, S
from domain.run import Conclusion, Outcome, RunContext
from workflows.fixing import Fixing
from workflows.runtime.calls import together
from workflows.runtime.run import Run

_TRIES = 2


@workflow.defn(name="ReviewLoop")
class ReviewLoop(Run):
    @workflow.init
    def __init__(self, context: RunContext, request: ReviewRequest) -> None:
        super().__init__(context)
        self.request = request
        self.ledger = Ledger(floor=self.settings.min_severity, entries=request.findings)
        self.record = ReviewRecord(standard=request.standard, ledger=self.ledger)
        self.rule = StoppingRule(
            base=request.base, dry_rounds=self.settings.dry_rounds, max_rounds=self.settings.max_rounds, fix=request.fix
        )

    @workflow.run
    async def run(self, context: RunContext, request: ReviewRequest) -> Outcome:
        return await self.conduct(self.loop)

    async def loop(self) -> Conclusion:
        if self.request.fix:
            await self.set_up()
        change = self.record.first = self.record.latest = await self.change_since(self.request.base)
        while not (stop := self.rule.stop(self.record.rounds)):
            this = Round(round=len(self.record.rounds) + 1, tree=self.tree, tree_after=self.tree)
            self.record.rounds.append(this)

            raised = await self.review(this, change)
            await self.dedupe(this, raised)
            await self.refute(this, change)
            if self.rule.may_fix(this.round) and self.ledger.to_fix():
                await Fixing(self, self.request, self.record, this).fix()
            this.finished = True

            if self.tree != change.tree:
                change = self.record.latest = await self.change_since(self.request.base)
        return self.record.conclude(stop, self.id, self.request.before_applying)

    async def review(self, this: Round, change: Change) -> list[tuple[str, Finding]]:
        """A reviewer's facts are the change and its lens. The round is only in its title, which it never sees."""
        self.begin_step(f"round {this.round}: review")
        seats = [(lens, part) for part in change.parts for lens in self.request.standard.lenses]
        reviews = await together(
            self.reader(
                REVIEWER, f"round {this.round} review {lens.name}{change.label(part)}", lens=lens, **change.facts(part)
            )
            for lens, part in seats
        )
        self.record.examined = change
        seated = list(zip(seats, reviews, strict=True))
        self.record.checked = {lens.title + change.label(part): review.checked for (lens, part), review in seated}
        return [(lens.name, finding) for (lens, _), review in seated for finding in review.findings]

    async def dedupe(self, this: Round, raised: list[tuple[str, Finding]]) -> None:
        inherited = len(self.ledger.having(State.UNJUDGED))
        candidates = self.ledger.sift(raised)
        known, doubtful = self.ledger.comparable(candidates)
        matches: list[Match] = []
        if doubtful:
            ids = {"candidates": [one.id for one in doubtful], "findings": [one.id for one in known + doubtful]}
            facts = {"known": known, "candidates": doubtful}
            matches = (await self.agent(MATCHER, f"round {this.round} match", facts, tries=_TRIES, context=ids)).matches
        this.raised = inherited + len(raised)
        this.new = inherited + len(self.ledger.admit(candidates, matches, this.round))
        self.end_step(f"{this.raised} raised, {this.new} new")

    async def refute(self, this: Round, change: Change) -> None:
        async def judge(entry: Entry) -> None:
            title = f"round {this.round} skeptic {entry.id}"
            ruling = await self.reader(SKEPTIC, title, entry=entry, **change.facts(change.part_with(entry.file)))
            self.ledger.rule(entry, ruling)
            this.confirmed += entry.status is State.OPEN
            this.parked += entry.status is State.PARKED
            this.refuted += entry.status not in (State.OPEN, State.PARKED)

        if unjudged := self.ledger.having(State.UNJUDGED):
            self.begin_step(f"round {this.round}: refute {count(len(unjudged), 'finding')}")
            await together(map(judge, unjudged))
            self.end_step(f"{this.confirmed} confirmed, {this.refuted} refuted, {this.parked} parked")

    async def reader(self, role: Role[S], title: str, **facts: Any) -> S:
        standard = self.request.standard
        facts |= {"standard": standard, "description": self.request.description}
        return await self.agent(role, title, facts, tries=_TRIES, base=self.request.base, library=standard.engine_files)

    def live_details(self) -> dict[str, Any]:
        return {"rounds": self.record.rounds}

    def details(self) -> dict[str, Any]:
        for_a_later_run = self.request.model_dump(include={"base", "description", "before_applying"})
        return self.live_details() | self.record.as_json() | for_a_later_run

    def report_sections(self) -> dict[str, dict[str, Any]]:
        return {"review_loop": {"checked": self.record.checked, "checks": list(self.record.checks.values())}}
