"""The skeptics' part of a review round: one for each finding, and a trial of what it says will fail."""

from burnish.content.diffs import Change
from burnish.content.text import count
from burnish.workflows.review_loop.agents import SKEPTIC, ClaimFacts
from burnish.workflows.review_loop.checking import Checking, try_reproduction
from burnish.workflows.review_loop.finding import Entry, State, judge_reproduction
from burnish.workflows.review_loop.record import Round
from burnish.workflows.review_loop.submissions import Ruling
from burnish.workflows.runtime.calls import together

TRIES = 2


class Judging:
    def __init__(self, checking: Checking, change: Change) -> None:
        self.checking, self.change, record = checking, change, checking.record
        self.run, self.request, self.ledger = checking.run, record.request, record.ledger
        self.round: Round = record.rounds[-1]

    async def refute(self, name: str = "skeptic") -> None:
        self.ledger.honour_dismissals(self.ledger.entries)
        if unjudged := self.ledger.having(State.UNJUDGED):
            self.run.begin_step(f"round {self.round.round}: refute {count(len(unjudged), 'finding')}")
            await together(self.judge(entry, name) for entry in unjudged)
            reproduced = sum(entry.reproduced and entry.status is State.OPEN for entry in unjudged)
            confirmed = f"{self.round.confirmed} confirmed" + (f" ({reproduced} reproduced)" if reproduced else "")
            self.run.end_step(f"{confirmed}, {self.round.refuted} refuted, {self.round.parked} parked")

    async def judge(self, entry: Entry, name: str) -> None:
        was_parked, was_disputed = entry.was(State.PARKED), entry.is_in_dispute
        ruling = await self.hear_a_skeptic(entry, name)
        if fact := await self.fact_against(entry, ruling):
            ruling = ruling.overruled(fact)
        self.ledger.rule(entry, ruling)
        self.round.confirmed += entry.status is State.OPEN and not was_disputed
        self.round.parked += entry.status is State.PARKED and not was_parked
        self.round.refuted += entry.status in (State.REFUTED, State.UNDECIDED, State.FIXED)

    async def close(self, name: str) -> None:
        """Once nothing is left to fix, a fresh skeptic looks for each fault that is only said to be gone."""
        doubtful = [entry for entry in self.ledger.entries if entry.is_only_said_to_be_gone_from(self.run.tree)]
        if doubtful and not self.ledger.having(State.OPEN):
            self.run.begin_step(f"round {self.round.round}: look for {count(len(doubtful), 'fault')} again")
            await together(self.look_again(entry, name) for entry in doubtful)
            left = sum(entry.status is State.OPEN for entry in doubtful)
            self.round.confirmed += left
            self.run.end_step(f"{left} still there" if left else "gone", ok=not left)

    async def look_again(self, entry: Entry, name: str) -> None:
        ruling = await self.hear_a_skeptic(entry, name, is_closing=True)
        if ruling.ruling == "refuted":
            entry.gone_from = self.run.tree
            return
        await self.reproduce(entry, ruling)
        ruling = ruling if ruling.ruling == "confirmed" else ruling.overruled("Nothing shows that it is gone.")
        self.ledger.rule(entry, ruling.model_copy(update={"severity": None}))

    async def hear_a_skeptic(self, entry: Entry, name: str, *, is_closing: bool = False) -> Ruling:
        if self.request.is_baseline:
            return Ruling(ruling="confirmed", reason="No one checked it.")
        shown, dismissed = self.change.facts(self.change.part_with(entry.file)), self.ledger.dismissals_beside(entry)
        facts = ClaimFacts(**self.request.purpose, **shown, entry=entry, dismissed=dismissed, is_closing=is_closing)
        name, library = f"round-{self.round.round}-{name}-{entry.id}", self.request.standard.library
        return await self.run.agent(SKEPTIC, name, facts, tries=TRIES, base=self.request.base, library=library)

    async def fact_against(self, entry: Entry, ruling: Ruling) -> str | None:
        """What Burnish can see for itself outranks a skeptic's word."""
        if entry.fixed_in is not None and ruling.ruling in ("refuted", "undecided"):
            # Its fix stands, and so does the proof of that, unless the skeptic shows otherwise.
            own = ruling.reproduction if ruling.ruling == "undecided" else None
            if not own or not judge_reproduction(await try_reproduction(self.run, entry, own, self.run.tree))[0]:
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
        if ruling.ruling == "pre_existing" and await self.passes_on_the_base(entry):
            return "Its reproduction passes on the base, so the change caused it."
        return None

    async def reproduce(self, entry: Entry, ruling: Ruling) -> None:
        """The skeptic's own, and failing that an earlier skeptic's."""
        own = ruling.reproduction if ruling.ruling != "refuted" else None
        earlier = entry.reproduction if entry.reproduced else None
        for reproduction in filter(None, (own, earlier)):
            entry.note_reproduction(reproduction, await try_reproduction(self.run, entry, reproduction, self.run.tree))
            if entry.reproduced:
                return

    async def passes_on_the_base(self, entry: Entry) -> bool:
        if not (entry.reproduced and entry.reproduction):
            return False
        result = await try_reproduction(self.run, entry, entry.reproduction, self.request.base)
        return result is not None and result.passed
