import pytest

from burnish.core.evidence import Evidence, Gate, decide
from burnish.core.progress import Conclusion, Status

GATE = Gate(name="verify", subject="delivered")


def said(holds, subject="delivered"):
    return Evidence(gate=Gate(name="verify", subject=subject), holds=holds, lines=[f"{subject} {holds}"])


@pytest.mark.parametrize(
    ("evidence", "status", "lines"),
    [
        ([said(True)], Status.PASSED, ["delivered True"]),
        ([], Status.INCOMPLETE, []),
        ([said(True, "earlier")], Status.INCOMPLETE, []),
        ([said(True), said(False)], Status.FAILED, ["delivered False"]),
        ([said(True), said(False, "other")], Status.PASSED, ["delivered True"]),
    ],
)
def test_a_proposed_pass_stands_only_on_evidence_about_what_is_delivered(evidence, status, lines):
    conclusion = Conclusion(status=Status.PASSED).held_to(decide([GATE], evidence), "run")
    assert (conclusion.status, conclusion.evidence) == (status, lines)


def test_evidence_never_turns_a_failure_into_a_pass():
    assert Conclusion(status=Status.FAILED).held_to(decide([GATE], [said(True)]), "run").status is Status.FAILED
