import itertools
import re

import pytest

from tests.support.cast import attempts, finding, findings, fixes, lens, tagged, turns, write
from tests.support.loops import ONE_LENS, OVERFLOW, by_claim, curve, statuses
from tests.support.messages import call

pytestmark = pytest.mark.usefixtures("a_change")


def test_the_loop_converges_though_a_rejected_finding_keeps_coming_back(burnish, repo):
    real = [["a", "b", "c"], ["d", "e", "f"], ["g"], [], []]
    reviews = [
        findings(finding(f"noise, wording {number}"), *(finding(f"bug {bug}") for bug in bugs))
        for number, bugs in enumerate(real)
    ]

    def match(request):
        known = [name for name, claim in tagged(request, "known-finding").items() if "noise" in claim]
        again = [name for name, claim in tagged(request, "candidate").items() if "noise" in claim]
        return call("submit_matches", matches=[{"finding": one, "same_as": other} for one in again for other in known])

    cast = burnish.cast(
        findings=lens("correctness", attempts(*reviews)), matches=match, ruling=by_claim(noise="refuted")
    )

    result = burnish.json("review-loop")

    assert (result.code, result["status"]) == (0, "passed")
    assert curve(result, "confirmed") == curve(result, "fixed") == [3, 3, 1, 0, 0]
    assert curve(result, "raised") == [4, 4, 2, 1, 1] and curve(result, "dry") == [False] * 3 + [True] * 2
    assert len(cast.of("ruling")) == 7 + 4 and len(repo.subjects(f"feature..{result['branch']}")) == 3

    requests = [request.raw for request in cast.of("findings")]
    assert len(requests) == 25 and len(set(requests[15:20])) == 5
    fourth, fifth = (sorted(one.prompt for one in cast.of("findings")[start : start + 5]) for start in (15, 20))
    assert fourth != fifth, "the files come in another order"
    assert sorted("\n".join(fourth).split("\n")) == sorted("\n".join(fifth).split("\n"))
    assert not any(re.search(rb"(?i)RATIONALE|noise|\b(round|loop|ledger)s?\b", request) for request in requests)
    assert "2 fresh reviews in a row" in result.report and "BECAUSE refuted" in result.report
    assert "Verify did not run" in result.report and "clean" not in result.report


def test_parked_undecided_and_slight_findings_are_listed_and_not_fixed(burnish):
    raised = findings(finding("taste", "a.py"), finding("unsure", "b.py"), finding("slight", "c.py", "nit"))
    cast = burnish.cast(findings=raised, ruling=by_claim(taste="judgement", unsure="undecided"))
    result = burnish.json(*ONE_LENS)
    assert statuses(result) == {"F1": "parked", "F2": "undecided", "F3": "below_floor"}
    assert result.code == 0 and result["summary"].startswith("Yours to decide: F1")
    assert curve(result, "dry") == [False, True, True] and len(cast.of("ruling")) == 2 and not cast.of("fixes")


@pytest.mark.parametrize("security", [False, True])
def test_the_cap_fails_the_run_and_a_security_fix_gets_one_more_review(burnish, security):
    numbers = itertools.count()
    cast = burnish.cast(
        findings=lambda _: findings(finding("bug", f"{next(numbers)}.py")),
        fixes=turns(lambda _: write(f"{next(numbers)}.txt", "x"), lambda request: fixes(request, security)),
    )
    result = burnish.json(*ONE_LENS, "--max-rounds", 2)
    assert result.code == 1 and "is not done after" in result["summary"] and len(cast.agents("fixes")) == 2
    assert curve(result, "fixed") == ([1, 1, 0] if security else [1, 1])
    assert ("No one reviewed the fixes of round 2 afterwards: F2" in result["summary"]) != security


def test_a_tree_that_comes_back_stops_the_loop(burnish):
    numbers, flip = itertools.count(), attempts(write("x.txt", "x"), call("delete_file", path="x.txt"))
    burnish.cast(findings=lambda _: findings(finding("bug", f"{next(numbers)}.py")), fixes=turns(flip, fixes))
    result = burnish.json(*ONE_LENS)
    assert result.code == 1 and "earlier version" in result["summary"] and len(result["rounds"]) == 2


@pytest.mark.parametrize("role", ["findings", "matches", "ruling"])
def test_an_agent_that_fails_twice_makes_the_run_incomplete_and_never_dry(burnish, role):
    cast = burnish.cast(**{"findings": findings(finding("one"), finding("two", severity="nit"))} | {role: OVERFLOW})
    result = burnish.json(*ONE_LENS[:-1], "correctness,tests" if role == "matches" else "correctness")
    assert (result.code, curve(result, "dry"), len(cast.of(role))) == (3, [False], 2)
    assert "refuted" not in statuses(result).values()


def test_no_more_reviewers_start_once_the_run_is_lost(burnish):
    cast = burnish.cast(findings=OVERFLOW)
    assert burnish.json("review-loop", env={"BURNISH_MAX_CONCURRENT_CALLS": "1"}).code == 3
    assert len(cast.requests) <= 5 + 2
