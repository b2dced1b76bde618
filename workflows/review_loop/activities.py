"""review-loop's activities: the trees that a fix is checked against, reproductions, and dismissals."""

from contextlib import suppress
from functools import partial

from pydantic import BaseModel

from burnish.activities.durable import current_store, durable_in_thread, is_cancelled
from burnish.content.edits import keeps_edit
from burnish.content.file_kinds import is_test
from burnish.content.ids import TreeId
from burnish.content.paths import named_in
from burnish.core.commands import CommandResult
from burnish.errors import BurnishError, ToolError
from burnish.git.changes import changed_paths
from burnish.git.clone import FILE, Clone, Tree
from burnish.sandbox.checking import check_tree
from burnish.sandbox.execution import can_confine
from burnish.sandbox.setup import ensure_setup
from burnish.workflows.review_loop.dismissals import Dismissal
from burnish.workflows.review_loop.finding import Repair
from burnish.workflows.review_loop.submissions import Fix, Reproduction


class Regression(Repair):
    tree: TreeId | None = None
    """The tree to check the fix on, if that is not the one that it made."""
    onto: TreeId | None = None
    """A later tree to put its tests back into, in place of the one before the fix."""


class Baseline(BaseModel):
    """The earlier tree with the new tests in it, or why there can be none."""

    tree: TreeId | None = None
    fault: str = ""
    is_fix_kept: bool = True


@durable_in_thread("build_baseline")
def build_baseline(regression: Regression) -> Baseline:
    record = current_store().record
    origin = record.origin
    clone, ids = Clone(origin.git_dir), (regression.before, regression.after, regression.tree or regression.after)
    before, after, now = (Tree(clone, tree, origin.root) for tree in ids)
    fix, workdir = regression.fix, record.settings.workdir
    if regression.onto:
        fix = fix.model_copy(update={"test_files": fix.test_files or _unnamed_tests(before, after, fix, workdir)})
        return _with_tests(Tree(clone, regression.onto, origin.root), now, fix, workdir)
    baseline = _with_tests(before, now, fix, workdir)
    baseline.is_fix_kept = all(_is_kept(path, before, after, now) for path in changed_paths(clone, before.id, after.id))
    return baseline


def _with_tests(before: Tree, now: Tree, fix: Fix, workdir: str) -> Baseline:
    try:
        tests = {path: now.entry(path) for path in map(now.resolve, fix.test_files)}
    except ToolError as error:
        return Baseline(fault=str(error))
    if missing := [path or "." for path, entry in tests.items() if not path or entry is None]:
        return Baseline(fault=f"{missing[0]} is not a test file of the fixed tree")
    baseline = Tree(before.clone, before.with_entries(tests))
    # A command fails on a tree that lacks its test file whether or not there was a bug.
    for path in named_in(fix.regression_command, workdir):
        if now.entry(path) and not baseline.entry(path):
            return Baseline(fault=f"it needs {path}, which is new and not among its test files")
    return Baseline(tree=baseline.id)


def _unnamed_tests(before: Tree, after: Tree, fix: Fix, workdir: str) -> list[str]:
    """Of a fixer that listed none: the tests that it wrote, and the new files that its command names."""
    written = (path for path in changed_paths(before.clone, before.id, after.id) if after.entry(path))
    named = set(named_in(fix.regression_command, workdir))
    return [path for path in written if is_test(path) or (path in named and not before.entry(path))]


def _is_kept(path: str, *trees: Tree) -> bool:
    _, after, now = entries = [tree.entry(path) for tree in trees]
    if now == after or not all(entry is None or entry.is_file for entry in entries):
        return now == after
    try:
        return keeps_edit(*(trees[0].read(entry) if entry else b"" for entry in entries))
    except ToolError:  # Too large to tell.
        return False


_EXECUTABLE = "100755"


class ReproductionCall(BaseModel):
    reproduction: Reproduction
    tree: TreeId


@durable_in_thread("run_reproduction")
def run_reproduction(trial: ReproductionCall) -> CommandResult | None:
    """None without a sandbox, where no command of a skeptic's is run, or if setup fails."""
    store = current_store()
    if not can_confine(store.record.settings):
        return None
    tree = Tree(Clone(store.record.origin.git_dir), trial.tree)
    sources = trial.reproduction.sources
    files = {one.path: tree.store(one.text.encode(), _EXECUTABLE if one.is_executable else FILE) for one in sources}
    try:
        ensure_setup(store, is_cancelled)
    except BurnishError:
        return None
    result = check_tree(store, trial.reproduction.command, tree.with_entries(files), is_cancelled)
    return result.model_copy(update={"tree": trial.tree})


class Recall(BaseModel):
    dismissals: list[Dismissal]
    tree: TreeId


@durable_in_thread("recall_dismissals")
def recall_dismissals(recall: Recall) -> list[Dismissal]:
    return holding_on(Tree(Clone(current_store().record.origin.git_dir), recall.tree), recall.dismissals)


def holding_on(tree: Tree, dismissals: list[Dismissal]) -> list[Dismissal]:
    return [one for one in dismissals if one.stands_on(partial(text_at, tree))]


def text_at(tree: Tree, path: str) -> str:
    """What cannot be read, such as a folder or a very large file, stands for itself by its id."""
    if not (entry := tree.entry(path, into_submodules=True)):
        return ""
    with suppress(ToolError):
        if entry.is_file:
            return tree.read(entry).decode(errors="backslashreplace")
    return entry.id
