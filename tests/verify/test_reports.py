"""What is learnt of each test, from real runners and from reports as the others print them."""

import sys
from pathlib import Path

import pytest

from burnish.core.suite import CaseResult, by_id, having
from burnish.sandbox.checking import PreparedTree
from burnish.sandbox.execution import NO_OPTIONS
from burnish.store.home import find_program
from burnish.verify import reports
from tests.support.install import NODE

PYTHON = """import subprocess, sys, unittest
class T(unittest.TestCase):
    def test_bad(self): self.fail("WHY")
    def test_good(self): subprocess.run([sys.executable, "-m", "unittest", "inner"], capture_output=True)
    @unittest.expectedFailure
    def test_left(self): self.fail()
"""
JAVASCRIPT = """const { describe, it } = require("node:test");
describe("T", () => { it("bad", () => { throw new Error("WHY") }); it("good", () => {}); it.skip("left", () => {}) });
"""
JUNIT = """<testsuite><testcase classname="T" name="bad"><failure message="WHY"/></testcase>
<testcase classname="T" name="good"/><testcase classname="T" name="left"><skipped/></testcase></testsuite>"""
FILES = {
    "test_it.py": PYTHON,
    "inner.py": "import unittest\nclass Inner(unittest.TestCase):\n    def test_inner(self): 1 / 0\n",
    "it.test.js": JAVASCRIPT,
    "Makefile": "test:\n\t-PYTHONPATH=src pytest -qx\n",
    "stale/test-results/TEST-old.xml": JUNIT.replace("T", "Old"),
    "junit.txt": JUNIT,
}


def results(cases):
    return sorted((case.name.removeprefix("test_"), case.result, "WHY" in case.message) for case in cases.values())


ONE_OF_EACH = [("bad", "failed", True), ("good", "passed", False), ("left", "skipped", False)]


@pytest.fixture
def report(repo, desk, put_on_path):
    def run(command, **settings):
        put_on_path(find_program(*NODE).parent)
        put_on_path(Path(sys.executable).parent)
        repo.commit(FILES)
        at = desk(**settings)
        with PreparedTree(at.store, at.origin.tree, lambda: False) as prepared:
            return reports.run_reporting(prepared, command, NO_OPTIONS)

    return run


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "pytest --junitxml=own.xml; python -m unittest os",
        "PYTEST_ADDOPTS=-q pytest",
        'PYTEST_ADDOPTS="$PYTEST_ADDOPTS --junitxml=$TMPDIR/own.xml" make test',
        "PYTHONPATH=src python -m unittest -f | tail -n 1",
        "node --test --test-reporter=dot",
        "mkdir -p a/surefire-reports; cp junit.txt a/surefire-reports/TEST-T.xml",
        "mkdir -p build/test-results/test; cp junit.txt build/test-results/test/TEST-T.xml",
    ],
)
def test_each_test_is_known_with_no_setting(report, command):
    reported = report(command)
    assert (results(reported.cases), reported.result.changed) == (ONE_OF_EACH, [])


@pytest.mark.parametrize("runner", ["pytest -x", "python -m unittest test_it", "node --test"])
def test_failed_tests_fail_the_command_and_do_not_stop_it(report, runner):
    result = report(f"sh -ec '{runner}; echo THE REST'").result
    assert (result.exit_code, result.tail[-8:], result.fails_beside_the_tests) == (1, "THE REST", False)


STARTING_RUNNERS = {
    "inner.js": "require('node:test')('inner', () => { throw 1 })",
    "outer.py": """import os, subprocess, sys
pytest_plugins = ["pytester"]
def test_outer(pytester, request):
    pytester.makepyfile("def test_inner(): 1 / 0")
    assert [pytester.runpytest().ret, pytester.runpytest().ret] == [1, 1]
    for env in (os.environ | {"PYTHONPATH": ""}, {"PATH": os.environ["PATH"]}):
        for command in (["python3", "-m", "unittest", "inner"], ["node", "--test", "inner.js"]):
            assert subprocess.call(command, cwd=request.config.rootpath, env=env) == 1
""",
    "outer.test.js": """require("node:test")("outer", () => require("assert").equal(
  require("child_process").spawnSync("python3", ["-m", "unittest", "inner"]).status, 1))""",
}


def test_a_runner_that_a_test_starts_keeps_its_exit_code_and_its_results(report, repo):
    repo.commit(STARTING_RUNNERS)
    ran = report("pytest outer.py && node --test outer.test.js && node outer.test.js")
    assert (ran.result.exit_code, results(ran.cases)) == (0, [("outer", "passed", False)] * 3)


def test_a_red_test_hides_no_other_run_of_its_script_and_no_failed_hook(report, repo):
    hooked = (
        "const t = require('node:test'); t.describe('S', () => { t.it('a', () => {}); t.after(() => { throw 1 }) })"
    )
    script = "for (const one of ['it.test.js', 'b.js']) require('child_process').execSync(`node --test ${one}`)"
    repo.commit({"b.js": hooked, "run/test.js": script})
    assert set(having(CaseResult.FAILED, report("node run/test.js").cases)) == {"it.test.js > T::bad", "b.js > S"}


MAVEN = """[[ $MAVEN_OPTS == *failure.ignore=true* ]] || exit 1
echo '[ERROR] Please refer to target/surefire-reports for the individual test results.'"""
BESIDES_THE_TESTS = {
    "pytest": {"conftest.py": "def pytest_sessionstart(session):\n    session.testsfailed += 1\n"},
    "chmod +x mvnw; ./mvnw test && rm -rf target": {"mvnw": f"#!/bin/bash\n{MAVEN}"},
}


@pytest.mark.parametrize(("command", "files"), BESIDES_THE_TESTS.items(), ids=["pytest", "Maven"])
def test_a_failure_that_is_in_no_report_is_not_hidden(report, repo, command, files):
    repo.commit(files)
    result = report(command).result
    assert (result.exit_code, result.fails_beside_the_tests) == (1, True)


def test_a_setting_names_the_reports_of_any_other_runner(report):
    reported = report("mkdir out; cp junit.txt out/a.xml; cp junit.txt b.xml", test_reports=["out/*.xml"])
    assert results(reported.cases) == ONE_OF_EACH


def test_a_pipe_hides_no_failure_and_a_link_is_no_report(report):
    reported = report("ln -s junit.txt a.xml; false | cat", test_reports=["*.xml"])
    assert (reported.result.exit_code, reported.cases) == (1, None)


GO = """=== RUN   bad
    a_test.go:4: WHY
--- FAIL: bad (0.00s)
=== RUN   good
no line end--- PASS: good (0.00s)
=== RUN   left
--- SKIP: left (0.00s)
FAIL
FAIL\tm\t0.030s
?   \tm/c\t[no test files]
"""
CARGO = """     Running unittests src/lib.rs (target/debug/deps/m-0123456789abcdef)

running 3 tests
test tests::bad ... printed
FAILED
test tests::good ... printed
ok
test tests::left ... ignored, slow

failures:

---- tests::bad stdout ----
WHY

failures:
    tests::bad

test result: FAILED. 1 passed; 1 failed; 1 ignored
"""


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    return by_id(reports._read([tmp_path / name]))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("1.go", GO.encode()),
        (
            "1.go",
            "".join(reports._GoEvent(Output=line).model_dump_json() + "\n" for line in GO.splitlines(True)).encode(),
        ),
        ("1.cargo", CARGO.encode()),
        ("1.xml", f"<testsuites><testsuite>{JUNIT}</testsuite></testsuites>".encode("utf-8-sig")),
        ("1.xml", f'<?xml version="1.0" encoding="UTF-16"?>\r\n{JUNIT}'.encode("utf-16")),
        ("1.xml", JUNIT.replace(">", ' name="pytest"><testcase classname="T" name="bad"/>', 1).encode()),
    ],
    ids=["go", "go -json", "cargo", "nested, with a BOM", "UTF-16", "tried twice"],
)
def test_a_report_is_read(tmp_path, name, content):
    assert results(read(tmp_path, name, content)) == ONE_OF_EACH


@pytest.mark.parametrize(
    ("name", "content"),
    [("1.xml", JUNIT[:80]), ("1.jsonl", "[1]"), ("1.xml", JUNIT + " " * 1000)],
    ids=["cut", "odd", "large"],
)
def test_a_report_that_cannot_be_read_is_a_failure(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(reports, "REPORTS_BYTES", 1000)
    assert [case.result for case in read(tmp_path, name, content.encode()).values()] == ["failed"]


@pytest.mark.parametrize("sandbox", ["landlock", "off"])
@pytest.mark.parametrize(
    "command", ["pytest -qq > /dev/null", "python -m unittest test_it 2> /dev/null", "node --test > /dev/null"]
)
def test_without_bubblewrap_too_each_test_is_known_and_so_is_what_a_skipped_one_may_lack(
    report, monkeypatch, sandbox, command
):
    monkeypatch.setenv("APP_SECRET_KEY", "the-value-of-it")
    ran = report(f"{command}; true", sandbox=sandbox)
    assert results(ran.cases) == ONE_OF_EACH and ran.result.withheld_variables == ["APP_SECRET_KEY"]
