"""Whether a regression test proves a fix."""

from domain.run.commands import CommandResult

_COULD_NOT_RUN = (126, 127)


def judge_proof(before: CommandResult, after: CommandResult) -> tuple[bool, str]:
    if not after.passed:
        return False, f"it does not pass on the fixed tree ({after.ending})"
    if before.passed:
        return False, "it passes without the fix too"
    if before.exit_code is None:
        return False, "it timed out without the fix, which proves nothing"
    if before.exit_code in _COULD_NOT_RUN:
        return False, "it could not be run without the fix"
    return True, f"it fails without the fix ({before.ending}) and passes with it"
