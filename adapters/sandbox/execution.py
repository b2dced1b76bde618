"""Running one command in a workspace."""

import os
from collections.abc import Callable

from adapters.environment import command_environment
from adapters.sandbox.bubblewrap import sandbox_arguments
from adapters.sandbox.isolation import isolation_for
from adapters.sandbox.plain import prepare_plain
from adapters.sandbox.process import Finished, run_process, shell
from adapters.sandbox.python_imports import python_variables
from adapters.sandbox.workspace import Workspace
from domain.content.text import slugify
from domain.errors import BurnishError


def execute(workspace: Workspace, command: str, is_cancelled: Callable[[], bool] = lambda: False) -> Finished:
    settings = workspace.store.record.settings
    isolation = isolation_for(settings)
    # Workers of one pool can differ, and the report names all that was in force.
    workspace.store.write_once(f"isolation/{slugify(isolation.description, 40)}", isolation.description)

    env = _environment(workspace)

    if not isolation.bwrap:
        command, env = prepare_plain(workspace, command, env)
    env |= python_variables(workspace, env.get("PYTHONPATH", ""), sandboxed=bool(isolation.bwrap))
    argv = shell(command)
    if isolation.bwrap:
        network = settings.network or workspace.is_for_setup
        argv = [isolation.bwrap, *sandbox_arguments(workspace, env, network=network), "--", *argv]
    finished = run_process(argv, workspace.files, env, settings.command_timeout, is_cancelled)
    if is_cancelled():
        raise InterruptedError("the command was cancelled")
    # A sandbox that did not start says nothing about the code, and must not be taken for a failing test.
    if isolation.bwrap and finished.exit_code == 1 and finished.output.startswith("bwrap: "):
        raise BurnishError(f'the sandbox did not start ({finished.output.strip()}); run "burnish doctor"')
    return finished


def _environment(workspace: Workspace) -> dict[str, str]:
    """As if the project's environment were activated. Paths are the checkout's, which is how the sandbox sees them."""
    root, dependencies = workspace.origin.root, workspace.dependencies()
    env = command_environment(workspace.store.record.settings.pass_env)
    programs = [
        str(root / path / (".bin" if path == "node_modules" else "bin")) for path in dependencies if "/" not in path
    ]
    on_path = env.get("PATH", os.defpath).split(os.pathsep)
    env["PATH"] = os.pathsep.join([*(folder for folder in programs if folder not in on_path), *on_path])
    if ".venv" in dependencies and not workspace.is_for_setup:
        env["UV_NO_SYNC"] = "1"  # Otherwise `uv run` reinstalls the project, for which it wants the network.
    return env
