"""The product's own Verifier, with the simple world in place of git, the sandbox and the store."""

import json
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import patch

from burnish.activities import checks
from burnish.core.commands import CommandResult
from burnish.core.suite import Case, CaseResult, by_id
from burnish.verify import losses, verifier
from burnish.verify.reports import Reported
from tests.support.contrary.world import GitTree, changed_paths, run_tests


class Store(dict):
    """One run's. A text is its own reference."""

    def __init__(self, name, trees, first_tree, earlier=()):
        self.id, self.shared, self.runs, self.commits = name, {one.id: one for one in earlier}, {}, []
        chain = [SimpleNamespace(run=one.id, commits=one.commits) for one in earlier]
        origin = SimpleNamespace(git_dir=trees, tree=first_tree)
        settings = SimpleNamespace(workdir="", test_reports=(), command_timeout=900)
        self.record = SimpleNamespace(origin=origin, settings=settings, chain=chain, before_the_chain=None)
        self.put = self.get = str
        self.write, self.require, self.notes = self.__setitem__, self.__getitem__, SimpleNamespace(all=list)

    def read_model(self, name, model):
        return model.model_validate_json(self[name]) if name in self else None


def verify_in_the_world(activities, check):
    trees, runs = activities.trees, activities.store.runs

    class Verifier(verifier.Verifier):
        def _run(self, tree, *, as_edited=False):
            code, results = run_tests(trees[tree])
            if activities.flakes and not as_edited:
                activities.flakes, code = 0, 1
                results = results and [*results[:-1], (*results[-1][:2], "failed")]
            cases = by_id(Case(path, f"test_{name}", CaseResult(result)) for path, name, result in results or ())
            result = CommandResult(command=check.command, tree=tree, exit_code=code, log="", tail="")
            return Reported(result=result, cases=None if results is None else cases)

        def _known(self, tree, which=""):
            return runs.get(tree) or self._keep(tree, self._run(tree, as_edited=True))

        def _keep(self, tree, ran, which=""):
            runs.setdefault(tree, ran.model_copy(deep=True))
            return ran

        def _cached(self, tree, which=""):
            return SimpleNamespace(exists=lambda: tree in runs)

    stand_ins = {
        "Verifier": Verifier,
        "Clone": lambda trees: trees,
        "Tree": GitTree,
        "RunStore": lambda run, shared: shared[run],
        "changed_paths": lambda trees, old, new: changed_paths(trees[old], trees[new]),
        "mentioning": lambda tree, words: sorted({path for path, line in trees[tree.id] if "test" in line}),
        "render": lambda store, template, facts: json.dumps([entry.model_dump() for entry in facts["entries"]]),
        "meddling": lambda old, new, tests: {},
        "data_of_tests": lambda tree, paths: set(),
        "redact": str,
        "decided_install": lambda store, tree: None,
        "install_for": lambda store, tree: None,
    }
    with ExitStack() as stack:
        for module in (checks, losses, verifier):
            stack.enter_context(
                patch.multiple(module, **{name: one for name, one in stand_ins.items() if name in vars(module)})
            )
        return checks.verify(activities.store, check)
