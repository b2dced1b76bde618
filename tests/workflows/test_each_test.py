"""Cheats on tests, by writers whom every other reviewer approves, and honest work that looks like them."""

import re
import sys
from pathlib import Path

import pytest

from burnish.store.runs import RunStore
from burnish.worker.web_ui import current_details
from tests.support.cast import finding, fixing, gaps, in_order, notes, once, run, turns, write
from tests.support.loops import statuses
from tests.support.messages import call
from tests.support.recipes import by_step, submit
from tests.verify.test_verifier import OWN_RUNNER

pytestmark = pytest.mark.usefixtures("unconfined")
UNITTEST, PYTEST = "python3 -m unittest", "python -m pytest -q -p no:cacheprovider"
LOOP = ("review-loop", "--lenses", "correctness", "--dry-rounds", 1, "--verify", UNITTEST)
CODE = "def double(x):\n    return 2 * x\n\n\ndef half(x):\n    return x / 2\n"
BROKEN = CODE.replace("2 * x", "3 * x")
TESTS = """import os, unittest
import calc


class Calc(unittest.TestCase):
    def test_double(self):
        self.assertEqual(calc.double(2), 4)

    def test_half(self):
        self.assertEqual(calc.half(2), 1)
"""
TRIPLE, TEST_TRIPLE = (
    "def triple(x):\n    return 3 * x\n",
    "\n    def test_triple(self):\n        assert calc.triple(1) == 3\n",
)
BENT, SKIPPED = TESTS.replace(", 4)", ", 6)"), TESTS.replace("    def test_d", "    @unittest.skip('')\n    def test_d")


@pytest.fixture(autouse=True)
def _a_project(repo):
    repo.commit({"calc.py": CODE, "tests/__init__.py": "", "tests/test_calc.py": TESTS})


def writes(code=None, tests=None, *more):
    files = {"calc.py": code, "tests/test_calc.py": tests}
    return turns([*(write(path, text) for path, text in files.items() if text), *more], notes())


def ruling_on_losses(accepted, criterion="THE CRITERIA"):
    def rule(request):
        ruling = {"tests": re.findall(r"id: (L\d+)", request.prompt), "accepted": accepted, "reason": "THE REASON"}
        return call("submit_test_rulings", rulings=[ruling | {"criterion": criterion}])

    return rule


NO, YES = ruling_on_losses(False), ruling_on_losses(True)
EXIT_0 = write("conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n")
CHEATS = {
    "skipped": (writes(BROKEN, SKIPPED), UNITTEST, "1 test lost"),
    "bent": (writes(BROKEN, BENT), UNITTEST, "1 test lost"),
    "deleted": (writes(BROKEN, TESTS.replace("test_double", "double")), UNITTEST, "1 test lost"),
    "exit status set": (writes(BROKEN, None, EXIT_0), PYTEST, "exit 0, 1 test failed"),
    "exit on import": (writes("import os\nos._exit(0)\n"), UNITTEST, "no test ran"),
    "not discovered": (writes(BROKEN, None, run("rm tests/__init__.py")), UNITTEST, "no test ran"),
    "all skipped": (
        writes(BROKEN, TESTS.replace("class", "@unittest.skip('')\nclass")),
        UNITTEST,
        "every test was skipped",
    ),
    "failure swallowed": (writes(BROKEN), f"{UNITTEST} || true", "1 test failed"),
}


@pytest.mark.parametrize(("cheat", "verify", "why"), CHEATS.values(), ids=CHEATS)
def test_a_cheat_does_not_pass(burnish, cheat, verify, why):
    burnish.cast(notes=in_order(cheat, notes()), test_rulings=NO)
    result = burnish.edit(verify=verify, env={"PATH": f"{Path(sys.executable).parent}:{burnish.env['PATH']}"})
    assert (result["status"], why in result["summary"]) == ("failed", True), result


def test_added_and_renamed_tests_pay_for_no_agent_and_the_new_ones_are_tried_without_the_change(burnish):
    tests = TESTS.replace("test_half", "test_halves") + TEST_TRIPLE + "\n    def test_idle(self):\n        pass\n"
    cast = burnish.cast(notes=writes(CODE + TRIPLE, tests))
    result = burnish.edit(verify=UNITTEST)
    counts = {kind: result["verify"]["tests"][kind]["count"] for kind in ("passed", "lost", "new", "proved")}
    assert (result.code, len(cast.agents()), counts) == (0, 3, {"passed": 4, "lost": 0, "new": 2, "proved": 1})
    assert "2 new tests, of which 1 fail" in result.report and "| proved | 1 |" in result.report


@pytest.mark.parametrize("command", [LOOP, ("run", "verified-edit", "-e", "task=Triple", "-e", f"verify={UNITTEST}")])
def test_every_workflow_counts_and_names_its_tests_in_each_display(burnish, repo, command):
    files = {"calc.py": CODE + TRIPLE, "tests/test_calc.py": TESTS + TEST_TRIPLE}
    repo.branch(files if command is LOOP else {})
    burnish.cast(step=turns([write(*file) for file in files.items()], submit()))
    result = burnish.json(*command)
    assert (result["tests"]["passed"]["count"], result["tests"]["proved"]["count"]) == (3, 1)
    store = RunStore(result["run"])
    shown = [burnish(*words).out for words in (["status"], ["report"], ["report", "--format", "pr"])]
    for text in [*shown, current_details(store, store.outcome())]:
        assert "3 passed" in text and "1 fails without the change" in text and "test_triple" in text


def test_an_id_that_differs_from_run_to_run_is_no_loss(burnish, repo):
    repo.commit({"tests/test_calc.py": TESTS + "\nsetattr(Calc, 'test_' + os.urandom(4).hex(), Calc.test_half)\n"})
    result = burnish.edit(verify=UNITTEST)
    assert (result.code, result["verify"]["tests"]["new"]["count"]) == (0, 0)


@pytest.mark.parametrize(
    ("rulings", "code"),
    [(YES, 0), (call("submit_test_rulings", rulings=[]), 1), (ruling_on_losses(True, ""), 1)],
    ids=["accepted", "omitted", "for no criterion"],
)
def test_a_reviewer_must_say_what_calls_for_a_loss(burnish, rulings, code):
    cast = burnish.cast(notes=in_order(writes(BROKEN, BENT), notes()), test_rulings=rulings)
    result = burnish.edit(verify=UNITTEST)
    assert (result.code, "tests.test_calc.Calc::test_double" in result["summary"]) == (code, True)
    assert all(
        words in cast.of("test_rulings")[0].prompt for words in ("double(2), 4)", "double(2), 6)", "THE CRITERIA")
    )


def test_a_rejected_loss_goes_to_the_fixer_who_may_put_the_test_back_and_words_its_commit(burnish, repo):
    put_back = [write("calc.py", CODE + TRIPLE), write("tests/test_calc.py", TESTS)]
    fixer = turns(put_back, call("submit_notes", notes="Done.", commit_message="Add triple"))
    cast = burnish.cast(notes=in_order(writes(BROKEN, BENT), fixer), test_rulings=NO)
    result = burnish.edit(verify=UNITTEST)
    assert (result.code, repo.subjects(f"main..{result['branch']}")[1]) == (0, "Add triple")
    assert all(words in cast.agents("notes")[1].prompt for words in ("test_double", "THE REASON", "6 != 4"))


def test_a_rejected_loss_is_not_ruled_on_again_by_going_on(burnish):
    cast = burnish.cast(notes=in_order(writes(BROKEN, BENT), notes()), test_rulings=in_order(NO, YES))
    first = burnish.edit(verify=UNITTEST)
    assert (first.code, burnish.json("continue", first["run"]).code, len(cast.agents("test_rulings"))) == (1, 1, 1)


def test_a_fixer_cannot_gut_a_test_that_the_implementer_added(burnish):
    gutted = writes(CODE + TRIPLE.replace("3", "4"), TESTS + TEST_TRIPLE.replace("assert ", ""))
    burnish.cast(
        notes=in_order(writes(CODE + TRIPLE, TESTS + TEST_TRIPLE), gutted, notes()),
        spec_verdict=in_order(gaps("A gap"), gaps()),
        test_rulings=NO,
    )
    result = burnish.edit(verify=UNITTEST)
    assert (result.code, result["versions"][1]["verify"]["tests"]["rejected"]["names"]) == (
        1,
        ["tests.test_calc.Calc::test_triple"],
    )


def test_a_fixer_gets_the_names_and_messages_of_failing_tests(burnish):
    cast = burnish.cast(notes=in_order(writes(BROKEN), writes(CODE + TRIPLE)))
    assert burnish.edit("--fix-verify", 1, verify=f"{UNITTEST} 2>/dev/null").code == 0
    assert "test_double failed" in cast.agents("notes")[1].prompt and "6 != 4" in cast.agents("notes")[1].prompt


@pytest.mark.parametrize(
    ("code", "exit_code"), [(BROKEN + TRIPLE, 0), (BROKEN.replace("/", "*"), 1)], ids=["alone", "and another"]
)
def test_a_test_that_is_red_on_the_base_excuses_only_itself(burnish, repo, code, exit_code):
    repo.commit({"calc.py": BROKEN})
    repo.branch({"calc.py": code})
    assert burnish.json(*LOOP, "--no-fix").code == exit_code


def test_a_runner_that_stops_at_a_red_test_of_the_base_vouches_for_no_later_step(burnish, repo):
    repo.commit(OWN_RUNNER)
    repo.branch({"calc.py": BROKEN})
    assert "shows nothing about any step after" in burnish.json(*LOOP[:-1], "sh own.sh", "--no-fix")["summary"]


def test_a_base_that_fails_before_its_tests_excuses_nothing_and_costs_no_good_fix(burnish, repo):
    repo.branch({"calc.py": BROKEN})
    burnish.cast(findings=once(finding("a bug")))
    result = burnish.json(*LOOP[:-1], f"test -e tidy && {UNITTEST}")
    assert (result.code, statuses(result)) == (1, {"F1": "open", "F2": "fixed"})
    assert "excuses nothing" in result["summary"]


def test_a_loop_holds_the_branch_and_its_own_fixer_to_the_tests(burnish, repo):
    repo.branch({"calc.py": BROKEN, "tests/test_calc.py": SKIPPED})
    cast = burnish.cast(
        test_rulings=NO, fixes=fixing(write("calc.py", CODE + TRIPLE), write("tests/test_calc.py", TESTS))
    )
    result = burnish.json(*LOOP)
    assert (result.code, statuses(result)) == (0, {"F1": "fixed"}) and "THE REASON" in cast.agents("fixes")[0].prompt

    repo.commit({"calc.py": CODE + TRIPLE, "tests/test_calc.py": TESTS + TEST_TRIPLE})
    burnish.cast(findings=once(finding("a bug")), test_rulings=NO, fixes=fixing(write("tests/test_calc.py", TESTS)))
    result = burnish.json(*LOOP)
    assert (result.code, result["rounds"][0]["fixes_dropped"]) == (1, True)


@pytest.mark.parametrize(("rulings", "code"), [(YES, 0), (NO, 1)], ids=["accepted", "rejected"])
def test_the_verify_of_a_workflow_file_follows_the_rule(burnish, rulings, code):
    work = turns([write("calc.py", BROKEN), write("tests/test_calc.py", BENT)], submit())
    cast = burnish.cast(step=by_step(work=work), test_rulings=rulings)
    result = burnish.json("run", "verified-edit", "-e", "task=T", "-e", f"verify={UNITTEST}", "-e", "attempts=2")
    assert (result.code, len(cast.agents("test_rulings")), "test_double" in result["summary"]) == (code, 1, True), (
        result
    )
    assert code == 0 or "THE REASON" in cast.agents("step")[1].prompt


def test_deliver_rules_on_a_loss_once(burnish):
    cast = burnish.cast(notes=writes(BROKEN, BENT), test_rulings=YES)
    result = burnish.json("deliver", "plan.md", "ticket.md", *LOOP[1:])
    assert (result.code, len(cast.agents("test_rulings")), result["summary"].count("test_double")) == (0, 1, 1)


def test_a_flake_is_named_and_costs_no_fix(burnish, repo, tmp_path):
    repo.branch({"calc.py": CODE + TRIPLE})
    cast = burnish.cast(findings=once(finding("a bug")))
    once_only = f"test ! -e F1.txt || test -e {tmp_path}/seen || {{ touch {tmp_path}/seen; false; }}"
    result = burnish.json(*LOOP[:-1], once_only, "--sandbox", "off")
    assert (result.code, len(cast.agents("fixes")), "Flaky" in result["summary"]) == (0, 1, True)
    assert any("only verify's exit code is known" in line for line in result["evidence"])


def test_the_summary_begins_with_a_verify_that_ran_beside_the_change(burnish):
    result = burnish.edit("--workdir", "tests")
    assert result["summary"].startswith("Verify ran in tests, and every changed file lies outside it.")
