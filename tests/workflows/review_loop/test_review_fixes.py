"""What a review loop requires of a fix."""

import itertools

import pytest

from tests.support.cast import attempts, finding, findings, fixes, in_order, once, run, turns, write
from tests.support.loops import ONE_LENS, statuses
from tests.support.messages import call

pytestmark = pytest.mark.usefixtures("a_change")


def test_a_finding_that_two_fixes_do_not_remove_stays_open_and_fails_the_run(burnish):
    numbers = itertools.count()
    cast = burnish.cast(
        findings=findings(finding("stubborn")), fixes=turns(lambda _: write("try.txt", str(next(numbers))), fixes)
    )
    result = burnish.json(*ONE_LENS)
    assert (result.code, statuses(result)) == (1, {"F1": "open"})
    assert len(cast.agents("fixes")) == 2 and len(cast.of("ruling")) == 3


def test_a_fix_is_proved_only_by_a_test_that_fails_before_and_passes_after(burnish):
    claimed = [
        {"regression_command": "sh check.sh", "test_files": ["check.sh"]},
        {"regression_command": "true"},
        {"regression_command": "sh check.sh"},
        {"regression_command": "sh check.sh || sleep 30", "test_files": ["check.sh"]},
        {},
    ]
    submit = call(
        "submit_fixes", notes="n", fixes=[{"finding": f"F{n}", "fixed": True} | one for n, one in enumerate(claimed, 1)]
    )
    burnish.cast(
        findings=attempts(findings(*(finding("bug", f"{n}.py") for n in range(5))), findings()),
        fixes=turns([write("app.py", "mended\n"), write("check.sh", "grep mended app.py\n")], submit),
    )
    result = burnish.json(*ONE_LENS, env={"BURNISH_COMMAND_TIMEOUT": "2"})
    assert [one["proved"] for one in result["findings"]] == [True, False, False, False, False]
    for one, why in zip(
        result["findings"],
        ("fails without", "without the fix too", "needs check.sh", "timed out", "no regression"),
        strict=True,
    ):
        assert why in one["proof"]
    assert result.report.count("| unproved: ") == 4


def test_fixes_that_newly_break_the_checks_get_one_more_try_and_are_then_dropped(burnish, repo):
    def review():
        return once(finding("bug"))

    checks = ("--verify", "! ls broken.txt")
    cast = burnish.cast(findings=review(), fixes=turns(write("broken.txt", "x"), fixes))
    dropped = burnish.json(*ONE_LENS, *checks)
    assert (dropped.code, statuses(dropped)) == (1, {"F1": "open"}) and "broken.txt" not in repo.files(
        dropped["branch"]
    )
    assert ["<verify-output>" in fixer.prompt for fixer in cast.agents("fixes")] == [False, True, False, True]

    burnish.cast(
        findings=review(), fixes=turns(attempts(write("broken.txt", "x"), run("mv broken.txt fine.txt")), fixes)
    )
    mended = burnish.json(*ONE_LENS, *checks)
    assert mended.code == 0 and len(repo.subjects(f"feature..{mended['branch']}")) == 1


def fixed_with(command):
    return lambda request: fixes(request, regression_command=command, test_files=["check.sh"])


def test_a_second_attempt_may_correct_only_the_command_of_its_test(burnish):
    work = [write("app.py", "mended\n"), write("check.sh", "grep mended app.py\n")]
    burnish.cast(
        findings=once(finding("bug")),
        fixes=in_order(turns(work, fixed_with("sh check.sh && false")), fixed_with("sh check.sh")),
    )
    result = burnish.json(*ONE_LENS, "--dry-rounds", 1)
    assert result.code == 0 and result["findings"][0]["proved"]
