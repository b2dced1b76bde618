"""What review-loop's agents are told."""

from domain.agent.facts import Facts, ShownPart
from domain.content.ids import Ref
from domain.review.dismissals import Dismissal
from domain.review.entry import Entry
from domain.review.standard import Lens, Standard
from domain.run.commands import CommandResult


class Purpose(Facts):
    """The same for every agent of every round."""

    standard: Standard
    description: str = ""
    intent: Ref | None = None


class LensFacts(Purpose, ShownPart):
    """Nothing here may tell of the loop, its ledger or its fixes."""

    lens: Lens


class MatchFacts(Facts):
    known: list[Entry]
    candidates: list[Entry]


class ClaimFacts(Purpose, ShownPart):
    entry: Entry
    dismissed: list[Dismissal] = []


class FixFacts(Purpose):
    findings: list[Entry]
    verify: str | None
    broken: CommandResult | None
    change: ShownPart | None = None
