"""Loaded by every Python that verify starts. It runs in the user's interpreter, so it imports nothing of Burnish's."""

import atexit
import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

_HERE = os.path.dirname(__file__)
_WORDS = getattr(sys, "orig_argv", [])
_PROGRAM = os.path.basename(_WORDS[-len(sys.argv)]) if _WORDS else ""
"""The script or the module that Python was started with."""


def _is_within_a_test() -> bool:
    return "PYTEST_CURRENT_TEST" in os.environ or "BURNISH_WITHIN_A_TEST" in os.environ


def _keep_reporting(event: str, details: Any) -> None:
    """tox starts its commands with few variables."""
    if event == "subprocess.Popen" and isinstance(env := details[3], dict):
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [_HERE, env.get("PYTHONPATH")]))
        env["PYTEST_ADDOPTS"] = " ".join(
            dict.fromkeys([os.environ.get("PYTEST_ADDOPTS", ""), env.get("PYTEST_ADDOPTS", "")])
        )


def _copy_own_report(folder: str) -> None:
    """pytest writes one report, and that which the project asks for takes the place of ours."""
    import re
    import shutil

    words = [*os.environ.get("PYTEST_ADDOPTS", "").split(), *_WORDS]
    for path in re.findall(r"\0--junit-?xml[=\0]([^\0]+)", "\0" + "\0".join(words))[-1:]:
        if os.path.isfile(path := os.path.join(folder, os.path.expanduser(os.path.expandvars(path)))):
            shutil.copyfile(path, f"{_HERE}/results/{os.getpid()}.xml")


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


def _report_unittest(runner: Any) -> Any:
    """unittest has no reporter to switch on, so its result is read when a run ends."""
    run, start_test = runner.TextTestRunner.run, runner.result.TestResult.startTest

    def start_and_note(self: Any, test: Any) -> Any:
        vars(self).setdefault("burnish_started", []).append(test)
        return start_test(self, test)

    def run_and_report(self: Any, suite: Any) -> Any:
        import json

        if _is_within_a_test():
            return run(self, suite)
        os.environ["BURNISH_WITHIN_A_TEST"] = "1"
        self.failfast = False
        try:
            result = run(self, suite)
        finally:
            os.environ.pop("BURNISH_WITHIN_A_TEST", None)
        with open(f"{_HERE}/results/{os.getpid()}.jsonl", "a") as report:
            report.writelines(json.dumps(row) + "\n" for row in _rows(result))
        return result

    runner.TextTestRunner.run, runner.result.TestResult.startTest = run_and_report, start_and_note


class _OnImportOfUnittest:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name == "unittest.runner" else None
        if spec:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: load(module) or _report_unittest(module)
        return spec


sys.meta_path.insert(0, _OnImportOfUnittest())
os.environ["BURNISH_PROCESS"] = "../nested" if _is_within_a_test() else str(os.getpid())
if _PROGRAM == "tox":
    sys.addaudithook(_keep_reporting)
elif "pytest" in (_PROGRAM, *_WORDS) and not _is_within_a_test():
    atexit.register(_copy_own_report, os.getcwd())
    if _HERE not in (_own := os.environ.get("PYTEST_ADDOPTS", "")):  # A Makefile, say, has set its own.
        _ours = f'--junitxml="{_HERE}/results/$BURNISH_PROCESS.xml" --continue-on-collection-errors'
        os.environ["PYTEST_ADDOPTS"] = f"{_ours} {_own}"
    if _PROGRAM == "pytest" and "--" not in sys.argv:
        sys.argv.append("--maxfail=0")  # Or, with -x, a test that was red already would hide the rest.

# The sitecustomize that this one has taken the place of.
sys.path[:] = [entry for entry in sys.path if entry != _HERE]
if (_next := importlib.machinery.PathFinder.find_spec("sitecustomize")) and _next.loader:
    _next.loader.exec_module(importlib.util.module_from_spec(_next))
