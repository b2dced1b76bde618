"""The commands that a workflow runs itself: setup, verify and regression tests."""

from pydantic import BaseModel

from activities.durable import durable_in_thread, is_cancelled
from activities.injected import current_store
from adapters.git.changes import changed_paths
from adapters.git.untracked import is_dependency_folder, outside_the_tree
from adapters.sandbox.execution import execute
from adapters.sandbox.workspace import SetupLayer, Workspace, setup_marker
from adapters.storage.files import write_once
from adapters.storage.runs import RunStore
from domain.content.file_kinds import CACHES, is_install_product, path_filter
from domain.content.text import one_line, storable
from domain.errors import BurnishError
from domain.run import TreeId
from domain.run.commands import CommandResult


class Check(BaseModel):
    command: str
    tree: TreeId


@durable_in_thread("run_setup")
def run_setup(command: str) -> None:
    store = current_store()
    marker = setup_marker(store)
    if marker.exists():
        return
    workspace = Workspace(store, is_for_setup=True)
    workspace.bring_to(store.record.origin.tree, committed=True)
    finished = execute(workspace, command, is_cancelled)
    if finished.exit_code != 0:
        ending = "timed out" if finished.exit_code is None else f"exited with {finished.exit_code}"
        raise BurnishError(f"the setup command {ending}: {one_line(finished.output[-700:])}")
    made = outside_the_tree(workspace.git)
    folders = [path for path in made if is_dependency_folder(workspace.files / path)]
    files = [
        path for path in made if path not in folders and (is_install_product(path) or not path_filter(CACHES)(path))
    ]
    # An empty one was only a mount point, and what setup wrote there is in its overlay layer.
    filled = [path for path in folders if any((workspace.files / path).iterdir())]
    write_once(marker, SetupLayer(workspace=workspace.name, dependencies=filled, files=files).model_dump_json())


@durable_in_thread("run_check")
def run_check(check: Check) -> CommandResult:
    return check_tree(current_store(), check)


def check_tree(store: RunStore, check: Check) -> CommandResult:
    """In a fresh folder, so that the command cannot pass on files that no one reviews or receives."""
    workspace = Workspace(store)
    try:
        workspace.bring_to(check.tree, committed=True)
        exit_code, output = execute(workspace, check.command, is_cancelled)
        try:
            changed = changed_paths(workspace.clone, check.tree, workspace.capture()[0])
        except BurnishError:  # What a check changes is thrown away, so its verdict stands.
            changed = ["(files that cannot be read)"]
    finally:
        workspace.remove()
    return CommandResult(
        command=check.command,
        tree=check.tree,
        exit_code=exit_code,
        log=store.put(output),
        tail=output[-2000:].strip("\n"),
        changed=[storable(path) for path in changed[:200]],
    )
