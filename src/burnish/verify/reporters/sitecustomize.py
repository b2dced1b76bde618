"""Loaded by every Python that verify starts. It runs in the user's interpreter, so it imports nothing of Burnish's."""

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

_HERE = os.path.dirname(__file__)


def _is_within_a_test() -> bool:
    return "PYTEST_CURRENT_TEST" in os.environ or "BURNISH_WITHIN_A_TEST" in os.environ


def _as_tests(run: Any, *arguments: Any) -> Any:
    """A runner that a test starts is to be left as it is, even if it is handed only some of the variables."""
    ours = f'--junitxml="{_HERE}/results/pytest.xml" --continue-on-collection-errors '
    before = {name: os.environ.get(name, "") for name in ("PATH", "PYTEST_ADDOPTS")}
    path = os.pathsep.join(one for one in before["PATH"].split(os.pathsep) if not one.startswith(_HERE))
    os.environ.update(BURNISH_WITHIN_A_TEST="1", PATH=path, PYTEST_ADDOPTS=before["PYTEST_ADDOPTS"].replace(ours, ""))
    try:
        return run(*arguments)
    finally:
        os.environ.update(before)
        os.environ.pop("BURNISH_WITHIN_A_TEST", None)


def _new_report(suffix: str) -> str:
    return f"{_HERE}/results/{os.urandom(8).hex()}{suffix}"


def _note_failed_tests() -> None:
    open(f"{_HERE}/tests-failed", "w").close()


def _report_pytest(main: Any) -> None:
    import shutil

    wrap_session = main.wrap_session

    def run_and_report(config: Any, doit: Any) -> Any:
        option, report = config.option, _new_report(".xml")
        if (getattr(option, "xmlpath", None) or _HERE).startswith(_HERE):
            option.xmlpath = None if _is_within_a_test() else report
        if hasattr(config, "workerinput") or not _is_within_a_test():  # xdist's workers read the flags anew.
            option.maxfail, option.continue_on_collection_errors = 0, True
        if _is_within_a_test():
            return wrap_session(config, doit)
        # pytest writes one report, and that which the project asks for takes the place of ours.
        written = os.path.abspath(os.path.expanduser(os.path.expandvars(option.xmlpath)))
        status = _as_tests(wrap_session, config, doit)
        if not os.path.isfile(written):
            return status
        with open(report if written == report else shutil.copyfile(written, report), "rb") as file:
            failures = sum(map(file.read().count, (b"<failure", b"<error")))
        if status and failures:
            _note_failed_tests()
        # Plugins count faults of their own, such as too little coverage, among the failed tests.
        return 0 if status == 1 and 0 < config.pluginmanager.get_plugin("session").testsfailed <= failures else status

    main.wrap_session = run_and_report


def _rows(result: Any) -> Any:
    rows = {test.id(): ("passed", "") for test in getattr(result, "burnish_started", [])}
    failed = [*result.failures, *result.errors, *((test, "It should fail.") for test in result.unexpectedSuccesses)]
    rows.update((test.id(), ("skipped", "")) for test, _ in [*result.skipped, *result.expectedFailures])
    rows.update((getattr(test, "test_case", test).id(), ("failed", message)) for test, message in failed)
    for name, row in rows.items():
        if name.startswith(("unittest.loader.", "setUp", "tearDown")):  # A whole module or class.
            yield ["", name.split(".", 3)[3] if name.startswith("unittest") else name.partition("(")[2][:-1], *row]
        else:
            yield [*name.rpartition(".")[::2], *row]


def _report_unittest(runner: Any) -> None:
    """unittest has no reporter to switch on, so its result is read when a run ends."""
    run, start_test = runner.TextTestRunner.run, runner.result.TestResult.startTest

    def start_and_note(self: Any, test: Any) -> Any:
        vars(self).setdefault("burnish_started", []).append(test)
        return start_test(self, test)

    def run_and_report(self: Any, suite: Any) -> Any:
        import json

        if _is_within_a_test():
            return run(self, suite)
        self.failfast = False
        result = _as_tests(run, self, suite)
        with open(_new_report(".jsonl"), "w") as report:
            report.writelines(json.dumps(row) + "\n" for row in _rows(result))
        if not result.wasSuccessful():
            _note_failed_tests()
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        return result

    runner.TextTestRunner.run, runner.result.TestResult.startTest = run_and_report, start_and_note


def _keep_reporting(event: str, details: Any) -> None:
    """tox starts its commands with few variables."""
    if event == "subprocess.Popen" and isinstance(env := details[3], dict) and not _is_within_a_test():
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [_HERE, env.get("PYTHONPATH")]))


_ON_IMPORT: "dict[str, Any]" = {
    "_pytest.main": _report_pytest,
    "unittest.runner": _report_unittest,
    "tox": lambda _: sys.addaudithook(_keep_reporting),
}


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name in _ON_IMPORT else None
        if spec and spec.loader:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: load(module) or _ON_IMPORT[name](module)
        return spec


sys.meta_path.insert(0, _Finder())

# The sitecustomize that this one has taken the place of.
sys.path[:] = [entry for entry in sys.path if entry != _HERE]
if (_next := importlib.machinery.PathFinder.find_spec("sitecustomize")) and _next.loader:
    _next.loader.exec_module(importlib.util.module_from_spec(_next))
