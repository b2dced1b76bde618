"""A run: what it starts from, how far it is, and how it ends."""

from domain.content.ids import Ref, TreeId
from domain.run.progress import Commit, Conclusion, Outcome, Progress, Status, Step
from domain.run.record import Origin, RunContext, RunRecord

__all__ = [
    "Commit",
    "Conclusion",
    "Origin",
    "Outcome",
    "Progress",
    "Ref",
    "RunContext",
    "RunRecord",
    "Status",
    "Step",
    "TreeId",
]
