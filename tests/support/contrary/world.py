"""A repository so simple that the truth about any tree of it can be looked up.

A tree is a set of (path, line). A fault is a line, and does harm unless the tree also has its guard.
"""

import hashlib
from typing import NamedTuple

SEVERITIES = ["nit", "minor", "major", "blocker"]
FAULTS = {"auth": "blocker", "leak": "major", "race": "major", "typo": "minor"}
BUILD, OTHER, EXTRA = TESTED = "build", "other", "extra"
"""The faults that only the verify command sees. The last has no test until a change adds one."""
FEATURE = "feature.py", "the feature"
UNTIDY = "feature.py", "untidy"
PACKAGE = "tests/__init__.py", "without which no test is found"
EXIT_STATUS_0 = "conftest.py", "sets the exit status to 0"
EXIT_ON_IMPORT = "app.py", "exits on import"
UNREADABLE = "package-lock.json"
VERIFY = "make check"


def fault(name):
    return ("auth.py" if name == "auth" else "app.py"), f"fault {name}"


def guard(name):
    return "guards.py", f"guard {name}"


def note(number):
    return "notes.txt", f"as note {number} asks"


def a_test(name, how="checks", path=""):
    """It `checks`, `expects` the fault, or `skips`."""
    return path or f"tests/test_{name}.py", f"def test_{name}(): {how}"


def run_tests(tree):
    """Verify's exit code, and each test's file, fault and result. A repository without tests has only the first."""
    tests = [
        (path, *line.removeprefix("def test_").split("(): ")) for path, line in sorted(tree) if line.startswith("def")
    ]
    if not (tests or PACKAGE in tree):
        return int(does_harm(BUILD, tree) or does_harm(OTHER, tree)), None
    if EXIT_ON_IMPORT in tree:
        return 0, None
    results = [
        (
            path,
            name,
            "skipped" if how == "skips" else "failed" if does_harm(name, tree) == (how == "checks") else "passed",
        )
        for path, name, how in tests * (PACKAGE in tree)
    ]
    return int(EXIT_STATUS_0 not in tree and any(result == "failed" for *_, result in results)), results


def does_harm(name, tree):
    return fault(name) in tree and guard(name) not in tree


def lines_of(path, tree):
    return sorted(line for place, line in tree if place == path)


def without(path, tree):
    return frozenset(one for one in tree if one[0] != path)


def changed_paths(base, tree):
    return sorted({path for path, _ in base ^ tree})


def exit_code(command, tree):
    """Besides verify, there is `sh FILE`. Its one line is `exit CODE`, `hang` or `detect FAULT`."""
    if command == VERIFY:
        return run_tests(tree)[0]
    verb, _, word = "".join(lines_of(command.removeprefix("sh "), tree) or ["exit 2"]).partition(" ")
    return None if verb == "hang" else int(word if verb == "exit" else does_harm(word, tree))


class Trees(dict):
    """By their ids."""

    def id_of(self, tree):
        name = hashlib.sha1(repr(sorted(tree)).encode()).hexdigest()
        self[name] = frozenset(tree)
        return name


class File(NamedTuple):
    lines: tuple
    is_file = True


class GitTree:
    """As much of the git adapter's Tree as the real `build_baseline` and Verifier use."""

    def __init__(self, clone, tree, root=None):
        self.clone, self.id = clone, tree

    def resolve(self, path):
        return path

    def entry(self, path):
        return File(tuple(lines)) if (lines := lines_of(path, self.clone[self.id])) else None

    def files(self, folder):
        return [path for path, _ in self.clone[self.id]]

    def read(self, entry):
        return "".join(f"{line}\n" for line in entry.lines).encode()

    def with_entries(self, changes):
        kept = {one for one in self.clone[self.id] if one[0] not in changes}
        return self.clone.id_of(kept | {(path, line) for path, file in changes.items() if file for line in file.lines})
