"""The rule of evidence: a judgement counts for what it was made on, and for nothing else."""

from collections.abc import Sequence

from pydantic import BaseModel

from burnish.content.diffs import Change
from burnish.content.text import listing
from burnish.core.commands import CommandResult

AGENTS = "agents"
"""The gate of a process that declares none: every agent finished."""
NOTES = "your last note"
READING = "reading"
"""Some of the change could be shown to its reviewers."""
VERIFY = "verify"


class Gate(BaseModel, frozen=True):
    """One thing that must hold of one subject."""

    name: str
    subject: str
    """The hash of a tree or a plan."""
    notes: int = 0
    """How many of the user's notes the judge must have had."""


class Evidence(BaseModel, frozen=True):
    gate: Gate
    holds: bool
    lines: list[str] = []
    """How a report tells it."""
    warning: str = ""
    remarks: list[str] = []
    """With these the summary of a run that delivers its subject begins and ends."""


class Decision(BaseModel, frozen=True):
    grounds: list[Evidence]
    """The last word on each gate."""
    missing: list[Gate]

    @property
    def failed(self) -> list[Gate]:
        return [one.gate for one in self.grounds if not one.holds]

    @property
    def is_pass(self) -> bool:
        return not self.failed and not self.missing

    @property
    def lines(self) -> list[str]:
        return [line for one in self.grounds for line in one.lines]

    @property
    def reason(self) -> str:
        if against := next((one for one in self.grounds if not one.holds), None):
            return f"Not passed: {next(iter(against.lines), f'{against.gate.name} does not hold')}."
        names = listing([gate.name for gate in self.missing])
        return f"No verdict: nothing shows that {names} holds for what is delivered."


def decide(gates: Sequence[Gate], evidence: Sequence[Evidence]) -> Decision:
    latest = {one.gate: one for one in evidence}
    return Decision(
        grounds=[latest[gate] for gate in gates if gate in latest],
        missing=[gate for gate in gates if gate not in latest],
    )


def reading_of(change: Change) -> Evidence:
    unread = [] if change.reviewed else ["reviewers could read nothing of this change"]
    return Evidence(gate=Gate(name=READING, subject=change.tree), holds=not unread, lines=[*unread, *change.caveats()])


def verification(result: CommandResult) -> Evidence:
    gate, lines = Gate(name=VERIFY, subject=result.tree), result.evidence()
    return Evidence(gate=gate, holds=result.passed, lines=lines, warning=result.warning, remarks=result.remarks())


def framed(summary: str, evidence: Sequence[Evidence]) -> str:
    warning = next((one.warning for one in evidence if one.warning), "")
    remarks = dict.fromkeys(remark for one in evidence for remark in one.remarks if remark not in summary)
    return " ".join(filter(None, [warning, summary.replace(f"{warning} ", "") if warning else summary, *remarks]))
