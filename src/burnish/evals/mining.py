"""Cases from a repository's own history: its fixes, and the commit that each one mends."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from burnish.content.file_kinds import GENERATED, is_secret, is_test, is_test_configuration, path_filter
from burnish.content.ids import TreeId
from burnish.content.text import storable
from burnish.core.record import Origin
from burnish.core.suite import CaseResult, having
from burnish.errors import BurnishError
from burnish.evals.cases import MAX_FAULTS, Case, Fault
from burnish.git.checkout import Checkout
from burnish.git.clone import Clone
from burnish.git.command import GitError
from burnish.git.rule_files import RuleFiles
from burnish.git.snapshot import take_snapshot
from burnish.sandbox.checking import PreparedTree, store_for_a_trial
from burnish.sandbox.execution import NO_OPTIONS, isolation_for
from burnish.settings import load_settings
from burnish.store.home import open_home
from burnish.verify.reports import Reported, run_reporting

MAX_FIX_LINES = 60
"""A larger fix is seldom about one fault."""
MAX_CHANGE_LINES = 800

_SAYS_FIX = re.compile(
    r"\b((bug|hot)?fix(e[sd]|ing)?|bugs?|regression|crash(es)?|mend(s|ed)?|correct(s|ed|ly)?|broken|wrong)\b", re.I
)
_SAYS_OTHERWISE = re.compile(r"^revert\b|^feat\b|\b(typos?|lint(er|ing)?|formatting|spelling)\b", re.I)
_COMMENT_OR_BLANK = re.compile(r"\s*($|#(\s|$)|//|/\*|\*(\s|/|$)|--\s|<!--)")
_HUNK = re.compile(r"@@ -(\d+)")
_BLAME = ("--line-porcelain", "-w", "-M", "-C")
_BLAMED = re.compile(r"(?ms)^([0-9a-f]{40,64}) (\d+) .*?^filename (.*?)$")
_is_not_code = path_filter((".*", "*.md", "*.rst", "*.txt", "docs/", "doc/", "CHANGE*", "NEWS*", *GENERATED))


class PastCommit(NamedTuple):
    id: str
    parents: list[str]
    message: str
    lines: dict[str, int]
    """How many it adds and removes, by path."""

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def tests(self) -> list[str]:
        return [path for path in self.lines if is_test(path)]

    @property
    def sources(self) -> list[str]:
        others = (is_test, is_test_configuration, is_secret, _is_not_code)
        return [path for path in self.lines if not any(is_other(path) for is_other in others)]

    @property
    def is_tested_fix(self) -> bool:
        says_so = _SAYS_FIX.search(self.message) and not _SAYS_OTHERWISE.search(self.subject)
        size = sum(self.lines[path] for path in self.sources)
        return bool(says_so and len(self.parents) == 1 and self.tests and 0 < size <= MAX_FIX_LINES)

    @property
    def is_reviewable(self) -> bool:
        """A revert is blamed for lines that it only brought back."""
        is_revert = self.subject.lower().startswith("revert")
        return len(self.parents) == 1 and not is_revert and sum(self.lines.values()) <= MAX_CHANGE_LINES


def mended_lines(patch: str) -> list[int]:
    """The lines of code that one file's patch, made with no context, removes or rewrites."""
    numbers, number = [], None
    for line in patch.split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif number is not None and line.startswith("-"):
            if not _COMMENT_OR_BLANK.match(line[1:]):
                numbers.append(number)
            number += 1
    return numbers


def lines_above_additions(patch: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?m)^@@ -([1-9]\d*),0 ", patch)]


class Blamed(NamedTuple):
    """Where a line was written."""

    commit: str
    path: str
    line: int


def culprit(lines: Sequence[Blamed]) -> Blamed | None:
    """The first line of the commit that wrote more than half of them."""
    counts = Counter(line.commit for line in lines)
    return next((line for line in lines if counts[line.commit] * 2 > len(lines)), None)


class History:
    def __init__(self, clone: Clone) -> None:
        self._git = clone.git.using(GIT_LITERAL_PATHSPECS="1")

    def commits(self, head: str) -> dict[str, PastCommit]:
        """Newest first, without merges."""
        form = ("-z", "--no-merges", "--no-renames", "--numstat", "--format=%x00%x00%H %P%x00%B")
        commits = {}
        for record in os.fsdecode(self._git("log", *form, head)).split("\0\0\0"):
            ids, message, *rows = [*record.strip("\0").split("\0"), ""]
            counts = (row.lstrip("\n").split("\t", 2) for row in rows if row)
            lines = {path: int(added) + int(removed) if added != "-" else 0 for added, removed, path in counts}
            commit, *parents = ids.split()
            commits[commit] = PastCommit(commit, parents, message.strip(), lines)
        return commits

    def patch(self, before: str, after: str, paths: Sequence[str] = ()) -> bytes:
        return self._git("diff-tree", "-r", "--binary", "--full-index", before, after, "--", *paths)

    def text_of(self, fix: PastCommit, paths: Sequence[str], context: int = 3) -> str:
        return self._git.text("diff-tree", "-r", f"-U{context}", fix.parents[0], fix.id, "--", *paths)

    def blame(self, fix: PastCommit, lines_in: Callable[[str], list[int]]) -> list[Blamed]:
        """Where these lines of a fix's patches came from, through moves and changes of spacing."""
        blamed = []
        for path in fix.sources:
            if lines := lines_in(self.text_of(fix, [path], context=0)):
                ranges = [f"-L{line},{line}" for line in lines]
                text = self._git.text("blame", *_BLAME, *ranges, fix.parents[0], "--", path)
                blamed += [Blamed(commit, name, int(line)) for commit, line, name in _BLAMED.findall(text)]
        return blamed

    def with_fix(self, tree: str, fix: PastCommit) -> str | None:
        """The tree with the fix's source merged in, or None if they conflict."""
        with self._git.with_own_index() as git:
            git("read-tree", tree)
            try:
                git("apply", "--cached", "--3way", stdin=self.patch(fix.parents[0], fix.id, fix.sources))
                return git.text("write-tree")
            except GitError:
                return None

    def kept_tests(self, fix: PastCommit) -> list[str]:
        return self._git.fields("ls-tree", "-r", "-z", "--name-only", fix.id, "--", *fix.tests)

    def tree_of(self, commit: str, with_tests_of: PastCommit) -> TreeId:
        with self._git.with_own_index() as git:
            git("read-tree", commit)
            tests = git("ls-tree", "-r", "-z", with_tests_of.id, "--", *with_tests_of.tests)
            git("update-index", "-z", "--replace", "--index-info", stdin=tests)
            return TreeId(git.text("write-tree"))


_FAULT_CHARACTERS = 8_000


@dataclass
class MiningCounts:
    """How much of the history was left after each step."""

    commits: int = 0
    fixes: int = 0
    blamed: int = 0
    kept: int = 0
    failing_at_fix: int = 0
    last_failure: str = ""
    """What the test command said the last time that it failed at a fix, where it should pass."""


_Mended = tuple[PastCommit, Fault]


class Miner:
    def __init__(
        self, folder: Path, test: str | None = None, sandbox: str | None = None, *, checks: bool = True
    ) -> None:
        open_home()
        self._checkout = Checkout.containing(folder)
        if test is not None and not test.strip():
            raise BurnishError("--test is empty; give the command that runs tests, or leave the flag out")
        own = load_settings({}, RuleFiles(self._checkout))
        kept = {} if test else own.model_dump(include={"verify", "build", "workdir", "test_reports"})
        self._settings = load_settings({"sandbox": sandbox, "verify": test} | kept, None)
        self.test = self._settings.verify if checks else None
        if self.test:
            isolation_for(self._settings)
        self._history = History(self._checkout.clone)
        self.counts = MiningCounts()

    def cases(self) -> Iterator[Case]:
        """Each case is followed by its control, if it has one. The most lately fixed come first."""
        if not (head := self._checkout.commit("HEAD")):
            raise BurnishError("this repository has no commits, so there is no history to mine")
        if self._checkout.git.maybe("config", "--get-regexp", r"remote\..*\.promisor"):
            raise BurnishError("a partial clone lacks the files of old commits; mine a clone made without --filter")
        self._checkout.clone.sync(self._checkout.git)
        commits = self._history.commits(head)
        for change, blamed in self._blamed(commits).items():
            if mended := [(fix, fault) for fix, fault in blamed[:MAX_FAULTS] if self._is_shown(change, fix)]:
                self.counts.kept += len(mended)
                root, base = storable(str(self._checkout.root)), commits[change].parents[0]
                case = Case(id=change[:12], repo=root, base=base, head=change, expected=[one for _, one in mended])
                yield case
                yield from self._control(case, mended)

    def _blamed(self, commits: dict[str, PastCommit]) -> dict[str, list[_Mended]]:
        """The fixes of each change."""
        fixes = [commit for commit in commits.values() if commit.is_tested_fix]
        blamed = defaultdict[str, dict[str, _Mended]](dict)  # By patch, since a fix may have been picked twice.
        for fix in fixes:
            lines = self._history.blame(fix, mended_lines)
            if not lines and self.test:  # Too weak a guess to stand without a test.
                lines = self._history.blame(fix, lines_above_additions)
            line = culprit(lines)
            if line and line.commit in commits and commits[line.commit].is_reviewable:
                patch = self._history.text_of(fix, fix.sources)
                text = storable(f"The fault that this later commit fixes:\n\n{fix.message}\n\n{patch}")
                fault = Fault(text=text[:_FAULT_CHARACTERS], path=storable(line.path), line=line.line, fix=fix.id)
                blamed[line.commit].setdefault(patch, (fix, fault))
        self.counts = MiningCounts(commits=len(commits), fixes=len(fixes), blamed=sum(map(len, blamed.values())))
        return {change: list(mended.values()) for change, mended in blamed.items()}

    def _is_shown(self, change: str, fix: PastCommit) -> bool:
        """A test that the fix turns green must fail at the change. Without single results, the whole command must."""
        if self.test is None:
            return True
        command = self.test.replace("{tests}", shlex.join(self._history.kept_tests(fix)))
        at_fix = self._run(command, fix.id, fix)
        if witnesses := set(having(CaseResult.PASSED, at_fix.cases)):
            for commit in (change, fix.parents[0]):
                witnesses = witnesses and witnesses & set(
                    having(CaseResult.FAILED, self._run(command, commit, fix).cases)
                )
            return bool(witnesses)
        if not at_fix.result.passed:
            self.counts.failing_at_fix += 1
            self.counts.last_failure = at_fix.result.tail
            return False
        at_change = self._run(command, change, fix).result
        return bool(at_change.exit_code) and not (at_change.obstacle or at_change.stopped_in)

    def _run(self, command: str, commit: str, fix: PastCommit) -> Reported:
        tree = self._history.tree_of(commit, with_tests_of=fix)
        origin = self._origin.model_copy(update={"head": commit, "tree": tree})
        with (
            store_for_a_trial(self._checkout, origin, self._settings) as store,
            PreparedTree(store, tree, lambda: False) as prepared,
        ):
            return run_reporting(prepared, command, NO_OPTIONS)

    @cached_property
    def _origin(self) -> Origin:
        """The checkout lends its dependencies."""
        return take_snapshot(self._checkout, ())

    def _control(self, case: Case, mended: list[_Mended]) -> Iterator[Case]:
        tree: str = self._checkout.clone.tree_of(case.head)
        faults = []
        for fix, fault in reversed(mended):
            if (fixed := self._history.with_fix(tree, fix)) and fixed != tree:
                tree = fixed
                faults.append(fault)
        patch = self._history.patch(case.head, tree)
        is_utf8 = patch.decode(errors="replace").encode() == patch
        if patch and is_utf8 and tree != self._checkout.clone.tree_of(case.base):
            yield case.model_copy(update={"id": f"{case.id}-fixed", "expected": faults, "patch": patch.decode()})
