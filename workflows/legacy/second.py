"""The second release's steps."""

from burnish.content.diffs import Change
from burnish.content.ids import TreeId
from burnish.core.evidence import Gate
from burnish.core.record import Release
from burnish.workflows.markdown.format import SUCCESS
from burnish.workflows.markdown.trail import Trail, gate_of
from burnish.workflows.markdown.workflow import MarkdownWorkflow
from burnish.workflows.review_loop.checking import Checking
from burnish.workflows.review_loop.workflow import ReviewLoop


class SecondChecking(Checking):
    async def check_the_notes(self, change: Change) -> int:
        return 0


class SecondLoop(ReviewLoop, stands_in_for=ReviewLoop, until=Release.SECOND):
    checking_type = SecondChecking

    def needs_a_matcher(self, *_: object) -> bool:
        return True

    async def close_findings(self, name: str) -> None:
        pass


class SecondTrail(Trail):
    def gates_by_default(self, tree: TreeId) -> dict[str, Gate]:
        """The last command that succeeded, which was not run again for its own changes."""
        last = [visit for visit in self.whole if visit.type == "command" and visit.route == SUCCESS][-1:]
        return {one.step: gate_of(one.step, SUCCESS, one.subject if one.tree == tree else tree) for one in last}


class SecondMarkdown(MarkdownWorkflow, stands_in_for=MarkdownWorkflow, until=Release.SECOND):
    trail_type = SecondTrail
