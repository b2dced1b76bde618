"""Whether a regression test proves a fix."""

from enum import StrEnum

from pydantic import BaseModel

from domain.content.text import one_line
from domain.review.findings import Fix
from domain.run import TreeId
from domain.run.commands import CommandResult

_COULD_NOT_RUN = (126, 127)


class Repair(BaseModel):
    """A fixer's claim, and the two trees that its work lies between."""

    fix: Fix
    before: TreeId
    after: TreeId


class Result(StrEnum):
    PROVED = "proved"
    UNPROVED = "unproved"
    DISPROVED = "disproved"


class Proof(BaseModel):
    tree: TreeId
    result: Result
    why: str


def judge_proof(after: CommandResult, before: CommandResult | None, no_baseline: str = "") -> Proof:
    """`before` is the same command without the fix, if it could be tried there."""
    result = Result.UNPROVED
    if after.exit_code in _COULD_NOT_RUN:
        why = "it could not be run on the fixed tree"
    elif not after.passed:
        result, why = Result.DISPROVED, f"it does not pass on the fixed tree ({after.ending}). {after.last_words}"
    elif before is None:
        why = no_baseline
    elif before.passed:
        why = "it passes without the fix too"
    elif before.exit_code is None:
        why = "it timed out without the fix, which proves nothing"
    elif before.exit_code in _COULD_NOT_RUN or before.stopped_in:
        why = "it could not be run without the fix"
    else:
        result, why = Result.PROVED, f"it fails without the fix ({before.ending}) and passes with it"
    return Proof(tree=after.tree, result=result, why=f"{one_line(after.command, 200)}: {why}")


def judge_reproduction(result: CommandResult | None) -> tuple[bool, str]:
    """Whether it shows the fault, and what happened."""
    if result is None:
        return False, "it was not run, for want of a sandbox or a working setup"
    if result.passed:
        return False, "it passes, which shows nothing"
    if result.exit_code in (None, *_COULD_NOT_RUN) or result.stopped_in or result.obstacle or result.missed_files:
        return False, f"it could not be run to its end ({result.ending}), which shows nothing. {result.last_words}"
    return True, f"it fails ({result.ending}). {result.last_words}"


def proof_by_reproduction(result: CommandResult) -> Proof:
    """It is known to fail without the fix, so anything but a pass now speaks against the fix."""
    command = one_line(result.command, 200)
    if result.passed:
        return Proof(tree=result.tree, result=Result.PROVED, why=f"{command}: the reproduction passes with the fix")
    why = f"{command}: the reproduction does not pass on the fixed tree ({result.ending}). {result.last_words}"
    return Proof(tree=result.tree, result=Result.DISPROVED, why=why)
