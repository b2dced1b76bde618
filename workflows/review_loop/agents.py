"""review-loop's agents, and what they are told."""

from burnish.activities.agent_scope import Role
from burnish.activities.checks import TEST_REVIEWER
from burnish.activities.tools.editing import WRITING, RunInScratch
from burnish.activities.tools.reading import INVESTIGATING, READING, REVIEWING
from burnish.content.ids import Ref
from burnish.core.agent import Facts, ShownPart
from burnish.core.commands import CommandResult
from burnish.workflows.review_loop.dismissals import Dismissal
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.standard import Lens, Standard
from burnish.workflows.review_loop.submissions import Findings, Fixes, Matches, Ruling
from burnish.workflows.reviewed_edit.models import SpecVerdict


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
    is_closing: bool = False


class NoteFacts(Purpose, ShownPart):
    pass


class FixFacts(Purpose):
    findings: list[Entry]
    verify: str | None
    broken: CommandResult | None
    failed: CommandResult | None = None
    """Verify on the tree as the fixer gets it, if that is one of its findings."""
    change: ShownPart | None = None


_TOOLS = (*INVESTIGATING, RunInScratch)
REVIEWER = Role("reviewer", _TOOLS, Findings, 40, LensFacts, reads_dependencies=True, judges_by_rules=True)
MATCHER = Role("matcher", READING, Matches, 10, MatchFacts)
SKEPTIC = Role("skeptic", _TOOLS, Ruling, 25, ClaimFacts, reads_dependencies=True, judges_by_rules=True)
FIXER = Role("fixer", WRITING, Fixes, 100, FixFacts)
NOTE_CHECKER = Role("note_checker", REVIEWING, SpecVerdict, 40, NoteFacts, heeds_notes=True)
BASELINE = Role("baseline", (RunInScratch,), Findings, 40, LensFacts)
ROLES = (REVIEWER, BASELINE, MATCHER, SKEPTIC, FIXER, NOTE_CHECKER, TEST_REVIEWER)
