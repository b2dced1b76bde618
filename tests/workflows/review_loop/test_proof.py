import pytest

from burnish.core.commands import CommandResult
from burnish.workflows.review_loop.finding import Proof, ProofResult


def ran(exit_code):
    return CommandResult(command="check", tree="t", exit_code=exit_code, log="l", tail="")


@pytest.mark.parametrize(
    ("after", "before", "result"),
    [
        (0, ran(1), ProofResult.PROVED),
        (0, ran(0), ProofResult.UNPROVED),
        (0, ran(None), ProofResult.UNPROVED),
        (0, ran(127), ProofResult.UNPROVED),
        (0, None, ProofResult.UNPROVED),
        (127, ran(127), ProofResult.UNPROVED),
        (1, ran(1), ProofResult.DISPROVED),
        (None, None, ProofResult.DISPROVED),
    ],
)
def test_a_proof_is_proved_unproved_or_disproved(after, before, result):
    assert Proof.by_test(ran(after), before).result is result
