import re

import pytest

from tests.support.cast import attempts, finding, findings, fixes, ruling, tagged, turns, write
from tests.support.messages import call

pytestmark = pytest.mark.usefixtures("unconfined")
ONCE = ("review-loop", "--preset", "quick", "--no-fix")
APP = "def main():\n    return 2\n\n\ndef other():\n    return 0\n"


@pytest.fixture
def parked(burnish, repo):
    repo.branch({"app.py": APP})
    burnish.cast(findings=findings(finding("taste"), finding("scope", "plan.md")), ruling=ruling("judgement"))
    return burnish.json(*ONCE)["run"]


def statuses(result):
    return [one["status"] for one in result["findings"]]


def same_as_known(request):
    [known], [candidate] = re.findall(r"<known-finding>\nid: (\w+)", request.prompt), tagged(request, "candidate")
    return call("submit_matches", matches=[{"finding": candidate, "same_as": known}])


def test_a_dismissal_is_remembered_until_its_code_changes_and_reviewers_never_learn_of_it(burnish, repo, parked):
    assert burnish("decide", parked, "F1=dismiss", "F9=fix").is_refusal("no finding F9", "F1, F2")
    assert burnish("decide", parked, "F1=ignore").is_refusal("F1=dismiss")
    assert burnish("decide", parked).is_refusal("F1, F2")
    assert burnish("decide", parked, "F1=dismiss", "F2=fix", "--preset", "quik").is_refusal("--preset")
    assert burnish.json("decide", "--list").json == []
    assert burnish("decide", parked, "f1=dismiss", "--why", "MY {{ REASON }}").code == 0
    [dismissal] = burnish.json("decide", "--list").json
    assert "MY {{ REASON }}" in burnish("report", parked).out

    repo.commit({"app.py": APP.replace("return 0", "return 5")})
    cast = burnish.cast(findings=findings(finding("reworded")), matches=same_as_known)
    later = burnish.json(*ONCE)
    assert (later.code, statuses(later), later["yours"], cast.of("ruling")) == (0, ["dismissed"], [], [])
    assert "Dismissed by you" in later.report and dismissal["id"] in later.report
    assert not any(word in str(one.body) for one in cast.of("findings") for word in ("REASON", "taste", "ismiss"))

    cast = burnish.cast(findings=findings(finding("unmatched")), ruling=ruling("refuted"))
    burnish.json(*ONCE)
    assert "MY {{ REASON }}" in cast.of("ruling")[0].prompt

    repo.commit({"app.py": APP.replace("return 2", "return 3")})
    burnish.cast(findings=findings(finding("taste")))
    assert statuses(burnish.json(*ONCE)) == ["open"]

    assert burnish("decide", "--undo", "D0").is_refusal("no dismissal D0")
    assert burnish("decide", "--undo", dismissal["id"]).code == 0
    assert burnish.json("decide", "--list").json == []


def test_fix_continues_the_run_and_a_fix_to_dismissed_code_has_that_judged_again(burnish, parked):
    mend = attempts(write("plan.md", "mended\n"), write("app.py", "def main():\n    return 3\n"))
    cast = burnish.cast(fixes=turns(mend, fixes), ruling=ruling("refuted"))
    fixed = burnish.json("decide", parked, "F1=dismiss", "F2=fix", "--why", "MY REASON")
    assert (fixed.code, statuses(fixed), cast.of("ruling")) == (0, ["dismissed", "fixed"], [])
    assert [list(tagged(one, "finding")) for one in cast.agents("fixes")] == [["F2"]]
    assert "MY REASON" in cast.of("fixes")[0].prompt
    assert not any("MY REASON" in one.prompt for one in cast.of("findings"))

    assert statuses(burnish.json("decide", parked, "F2=fix")) == ["refuted", "fixed"]


def test_a_deliver_that_failed_on_a_finding_passes_once_that_is_dismissed(burnish):
    burnish.cast(findings=findings(finding("bug")), fixes=fixes)
    failed = burnish.json("deliver", "plan.md", "ticket.md", "--verify", "true", "--preset", "quick")
    assert (failed.code, burnish("decide", "F1=dismiss").code) == (1, 0)
    passed = burnish.json("continue", failed["run"])
    assert (passed.code, statuses(passed)) == (0, ["dismissed"])
