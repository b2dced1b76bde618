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


def check_tree(store: RunStore, check: Check) -> CommandResult:
    return checking.check_tree(store, check.command, check.tree, is_cancelled)
