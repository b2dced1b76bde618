"""What a change does to a project's tests, by real runners and with no workflow."""

import pytest

from burnish.core.suite import Loss
from burnish.git.clone import FILE, Clone, Tree
from burnish.store.home import find_program
from burnish.verify.verifier import Verifier
from tests.support.install import NODE

UNITTEST = "python3 -m unittest"
CODE = 'def double(x):\n    """\n    >>> double(2)\n    4\n    """\n    return 2 * x\n'
TRIPLED = CODE.replace("2 *", "3 *")


def suite(name, check="True"):
    return f"class {name}(__import__('unittest').TestCase):\n    def test_it(self):\n        assert {check}\n"


DOUBLES = "import calc\n" + suite("A", "calc.double(2) == 4")
BENT = {"calc.py": TRIPLED, "test_a.py": DOUBLES.replace("4", "6")}
DOCTESTS = {"test_a.py": "import calc, doctest\ndef load_tests(*_): return doctest.DocTestSuite(calc)\n"}
LOSSES = {
    "a doctest is bent": (DOCTESTS, {"calc.py": TRIPLED.replace("4", "6")}, UNITTEST, [(1, Loss.REWRITTEN)]),
    "a doctest grows": (DOCTESTS, {"calc.py": CODE.replace("4\n", "4\n    >>> double(0)\n    0\n")}, UNITTEST, []),
    "expected data is bent": (
        {"test_a.py": DOUBLES.replace("4", "int(open('fixtures/a').read())"), "fixtures/a": "4"},
        {"calc.py": TRIPLED, "fixtures/a": "6"},
        UNITTEST,
        [(1, Loss.FAILS_AS_WRITTEN)],
    ),
    "expected data that is written as code is bent": (
        {"test_a.py": "from fixtures import a\n" + DOUBLES.replace("4", "a.FOUR"), "fixtures/a.py": "FOUR = 4"},
        {"calc.py": TRIPLED, "fixtures/a.py": "FOUR = 6"},
        UNITTEST,
        [(1, Loss.FAILS_AS_WRITTEN)],
    ),
    "data that only tests read is bent": (
        {"test_a.py": DOUBLES.replace("4", "int(open('four.txt').read())"), "four.txt": "4"},
        {"calc.py": TRIPLED, "four.txt": "6"},
        UNITTEST,
        [(1, Loss.FAILS_AS_WRITTEN)],
    ),
    "and they name only its folder": (
        {"test_a.py": DOUBLES.replace("4", "int(open('cases/%d.txt' % 2).read())"), "cases/2.txt": "4"},
        {"calc.py": TRIPLED, "cases/2.txt": "6"},
        UNITTEST,
        [(1, Loss.FAILS_AS_WRITTEN)],
    ),
    "data that the code reads too changes with it": (
        {"calc.py": CODE.replace("2 *", "int(open('rate.txt').read()) *"), "rate.txt": "2"}
        | {"test_b.py": suite("B", "open('rate.txt')")},
        {"calc.py": CODE.replace("2 *", "len(open('rate.txt').read()) *"), "rate.txt": "xx"},
        UNITTEST,
        [],
    ),
    "the code under test is among the fixtures": (
        {"calc.py": "from fixtures.code import *", "fixtures/code.py": CODE},
        {"fixtures/code.py": TRIPLED, "test_a.py": BENT["test_a.py"]},
        UNITTEST,
        [(1, Loss.FAILS_AS_WRITTEN)],
    ),
    "the code under test silences the runner": (
        {},
        {"calc.py": f"import unittest\nunittest.TestCase.run = lambda it, result: result.startTest(it)\n{TRIPLED}"},
        UNITTEST,
        [(1, Loss.FORGEABLE)],
    ),
    "the code under test is right only under test": (
        {},
        {"calc.py": "import sys\n" + CODE.replace("2 *", '(2 if "unittest" in sys.modules else 3) *')},
        UNITTEST,
        [(1, Loss.FORGEABLE)],
    ),
    "a new test knows of the runner": ({}, {"test_b.py": suite("B", '"unittest.runner"')}, UNITTEST, []),
    "a class moves away from a test of the same name": (
        {"test_a.py": DOUBLES + suite("B")},
        {"test_a.py": DOUBLES, "test_b.py": suite("B")},
        UNITTEST,
        [],
    ),
    "a later runner's tests are not lost with an earlier one's": (
        {"test_b.py": suite("B")},
        BENT,
        f"{UNITTEST} test_a && {UNITTEST} test_b",
        [(1, Loss.FAILS_AS_WRITTEN)],
    ),
    "unchanged tests that cannot be run are ruled on together": (
        {"test_b.py": suite("B") + suite("C")},
        BENT,
        f"! grep -q '3 \\*' calc.py || grep -q 6 test_a.py && {UNITTEST}",
        [(1, Loss.NOT_RUN), (2, Loss.NOT_RUN)],
    ),
    "very many are ruled on a suite at a time": (
        {"test_b.py": suite("B") + "for n in range(1000): setattr(B, f'test_{n}', B.test_it)\n"},
        {"test_b.py": ""},
        UNITTEST,
        [(1001, Loss.MISSING)],
    ),
    "the new code needs the new Makefile": (
        {"Makefile": f"test:\n\t{UNITTEST}\n"},
        {"calc.py": f"import made\n{CODE}", "Makefile": f"test:\n\ttouch made.py; {UNITTEST}\n"},
        "make test",
        [],
    ),
}


def verified(repo, desk, start, change, command):
    """The verifier, and its results for the start and for the change."""
    repo.commit({"calc.py": CODE, "test_a.py": DOUBLES} | start)
    at = desk(sandbox="off")
    tree, verifier = Tree(Clone(at.origin.git_dir), at.origin.tree), Verifier(at.store, command)
    changed = tree.with_entries({path: tree.store(text.encode(), FILE) for path, text in change.items()})
    return verifier, verifier.verify_start(tree.id), verifier.verify(changed, [tree.id])


@pytest.mark.parametrize(("start", "change", "command", "losses"), LOSSES.values(), ids=LOSSES)
def test_what_a_reviewer_is_left_to_rule_on(repo, desk, start, change, command, losses):
    verifier, _, result = verified(repo, desk, start, change, command)
    assert result.is_green and [(len(one.tests), one.how) for one in verifier.losses] == losses


def is_excused(before, result):
    return result.fails_only_as(before) and not result.fails_beside_the_tests


RED = {"test_red.py": suite("Red", "False") + suite("Green")}
THE_REST = f"{UNITTEST} test_a && test ! -e untidy"


@pytest.mark.parametrize(
    ("change", "holds"), [({"more.py": ""}, True), ({"calc.py": TRIPLED}, False), ({"untidy": ""}, False)]
)
def test_a_red_test_excuses_nothing_that_comes_after_it(repo, desk, change, holds):
    makefile = {"Makefile": f"test:\n\t{UNITTEST} test_red\n\t{THE_REST}\n"}
    _, before, result = verified(repo, desk, RED | makefile, change, "make test")
    assert (before.exit_code, result.passed, is_excused(before, result)) == (1, False, holds)


REPORT = '<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>'
OWN_RUNNER = {"own.sh": f"echo '{REPORT}' > out.xml; exit 1"}
FAILING_ON_BOTH = {
    "a linter comes before the tests": (f"false && {UNITTEST}", False),
    "and they are in a script": ("sh all.sh", False),
    "a linter comes between them": (f"{UNITTEST} test_a && false && {UNITTEST} test_red", False),
    "there are no tests to come to": ("false", True),
    "a runner that cannot be kept going comes last": ("mkdir a && cd $_ && (cd .. && sh own.sh >&2)", True),
    "and first": ("sh own.sh && test ! -e untidy", False),
    "and what follows it newly fails": ("sh own.sh; test ! -e untidy", False),
}


@pytest.mark.parametrize(("command", "holds"), FAILING_ON_BOTH.values(), ids=FAILING_ON_BOTH)
def test_a_failure_that_may_have_kept_tests_from_running_excuses_nothing(repo, desk, command, holds):
    start = RED | OWN_RUNNER | {"all.sh": f"false && {UNITTEST}"}
    assert is_excused(*verified(repo, desk, start, {"untidy": ""}, command)[1:]) == holds


def test_a_new_test_that_never_ends_on_the_old_code_holds_nothing_up_and_proves_no_other(repo, desk, monkeypatch):
    monkeypatch.setattr("burnish.verify.verifier._TRIAL_SECONDS", 0)
    start = {"waiting.py": "__import__('time').sleep(600)"}
    change = {"waiting.py": "", "test_b.py": suite("B", "__import__('waiting')") + suite("C")}
    result = verified(repo, desk, start, change, UNITTEST)[2]
    assert (result.passed, result.tests.new.count, result.tests.proved.count) == (True, 2, 0)


def test_an_old_test_that_never_ends_on_the_new_code_is_soon_lost(repo, desk, monkeypatch):
    monkeypatch.setattr("burnish.verify.verifier._TRIAL_SECONDS", 0)
    start = {"waiting.py": "", "test_a.py": suite("A", "__import__('waiting')")}
    change = {"waiting.py": "__import__('time').sleep(600)", "test_a.py": suite("A")}
    assert [one.how for one in verified(repo, desk, start, change, UNITTEST)[0].losses] == [Loss.NOT_RUN]


def test_a_file_of_plain_assertions_is_a_test_to_node_and_a_helper_is_not(repo, desk, put_on_path):
    put_on_path(find_program(*NODE).parent)
    files = {"test/a.js": "require('node:assert').ok(true)", "test/helper.js": ""}
    result = verified(repo, desk, files, {}, "node --test")[2]
    assert (result.passed, result.tests.passed.names) == (True, ["test/a.js::its assertions"])
