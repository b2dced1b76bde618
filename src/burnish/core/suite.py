"""A verify run, test by test. What passed before must pass after, and what ran before must not be lost."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

from pydantic import BaseModel

from burnish.content.ids import Ref
from burnish.content.text import count, listing, one_line

_MOST_NAMES = 30


class CaseResult(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    """Or expected to fail."""


class Case(NamedTuple):
    suite: str
    """Its file, class or package. Without one, `name` is a whole suite's that did not load."""
    name: str
    result: CaseResult
    message: str = ""

    @property
    def function(self) -> str:
        """Its name without parameters or subtests. For a doctest, that of the function or the file that has it."""
        if self.suite and re.fullmatch(r"\w[\w.-]*\.\w+|\S+\.rs -.*", self.name):
            return str(re.findall(r"\w+", re.sub(r"\.(rs|md|rst|txt)\b", "", self.name))[-1])
        return re.sub(r"^(\w+)([\[(/].*| - should panic)", r"\1", self.name, flags=re.DOTALL)


Cases = dict[str, Case]


def by_id(cases: Iterable[Case]) -> Cases:
    """Tests of one name are numbered, the passing ones first, so that their order plays no part."""
    found, seen = Cases(), Counter[str]()
    for case in sorted(cases, key=lambda one: (one.result is not CaseResult.PASSED, one.result)):
        name = f"{case.suite}::{case.name}" if case.suite else case.name
        seen[name] += 1
        found[name if seen[name] == 1 else f"{name} #{seen[name]}"] = case
    return found


def having(result: CaseResult, cases: Cases | None) -> list[str]:
    return [name for name, case in (cases or {}).items() if case.result is result]


class Loss(StrEnum):
    MISSING = "is missing"
    SKIPPED = "is skipped or expected to fail"
    FAILS_AS_WRITTEN = "fails as it was written"
    NOT_RUN = "could not be run as it was written"
    REWRITTEN = "was rewritten inside a source file, where it cannot be run as it was"
    FORGEABLE = "now reaches into the test runner, so the results of all tests may be forged"


class Lost(NamedTuple):
    case: Case
    how: Loss


@dataclass
class Comparison:
    """An earlier tree's tests, and what has become of them."""

    before: Cases
    now: Cases
    as_written: Cases
    """The earlier tree's tests on the new code."""
    again: Cases
    """A second run on the earlier tree, which shows whose ids differ from run to run."""
    old_text: Callable[[Case], str] = lambda _: ""
    new_text: Callable[[Case], str] = lambda _: ""
    rewritten: Collection[str] = ()
    """The functions that changed in files which `as_written` could not put back."""

    def lost(self) -> dict[str, Lost]:
        lost: dict[str, Lost] = {}
        for name, case, heir in self._fates(self.before, self.now, self.new_text):
            if heir is None or heir.result is CaseResult.SKIPPED:
                lost[name] = Lost(case._replace(message=""), Loss.SKIPPED if heir else Loss.MISSING)
            elif heir.result is CaseResult.PASSED and (case.name in self.rewritten or case.function in self.rewritten):
                lost[name] = Lost(case._replace(message=""), Loss.REWRITTEN)
        if self.as_written is self.now:
            return lost
        # These may include tests that could not even be loaded before the change.
        for name, case, heir in self._fates(self.as_written, self.now, self.new_text, excuses_loading=False):
            if case.result is CaseResult.FAILED and not (heir and heir.result is CaseResult.FAILED):
                lost.setdefault(name, Lost(case, Loss.FAILS_AS_WRITTEN))
            elif heir is None or heir.result is CaseResult.SKIPPED:
                lost.setdefault(name, Lost(case, Loss.SKIPPED if heir else Loss.MISSING))
        why = "\n".join([case.message for case in self.as_written.values() if not case.suite][:3])
        for name, case, heir in self._fates(self.before, self.as_written, self.old_text):
            if heir is None or heir.result is CaseResult.SKIPPED:
                lost.setdefault(name, Lost(case._replace(message=why), Loss.NOT_RUN))
        suites = {one.case.suite for one in lost.values()}
        return {name: one for name, one in lost.items() if not _stands_for(one.case, suites)}

    def new(self) -> list[str]:
        heirs = set(self._heirs(self.before, self.now, self.new_text).values())
        return [name for name in self.now if name not in self.before and name not in heirs]

    def _fates(
        self, earlier: Cases, later: Cases, later_text: Callable[[Case], str], *, excuses_loading: bool = True
    ) -> Iterator[tuple[str, Case, Case | None]]:
        """Each test that ran, and what it is later. A suite that did not load is not missed if its tests have come."""
        heirs, suites = self._heirs(earlier, later, later_text), {case.suite for case in later.values()}
        for name, case in earlier.items():
            if case.result is not CaseResult.SKIPPED and not (excuses_loading and _stands_for(case, suites)):
                yield name, case, later.get(heirs.get(name, name))

    def _heirs(self, earlier: Cases, later: Cases, later_text: Callable[[Case], str]) -> dict[str, str]:
        """The ids that tests go by now, if they moved, were renamed with the same body, or have no steady id."""
        gone, fresh = (
            [name for name in one if name not in other] for one, other in ((earlier, later), (later, earlier))
        )
        if not (gone and fresh):
            return {}
        steady = self.before.keys() & self.again.keys()
        unsteady = {case.suite for name, case in self.before.items() if name not in steady}

        def likeness(name: str, case: Case, text: str) -> tuple[str, str]:
            if case.suite in unsteady and name not in steady:
                return case.suite, ""
            body = "".join(text.replace(case.function, "").split())
            return body, case.name.split(case.function or " ", 1)[-1] if body else case.name

        waiting = defaultdict[tuple[str, str], list[str]](list)
        for name in reversed(fresh):
            waiting[likeness(name, later[name], later_text(later[name]))].append(name)
        alike = {name: waiting[likeness(name, earlier[name], self.old_text(earlier[name]))] for name in gone}
        return {name: heirs.pop() for name, heirs in alike.items() if heirs}


def _stands_for(case: Case, suites: Iterable[str]) -> bool:
    is_unloaded = not case.suite and case.result is CaseResult.FAILED
    return is_unloaded and any(suite.startswith(case.name) for suite in suites)


class Named(BaseModel):
    count: int = 0
    names: list[str] = []
    """The first few."""

    @classmethod
    def of(cls, names: Sequence[str]) -> Self:
        return cls(count=len(names), names=[one_line(name, 200) for name in names[:_MOST_NAMES]])

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        return ", ".join(self.names[:5]) + (f" and {self.count - 5:,} more" if self.count > 5 else "")


class SuiteSummary(BaseModel):
    """As much of a run's tests as a history has room for."""

    passed: Named = Named()
    skipped: Named = Named()
    failing: Named = Named()
    newly_failing: Named = Named()
    lost: Named = Named()
    accepted: Named = Named()
    """The lost tests that a reviewer found to be called for."""
    rejected: Named = Named()
    new: Named = Named()
    proved: Named = Named()
    """The new tests that fail without the change."""
    flaky: Named = Named()
    details: Ref | None = None
    """The failing tests' messages, and the rulings on lost ones."""
    to_review: list[Ref] = []
    """Lost tests that no one has ruled on, in parts that one reviewer can read."""

    @property
    def is_green(self) -> bool:
        return bool(self.passed) and not self.failing

    @property
    def has_losses(self) -> bool:
        return self.lost.count > self.accepted.count

    @property
    def objections(self) -> list[str]:
        """The tests that the change has harmed. Those that are not named stand as numbers."""
        harmed = (self.newly_failing, self.rejected or self.lost if self.has_losses else Named())
        return [name for some in harmed for name in (*some.names, *map(str, range(len(some.names), some.count)))]

    @property
    def fault(self) -> str:
        if self.failing:
            return f"{count(self.failing.count, 'test')} failed: {self.newly_failing or self.failing}"
        if not self.passed:
            return "every test was skipped" if self.skipped else "no test ran"
        lost = self.rejected or self.lost
        return f"{count(lost.count, 'test')} lost: {lost}" if self.has_losses else ""

    def lines(self) -> list[str]:
        counts = {"passed": self.passed, "failed": self.failing, "skipped": self.skipped}
        named = {
            "newly failing": self.newly_failing,
            "failing before the change too": Named() if self.newly_failing else self.failing,
            "lost": Named() if self.rejected or self.accepted else self.lost,
            "lost, and not called for": self.rejected,
            "lost, as the change calls for": self.accepted,
        }
        lines = [f"tests: {listing([f'{some.count:,} {how}' for how, some in counts.items() if some]) or 'none ran'}"]
        if self.new:
            new = count(self.new.count, "new test")
            lines.append(f"{new}, of which {count(self.proved.count, 'fails', 'fail')} without the change: {self.new}")
        if 0 < self.proved.count < self.new.count:
            lines.append(f"new, and failing without the change: {self.proved}")
        return lines + [f"{count(some.count, 'test')} {how}: {some}" for how, some in named.items() if some]
