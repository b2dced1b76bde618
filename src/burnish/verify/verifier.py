"""Verify on one tree, and the further runs that show what has become of the earlier trees' tests."""

import hashlib
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

from burnish.content.file_kinds import is_build_file, is_manifest
from burnish.content.ids import TreeId
from burnish.content.paths import is_within, named_in
from burnish.core.commands import CommandResult, Preparation, approved
from burnish.core.suite import Case, CaseResult, Cases, Comparison, Loss, SuiteSummary, having
from burnish.environment import redact
from burnish.git.changes import changed_paths
from burnish.git.clone import FOLDER, Clone, Tree, TreeEntry
from burnish.sandbox.checking import PreparedTree, result_of
from burnish.sandbox.execution import NO_OPTIONS, ExecuteOptions, one_at_a_time
from burnish.sandbox.installs import install_for
from burnish.sandbox.setup import IsCancelled, SetupFailed
from burnish.store.home import workspaces_folder, write_once
from burnish.store.runs import RunStore
from burnish.verify.losses import (
    LostTest,
    Sources,
    data_of_tests,
    entries_for,
    is_about_tests,
    is_code_among_fixtures,
    meddling,
    mentioning,
    named,
)
from burnish.verify.reports import Reported, run_reporting

_MOST_MESSAGES = 30
_TRIAL_RUNS, _TRIAL_SECONDS = 3, 10


class Verifier:
    def __init__(
        self,
        store: RunStore,
        command: str,
        is_cancelled: IsCancelled = lambda: False,
        options: ExecuteOptions = NO_OPTIONS,
    ) -> None:
        self._store, self._command, self._is_cancelled, self._options = store, command, is_cancelled, options
        self._clone, self._settings = Clone(store.record.origin.git_dir), store.record.settings
        self._verified: Sequence[TreeId] = ()
        """The tree that is being verified, and the earlier ones. Any other is a trial, made up of two of them."""
        self._of_trials = options
        """A trial has less time, since one version's tests may never end on another's code."""
        self.losses: list[LostTest] = []
        """What the last `verify` leaves for a reviewer to rule on."""

    def verify_start(self, tree: TreeId) -> CommandResult:
        """Without what an edit of this tree would lack, to show whether the command can pass for one."""
        try:
            return self._told(self._known(tree), None)
        except SetupFailed as failure:
            return result_of(self._store, self._command, tree, failure.finished, Preparation.FIRST_SETUP)

    def verify(self, tree: TreeId, earlier: Sequence[TreeId], first: Reported | None = None) -> CommandResult:
        """`earlier` is the starting tree, and then the versions since. `first` is a run that the caller has made."""
        start, *since = dict.fromkeys(earlier)
        self._verified = [tree, *earlier]
        if tree == start:
            return self._told(self._keep(tree, first) if first else self._known(tree), None)
        now = first or self._run(tree)
        # With an applied change taken out again, the start may not even load the user's later tests.
        applied = self._store.record.before_the_chain and self._store.record.origin.tree
        versions = [one for one in since if one != tree and (one == applied or self._has_other_tests(start, one))]
        needed = [start, *versions] if now.cases is not None or self._may_have_tests(start) else []
        before = [self._known(one) for one in (start, *since) if one in needed or self._cached(one).exists()]
        passed = {name for one in before for name in having(CaseResult.PASSED, one.cases)}
        red = set(having(CaseResult.FAILED, before[0].cases)) - passed if needed else set[str]()

        def newly_fails(ran: Reported) -> bool:
            if ran.cases is None and any(one.cases for one in before):
                ran.cases = {}
            was_better = not before or any(one.is_green for one in before)
            was_better |= ran.result.fails_beside_the_tests > all(one.result.fails_beside_the_tests for one in before)
            has_stopped = bool(passed) and not having(CaseResult.PASSED, ran.cases)
            has_others = not red.issuperset(having(CaseResult.FAILED, ran.cases))
            return not ran.is_green and (was_better or has_stopped or has_others)

        again = self._run(tree) if newly_fails(now) else None
        flake, now = (now, again) if again and not newly_fails(again) else (None, now)
        result = self._told(self._keep(tree, now), red)
        result.is_flaky = flake is not None
        changed, workdir = changed_paths(self._clone, start, tree), self._settings.workdir
        result.is_beside_the_change = bool(workdir) and not any(is_within(path, [workdir]) for path in changed)
        if (tally := result.tests) and now.cases:
            failed_once = having(CaseResult.FAILED, flake.cases) if flake else []
            tally.flaky = named([name for name in failed_once if name not in red])
            if tally.passed and not tally.newly_failing:
                self._compare(tally, tree, now.cases, start, versions)
        return result

    def _compare(self, tally: SuiteSummary, tree: TreeId, now: Cases, start: TreeId, versions: list[TreeId]) -> None:
        limit = _TRIAL_RUNS * max(self._known(one).seconds for one in (start, *versions, tree)) + _TRIAL_SECONDS
        self._of_trials = self._options._replace(
            timeout=min(limit, self._options.timeout or self._settings.command_timeout)
        )
        with ThreadPoolExecutor(1) as beside:
            has_new = bool(now.keys() - (self._known(start).cases or {}).keys())
            unchanged = self._with(self._test_files(tree, start) if has_new else (), tree, start)
            without_the_change = beside.submit(copy_context().run, self._known, unchanged)
            comparison = self._comparison(start, tree, now)
        new, trial = comparison.new(), without_the_change.result()
        tried = {(case.suite, case.function) for case in (trial.cases or {}).values()}
        inside_source = Sources(Tree(self._clone, tree), set(changed_paths(self._clone, unchanged, tree))).by_name
        failing = set(having(CaseResult.FAILED, trial.cases))
        is_red = unchanged != start and not trial.result.passed and trial.result.exit_code is not None

        def is_proved(name: str) -> bool:
            case = now[name]
            did_not_load = is_red and (case.suite, case.function) not in tried and case.function not in inside_source
            return case.result is CaseResult.PASSED and (name in failing or did_not_load)

        tally.new, tally.proved = named(new), named(list(filter(is_proved, new)))
        meddles = meddling(Tree(self._clone, start), Tree(self._clone, tree), self._test_files(start, tree))
        lost = {name: (one, start) for name, one in (meddles | comparison.lost()).items()}
        for version in versions:
            if since := self._comparison(version, tree, now).lost():
                # To put back a test that a version had bent is no loss.
                bent = self._comparison(start, version, self._known(version).cases or {}).lost()
                lost = {name: (one, version) for name, one in since.items() if name not in bent} | lost
        tally.lost = named(list(lost))
        self.losses = entries_for(lost, Tree(self._clone, tree))

    def _comparison(self, old: TreeId, new: TreeId, now: Cases) -> Comparison:
        before, changed = self._known(old).cases or {}, set(changed_paths(self._clone, old, new))
        old_tests, new_tests = (Sources(Tree(self._clone, tree), changed) for tree in (old, new))
        files, was = self._test_files(old, new), Tree(self._clone, old)
        # These may as well be the code under test, whose fault would go if they were put back. Both ways are tried.
        unsure = data_of_tests(was, list(filter(was.entry, changed - files)))
        unsure |= set(filter(is_code_among_fixtures, files))
        trials = [self._as_written(restored := self._with(files | unsure, old, new), new, now)]
        suites = {case.suite for case in trials[0].values()}
        if "" in suites or any(case.suite not in suites for case in before.values()):
            # The new code may need the new build files.
            files = {path for path in files if not (is_manifest(path) or is_build_file(path))}
            trials.append(self._as_written(restored := self._with(files | unsure, old, new), new, now))
        as_written = trials[-1]
        trials += [self._as_written(self._with(files - unsure, old, new), new, now)] if unsure else []
        for trial in trials:
            failed = {name: trial[name] for name in having(CaseResult.FAILED, trial) if trial[name].suite}
            as_written = as_written | failed if failed.keys() - having(CaseResult.FAILED, as_written) else as_written
        if before and not as_written:
            as_written = {"": Case("", "", CaseResult.FAILED, self._known(restored).result.tail)}
        rewritten = old_tests.changed_in(new_tests, changed_paths(self._clone, old, restored))
        comparison = Comparison(before, now, as_written, before, old_tests.text_of, new_tests.text_of, rewritten)
        renewed = {case.suite for name, case in now.items() if name not in before}
        if any(one.how is Loss.MISSING and one.case.suite in renewed for one in comparison.lost().values()):
            comparison.again = self._known(old, "again").cases or before
        return comparison

    def _as_written(self, restored: TreeId, new: TreeId, now: Cases) -> Cases:
        if restored == new:
            return now
        cases = self._known(restored).cases or {}
        has_failed = set(having(CaseResult.FAILED, cases)) - set(having(CaseResult.FAILED, now))
        second = self._known(restored, "again").cases or {} if has_failed else {}
        return cases | {name: second[name] for name in having(CaseResult.PASSED, second) if name in cases}

    def _test_files(self, source: TreeId, code: TreeId) -> set[str]:
        """Those that differ. One that the command names is not taken away, or the command would not start."""
        workdir, has = self._settings.workdir, Tree(self._clone, source).entry
        paths = (one for one in changed_paths(self._clone, source, code) if is_about_tests(one, self._command, workdir))
        return {path for path in paths if has(path) or path not in named_in(self._command, workdir)}

    def _with(self, paths: Collection[str], source: TreeId, code: TreeId) -> TreeId:
        entries = {path: Tree(self._clone, source).entry(path) for path in paths}
        return Tree(self._clone, code).with_entries(entries) if entries else code

    def _has_other_tests(self, start: TreeId, version: TreeId) -> bool:
        changed = set(changed_paths(self._clone, start, version))
        old, new = (Sources(Tree(self._clone, tree), changed) for tree in (start, version))
        return bool(self._test_files(version, start)) or old.by_name != new.by_name

    def _may_have_tests(self, start: TreeId) -> bool:
        """Where it cannot, a run with no results need not wait for verify on the starting tree, which may hang."""
        tree = Tree(self._clone, start)
        paths = "\n".join(tree.files(TreeEntry(FOLDER, start))).lower()
        return bool(self._settings.test_reports or "test" in paths or mentioning(tree, ["test"]))

    def _told(self, ran: Reported, red: Collection[str] | None) -> CommandResult:
        """`red` failed before the change."""
        result, cases = ran.result.model_copy(), ran.cases
        if cases is not None:
            failing = sorted(having(CaseResult.FAILED, cases), key=lambda name: name in (red or ()))
            messages = [f"{name} failed:\n{cases[name].message}" for name in failing[:_MOST_MESSAGES]]
            result.tests = SuiteSummary(
                passed=named(having(CaseResult.PASSED, cases)),
                skipped=named(having(CaseResult.SKIPPED, cases)),
                failing=named(failing),
                newly_failing=named([name for name in failing if red is not None and name not in red]),
                details=self._store.put(redact("\n\n".join(messages))) if messages else None,
            )
        return result

    # Runs, each of which is made once on a machine.

    def _run(self, tree: TreeId, *, as_edited: bool = False) -> Reported:
        like = self._like(tree)
        with PreparedTree(self._store, tree, self._is_cancelled, as_edited=as_edited, like=like) as prepared:
            return run_reporting(prepared, self._command, self._of_trials if like else self._options)

    def _like(self, tree: TreeId) -> TreeId | None:
        """A trial has the dependencies of the tree that is being verified."""
        return self._verified[0] if self._verified and tree not in self._verified else None

    def _known(self, tree: TreeId, which: str = "") -> Reported:
        with one_at_a_time(str(file := self._cached(tree, which)), self._is_cancelled):
            if file.exists():
                return Reported.model_validate_json(file.read_bytes())
            return self._keep(tree, self._run(tree, as_edited=True), which)

    def _keep(self, tree: TreeId, ran: Reported, which: str = "") -> Reported:
        write_once(self._cached(tree, which), ran.model_dump_json())
        return ran

    def _cached(self, tree: TreeId, which: str = "") -> Path:
        install = approved(install_for(self._store, self._like(tree) or tree))
        which += install.key if install else ""
        key = hashlib.sha256(f"{tree}{which} {self._command}".encode(errors="replace")).hexdigest()[:32]
        return workspaces_folder(self._store.id) / "verified" / key
