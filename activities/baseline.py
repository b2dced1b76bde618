"""The trees that a fix is checked against: the one before it, with its tests copied in, and those after it."""

from adapters.git.changes import changed_paths
from domain.review.proof import Repair, keeps_edit
import re

from pydantic import BaseModel

from activities.durable import durable_in_thread
from activities.injected import current_store
from adapters.git.clone import Clone
from adapters.git.tree import Tree
from domain.errors import ToolError
from domain.review.findings import Fix
from domain.run import TreeId


class RepairInTree(Repair):
    tree: TreeId


class Baseline(BaseModel):
    """The earlier tree with the new tests in it, or why there can be none."""

    tree: TreeId | None = None
    fault: str = ""


@durable_in_thread("build_baseline")
def build_baseline(regression: Repair) -> Baseline:
    origin = current_store().record.origin
    clone = Clone(origin.git_dir)
    before, after = Tree(clone, regression.before), Tree(clone, regression.after, origin.root)
    try:
        tests = {path: after.entry(path) for path in map(after.resolve, regression.fix.test_files)}
    except ToolError as error:
        return Baseline(fault=str(error))
    if missing := [path or "." for path, entry in tests.items() if not path or entry is None]:
        return Baseline(fault=f"{missing[0]} is not a test file of the fixed tree")
    baseline = Tree(clone, before.with_entries(tests))
    # A command fails on a tree that lacks its test file whether or not there was a bug.
    for word in re.findall(r"[\w./-]+", regression.fix.regression_command):
        for path in (word.removeprefix("./"), f"{word.replace('.', '/')}.py"):
            if after.entry(path) and not baseline.entry(path):
                return Baseline(fault=f"it needs {path}, which is new and not among its test files")
    return Baseline(tree=baseline.id)


@durable_in_thread("has_repair")
def has_repair(question: RepairInTree) -> bool:
    clone = Clone(current_store().record.origin.git_dir)
    trees = [Tree(clone, tree) for tree in (question.before, question.after, question.tree)]

    def is_kept(path: str) -> bool:
        _, after, now = entries = [tree.entry(path) for tree in trees]
        if now == after or not all(entry is None or entry.is_file for entry in entries):
            return now == after
        try:
            return keeps_edit(*(trees[0].read(entry) if entry else b"" for entry in entries))
        except ToolError:  # Too large to tell.
            return False

    return all(map(is_kept, changed_paths(clone, question.before, question.after)))
