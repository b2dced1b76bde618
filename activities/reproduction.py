"""Running a skeptic's reproduction on a tree."""

from pydantic import BaseModel

from activities.agent.scope import has_sandbox
from activities.checks import Check, check_tree
from activities.durable import durable_in_thread, is_cancelled
from activities.injected import current_store
from adapters.git.clone import Clone
from adapters.git.tree import FILE, Tree
from adapters.sandbox.setup import ensure_setup
from domain.errors import BurnishError
from domain.review.findings import Reproduction
from domain.run import TreeId
from domain.run.commands import CommandResult

_EXECUTABLE = "100755"


class ReproductionCall(BaseModel):
    reproduction: Reproduction
    tree: TreeId


@durable_in_thread("run_reproduction")
def run_reproduction(trial: ReproductionCall) -> CommandResult | None:
    """None without a sandbox, where no command of a skeptic's is run, or if setup fails."""
    store = current_store()
    if not has_sandbox(store):
        return None
    tree = Tree(Clone(store.record.origin.git_dir), trial.tree)
    files = {
        file.path: tree.store(file.text.encode(), _EXECUTABLE if file.is_executable else FILE)
        for file in trial.reproduction.sources
    }
    try:
        ensure_setup(store, is_cancelled)
    except BurnishError:
        return None
    result = check_tree(store, Check(command=trial.reproduction.command, tree=tree.with_entries(files)))
    return result.model_copy(update={"tree": trial.tree})
