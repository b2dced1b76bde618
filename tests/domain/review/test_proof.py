import pytest

from domain.review.proof import Result, judge_proof, keeps_edit
from domain.run.commands import CommandResult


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
    assert judge_proof(ran(after), before).result is result


@pytest.mark.parametrize(
    ("now", "is_kept"),
    [(b"a\nguard\n", True), (b"new\na\nguard\n", True), (b"a\nbug\n", False), (b"a\n", False), (b"guard\nbug\n", False)],
)
def test_an_edit_is_kept_while_its_lines_are(now, is_kept):
    assert keeps_edit(b"a\nbug\n", b"a\nguard\n", now) == is_kept
