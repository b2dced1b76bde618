"""The tool that runs a command."""

from temporalio import activity

from activities.agent.scope import AgentScope
from activities.durable import is_cancelled
from adapters.git.command import GitError
from adapters.sandbox.execution import execute
from adapters.sandbox.keeping import keep_changes
from adapters.sandbox.setup import catch_up_on_setup, ensure_setup
from adapters.sandbox.workspace import Workspace
from domain.agent.job import AgentState
from domain.agent.tools import RunCommand
from domain.errors import BurnishError, ToolError


def run_command(scope: AgentScope, state: AgentState, asked: RunCommand) -> tuple[str, AgentState]:
    if scope.role.runs_only_in_sandbox:
        _require_a_place_to_run(scope)
    settings = scope.store.record.settings
    catch_up_on_setup(scope.store, is_cancelled)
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
        tree, remarks = keep_changes(workspace, state.tree)
    except BurnishError as error:
        notes.append(f"[Its changes could not be saved and were dropped: {error}]")
        return "\n".join(notes), state.but(workspace=None)

    return "\n".join(notes + remarks).lstrip("\n"), state.but(tree=tree, workspace=workspace.name)


def _require_a_place_to_run(scope: AgentScope) -> None:
    """A review that only reports leaves setup until something is to be run, and goes on if it fails."""
    if not scope.can_run:
        raise ToolError("there is no sandbox here, so you can only read")
    try:
        ensure_setup(scope.store, is_cancelled)
    except BurnishError as error:
        raise ToolError(f"{error}; so you can only read") from error
