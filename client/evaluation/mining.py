"""Cases from a repository's own history."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from adapters.environment import command_environment
from adapters.git.checkout import Checkout
from adapters.git.past import Past
from adapters.sandbox.process import Finished, run_process, shell
from adapters.storage.home import open_home
from client.settings import load_settings
from domain.content.text import storable
from domain.errors import BurnishError
from domain.evaluation.cases import MAX_FAULTS, Case, Fault
from domain.evaluation.mining import PastCommit, culprit, lines_above_additions, mended_lines

_FAULT_CHARACTERS = 8_000


@dataclass
class Yield:
    """How much of the history was left after each step."""

    commits: int = 0
    fixes: int = 0
    blamed: int = 0
    kept: int = 0
    failing_at_fix: int = 0
    last_failure: str = ""
    """What the test command said the last time that it failed at a fix, where it should pass."""


class _Mended(NamedTuple):
    fix: PastCommit
    fault: Fault


class Miner:
    def __init__(self, folder: Path, test: str | None = None) -> None:
        open_home()
        self._checkout, self._test = Checkout.containing(folder), test
        if test is not None and not test.strip():
            raise BurnishError("--test is empty; give the command that runs tests, or leave the flag out")
        self._settings = load_settings({}, None)
        self._past = Past(self._checkout.clone)
        self.counts = Yield()

    def cases(self) -> Iterator[Case]:
        """Each case is followed by its control, if it has one. The most lately fixed come first."""
        if not (head := self._checkout.commit("HEAD")):
            raise BurnishError("this repository has no commits, so there is no history to mine")
        if self._checkout.git.maybe("config", "--get-regexp", r"remote\..*\.promisor"):
            raise BurnishError("a partial clone lacks the files of old commits; mine a clone made without --filter")
        self._checkout.clone.sync(self._checkout.git)
        commits = self._past.commits(head)
        for change, blamed in self._blamed(commits).items():
            if mended := [one for one in blamed[:MAX_FAULTS] if self._is_shown(change, one.fix)]:
                self.counts.kept += len(mended)
                root, base = storable(str(self._checkout.root)), commits[change].parents[0]
                case = Case(id=change[:12], repo=root, base=base, head=change, expected=[one.fault for one in mended])
                yield case
                yield from self._control(case, mended)

    def _blamed(self, commits: dict[str, PastCommit]) -> dict[str, list[_Mended]]:
        """The fixes of each change."""
        fixes = [commit for commit in commits.values() if commit.is_tested_fix]
        blamed = defaultdict[str, dict[str, _Mended]](dict)  # By patch, since a fix may have been picked twice.
        for fix in fixes:
            lines = self._past.blame(fix, mended_lines)
            if not lines and self._test:  # Too weak a guess to stand without a test.
                lines = self._past.blame(fix, lines_above_additions)
            line = culprit(lines)
            if line and line.commit in commits and commits[line.commit].is_reviewable:
                patch = self._past.text_of(fix, fix.sources)
                text = storable(f"The fault that this later commit fixes:\n\n{fix.message}\n\n{patch}")
                fault = Fault(text=text[:_FAULT_CHARACTERS], path=storable(line.path), line=line.line, fix=fix.id)
                blamed[line.commit].setdefault(patch, _Mended(fix, fault))
        self.counts = Yield(commits=len(commits), fixes=len(fixes), blamed=sum(map(len, blamed.values())))
        return {change: list(mended.values()) for change, mended in blamed.items()}

    def _is_shown(self, change: str, fix: PastCommit) -> bool:
        """A command that fails at the fix too would fail anywhere, and a timeout is no failure."""
        if self._test is None:
            return True
        command = self._test.replace("{tests}", shlex.join(self._past.kept_tests(fix)))
        if (at_fix := self._run(command, fix.id, fix)).exit_code != 0:
            self.counts.failing_at_fix += 1
            self.counts.last_failure = at_fix.output
            return False
        return bool(self._run(command, change, fix).exit_code)

    def _run(self, command: str, commit: str, fix: PastCommit) -> Finished:
        environment = command_environment(self._settings.pass_env)
        with self._past.files_of(commit, with_tests_of=fix) as folder:
            return run_process(shell(command), folder, environment, self._settings.command_timeout, lambda: False)

    def _control(self, case: Case, mended: list[_Mended]) -> Iterator[Case]:
        tree: str = self._checkout.clone.tree_of(case.head)
        faults = []
        for fix, fault in reversed(mended):
            if (fixed := self._past.with_fix(tree, fix)) and fixed != tree:
                tree = fixed
                faults.append(fault)
        patch = self._past.patch(case.head, tree)
        is_utf8 = patch.decode(errors="replace").encode() == patch
        if patch and is_utf8 and tree != self._checkout.clone.tree_of(case.base):
            yield case.model_copy(update={"id": f"{case.id}-fixed", "expected": faults, "patch": patch.decode()})
