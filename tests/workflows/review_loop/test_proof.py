import pytest

from burnish.core.commands import CommandResult
from burnish.workflows.review_loop.finding import Proof, Result


def ran(exit_code):
    return CommandResult(command="check", tree="t", exit_code=exit_code, log="l", tail="")


@pytest.mark.parametrize(
    ("after", "before", "result"),
    [
        (0, ran(1), Result.PROVED),
        (0, ran(0), Result.UNPROVED),
        (0, ran(None), Result.UNPROVED),
        (0, ran(127), Result.UNPROVED),
        (0, None, Result.UNPROVED),
        (127, ran(127), Result.UNPROVED),
        (1, ran(1), Result.DISPROVED),
        (None, None, Result.DISPROVED),
    ],
)
def test_a_proof_is_proved_unproved_or_disproved(after, before, result):
    assert Proof.by_test(ran(after), before).result is result
