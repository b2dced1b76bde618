"""Findings that are shown, not argued."""

import pytest

from tests.support.cast import attempts, finding, fixes, once, ruling, run, tagged, turns, write
from tests.support.messages import call

QUICK = ("review-loop", "--preset", "quick")
SCRATCH = run("echo 'grep -v 2 app.py | grep return' > scratch.sh; echo litter > litter.txt")
SHOWS = {"command": "sh scratch.sh", "files": ["scratch.sh"]}


@pytest.fixture(autouse=True)
def _a_change(repo):
    repo.git("switch", "-q", "-c", "feature")
    repo.commit({"app.py": "def main():\n    return 2\n"}, "THE PURPOSE")


def skeptics(**by_claim):
    def rule(request):
        [claim] = tagged(request, "finding").values()
        return call("submit_ruling", **{"ruling": "confirmed", "reason": "I ran it."} | by_claim[claim])

    return turns(SCRATCH, rule)


def by_claim(result, *keys):
    return {one["claim"]: tuple(one[key] for key in keys) for one in result["findings"]}


def test_only_a_command_that_burnish_sees_fail_reproduces_a_finding(burnish, repo):
    rulings = {
        "fails": {"reproduction": SHOWS},
        "passes": {"reproduction": {"command": "true"}},
        "cannot run": {"reproduction": {"command": "no-such-program"}},
        "lacks its file": {"reproduction": {"command": "python3 litter.txt"}},
        "old": {"ruling": "pre_existing", "reproduction": {"command": "false"}},
        "said to be old": {"ruling": "pre_existing", "reproduction": SHOWS},
        "slight": {"severity": "nit"},
    }
    burnish.cast(findings=once(*map(finding, rulings)), ruling=skeptics(**rulings))
    result = burnish.json(*QUICK, "--no-fix")
    assert by_claim(result, "status", "reproduced") == {
        "fails": ("open", True),
        "passes": ("open", False),
        "cannot run": ("open", False),
        "lacks its file": ("open", False),
        "old": ("pre_existing", True),
        "said to be old": ("open", True),
        "slight": ("below_floor", False),
    }
    assert all(words in result.report for words in ("reproduced", "x=1", "grep -v 2 app.py", "There before the change"))
    assert repo.git("diff", "feature", result["branch"]) == ""


def test_a_reproduction_is_the_proof_of_its_fix_and_is_not_delivered(burnish, repo):
    tries = attempts(write("app.py", "def main():\n    return 22\n"), write("app.py", "def main():\n    return 3\n"))
    cast = burnish.cast(
        findings=once(finding("bug")), ruling=skeptics(bug={"reproduction": SHOWS}), fixes=turns(tries, fixes)
    )
    result = burnish.json(*QUICK, "--intent", "THE WISH")
    assert (result.code, by_claim(result, "status", "proved", "attempts")) == (0, {"bug": ("fixed", True, 2)})
    assert repo.files(result["branch"]) == repo.files("feature")
    for agent in cast.agents():
        assert all(words in agent.prompt for words in ("THE WISH", "THE PURPOSE", "\t+    return"))
    assert [agent.submits for agent in cast.agents() if "scratch.sh" in agent.prompt] == ["fixes", "fixes"]


def test_without_a_sandbox_a_skeptic_only_reads(burnish, tmp_path):
    ran = tmp_path / "ran"
    rule = call("submit_ruling", ruling="confirmed", reason="r", reproduction={"command": f"touch {ran}; false"})
    cast = burnish.cast(findings=once(finding("bug")), ruling=turns(run(f"touch {ran}"), rule))
    result = burnish.json(*QUICK, "--no-fix", "--sandbox", "off")
    assert by_claim(result, "reproduced") == {"bug": (False,)} and not ran.exists()
    assert "run" not in [tool["name"] for tool in cast.of("ruling")[0].body["tools"]]


def test_a_disputed_finding_is_not_tried_again_and_only_a_fresh_refutation_closes_it(burnish):
    def dispute(request):
        disputes = [{"finding": one, "fixed": False, "dispute": "MY REASON"} for one in tagged(request, "finding")]
        return call("submit_fixes", notes="n", security_boundary=False, fixes=disputes)

    def rule(request):
        [claim] = tagged(request, "finding").values()
        return ruling(claim if "MY REASON" in request.prompt else "confirmed")

    cast = burnish.cast(
        findings=once(*map(finding, ["refuted", "confirmed", "judgement", "pre_existing"])), ruling=rule, fixes=dispute
    )
    result = burnish.json(*QUICK)
    assert [one["status"] for one in result["findings"]] == ["refuted", "open", "open", "open"]
    assert (result.code, len(cast.of("fixes")), len(result["rounds"])) == (1, 1, 2) and "MY REASON" in result.report


def test_a_review_after_an_edit_is_told_its_task(burnish):
    edit, cast = burnish.edit()["run"], burnish.cast()
    assert burnish.json(*QUICK, "--after", edit, "--no-fix").code == 0 and "THE TASK" in cast.of("findings")[0].prompt
