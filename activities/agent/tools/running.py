"""The tool that runs a command."""

from temporalio import activity

from activities.agent.scope import AgentScope
from activities.durable import is_cancelled
from adapters.git.changes import changed_paths
from adapters.git.command import GitError
from adapters.git.filters import required_filters
from adapters.git.tree import Tree
from adapters.sandbox.execution import execute
from adapters.sandbox.workspace import Workspace
from domain.agent.job import AgentState
from domain.agent.tools import RunCommand
from domain.content.file_kinds import path_filter
from domain.content.text import listing
from domain.errors import BurnishError, ToolError


def run_command(scope: AgentScope, state: AgentState, asked: RunCommand) -> tuple[str, AgentState]:
    if not scope.can_run:
        raise ToolError("there is no sandbox here, so you can only read")
    settings = scope.store.record.settings
    # The worker of an earlier attempt may only be frozen, and will go on in its folder when it wakes.
    is_retry = activity.in_activity() and activity.info().attempt > 1
    workspace = Workspace(scope.store, None if is_retry else state.workspace)
    try:
        workspace.bring_to(state.tree, committed=False)
    except GitError:
        if workspace.name != state.workspace:
            raise
        return run_command(scope, state.but(workspace=None), asked)  # The last command left the folder unusable.
    exit_code, output = execute(workspace, asked.command, is_cancelled)
    ending = f"timed out after {settings.command_timeout:g} s" if exit_code is None else f"exit code {exit_code}"
    notes = [output.rstrip("\n"), f"[{ending}]"]
    try:
        captured, left_out = workspace.capture()
    except BurnishError as error:
        notes.append(f"[Its changes could not be saved and were dropped: {error}]")
        return "\n".join(notes), state.but(workspace=None)

    before, after = scope.tree(state), Tree(workspace.clone, captured)
    changed = changed_paths(workspace.clone, before.id, after.id)
    protected = list(filter(path_filter(settings.protected), changed))
    written = [path for path in changed if path not in protected and (entry := after.entry(path)) and entry.is_file]
    filtered = required_filters(scope.store, after, written)
    left_out += [f"{path} (git stores it through the user's {name} filter)" for path, name in filtered.items()]
    # A file that was moved to such a place goes back, or it would be in neither.
    moved = {entry.id for path in filtered if (entry := after.entry(path))}
    sources = [path for path in changed if moved and (entry := before.entry(path)) and entry.id in moved]
    undone = [*protected, *filtered, *(path for path in sources if not after.entry(path))]
    tree = after.with_entries({path: before.entry(path) for path in undone}) if undone else captured
    kept = sorted(set(changed) - set(undone))
    for label, paths in (("Changed", kept), ("Protected, so put back", protected), ("Not kept", left_out)):
        if paths:
            notes.append(f"[{label}: {listing(paths, 30)}]")
    return "\n".join(notes).lstrip("\n"), state.but(tree=tree, workspace=workspace.name)
