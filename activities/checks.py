"""The commands that a workflow runs itself: setup, verify and regression tests."""

from pydantic import BaseModel

from activities.durable import durable_in_thread, is_cancelled
from activities.injected import current_store
from adapters.sandbox import checking
from adapters.sandbox.setup import ensure_setup
from adapters.storage.runs import RunStore
from domain.run import TreeId
from domain.run.commands import CommandResult


class Check(BaseModel):
    command: str
    tree: TreeId


@durable_in_thread("run_setup")
def run_setup(command: str) -> None:
    ensure_setup(current_store(), is_cancelled, command)


@durable_in_thread("run_check")
def run_check(check: Check) -> CommandResult:
    return check_tree(current_store(), check)


@durable_in_thread("verify_start")
def verify_start(check: Check) -> CommandResult:
    """The result is stored, where an implementer that is at work already finds it."""
    store = current_store()
    result = checking.check_start(store, check.command, check.tree, is_cancelled)
    store.write(result_at_start(check.tree), result.model_dump_json())
    return result


def result_at_start(tree: TreeId) -> str:
    return f"starts/{tree}.json"


def check_tree(store: RunStore, check: Check) -> CommandResult:
    return checking.check_tree(store, check.command, check.tree, is_cancelled)
