"""The tree on which a regression test must fail: the one before the fix, with the new tests in it."""

import re

from pydantic import BaseModel

from activities.durable import durable_in_thread
from activities.injected import current_store
from adapters.git.clone import Clone
from adapters.git.tree import Tree
from domain.errors import ToolError
from domain.review.findings import Fix
from domain.run import TreeId


class Regression(BaseModel):
    fix: Fix
    before: TreeId
    after: TreeId


class Baseline(BaseModel):
    """The earlier tree with the new tests in it, or why there can be none."""

    tree: TreeId | None = None
    fault: str = ""


@durable_in_thread("build_baseline")
def build_baseline(regression: Regression) -> Baseline:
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
