"""Running one command in a workspace."""

import os
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from threading import Lock
from typing import NamedTuple

from burnish.content.file_kinds import path_filter
from burnish.content.ids import TreeId
from burnish.content.paths import is_within
from burnish.content.text import listing, slugify
from burnish.environment import command_environment
from burnish.errors import BurnishError
from burnish.git.changes import changed_paths
from burnish.git.snapshot import required_filters
from burnish.git.tree import Tree
from burnish.sandbox.bubblewrap import SOCKETS, forwarding, sandbox_arguments
from burnish.sandbox.isolation import isolation_for
from burnish.sandbox.own_packages import copies_in, discarding, following
from burnish.sandbox.plain import prepare_plain, python_variables
from burnish.sandbox.process import Finished, run_process, shell
from burnish.sandbox.workspace import OwnCopy, Workspace


class Terms(NamedTuple):
    """What one command gets that others do not: its own time, and folders, each by the variable that names it."""

    timeout: float | None = None
    readable: Mapping[str, Path] = {}
    writable: Mapping[str, Path] = {}


USUAL_TERMS = Terms()
_TURNS: dict[str, Lock] = {}


def execute(
    workspace: Workspace,
    command: str,
    is_cancelled: Callable[[], bool] = lambda: False,
    *,
    variables: Mapping[str, str] = {},
    keep: bool = False,
    installs: bool = False,
    discard: Sequence[OwnCopy] = (),
    terms: Terms = USUAL_TERMS,
) -> Finished:
    """Run the command in the run's `workdir`.

    With `keep`, the workspace's later commands see what it writes into dependency folders and caches. One that
    `installs` gets dependencies of its own also without a sandbox. The copies to `discard` are deleted first.
    """
    settings = workspace.store.record.settings
    isolation = isolation_for(settings)
    # Workers of one pool can differ, and the report names all that was in force.
    workspace.store.write_once(f"isolation/{slugify(isolation.description, 40)}", isolation.description)

    env, offline = _environment(workspace) | dict(variables), is_offline(workspace)
    copies = [] if workspace.is_for_setup else copies_in(workspace)
    if not isolation.bwrap:
        command, env = prepare_plain(workspace, command, env, copies, installs=installs)
    env |= python_variables(workspace, env.get("PYTHONPATH", ""), sandboxed=bool(isolation.bwrap), offline=offline)
    env |= {name: str(folder) for name, folder in {**terms.readable, **terms.writable}.items()}

    first = [*discarding(discard), *following(copies)]
    if settings.workdir:
        first.append(f"cd ./{shlex.quote(settings.workdir)} || exit 127")
    argv = _after(first, shell(command))
    if isolation.bwrap:
        argv = _sandboxed(isolation.bwrap, workspace, argv, env, terms, keep=keep)
    with nullcontext() if offline and not settings.ports else _one_at_a_time(workspace, is_cancelled):
        finished = run_process(argv, workspace.files, env, terms.timeout or settings.command_timeout, is_cancelled)
    if is_cancelled():
        raise InterruptedError("the command was cancelled")
    # A sandbox that did not start says nothing about the code, and must not be taken for a failing test.
    if isolation.bwrap and finished.exit_code == 1 and finished.output.startswith("bwrap: "):
        raise BurnishError(f'the sandbox did not start ({finished.output.strip()}); run "burnish doctor"')
    return finished


def is_offline(workspace: Workspace) -> bool:
    settings = workspace.store.record.settings
    return bool(isolation_for(settings).bwrap) and not (settings.network or workspace.is_for_setup)


@contextmanager
def _one_at_a_time(workspace: Workspace, is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """Two test runs that can reach this machine's ports would fail each other, over a port or a database.

    It is no file lock, which a frozen worker would keep from its successor.
    """
    lock = _TURNS.setdefault(workspace.store.id, Lock())
    while not lock.acquire(timeout=0.2):
        if is_cancelled():
            raise InterruptedError("the command was cancelled")
    try:
        yield
    finally:
        lock.release()


def _sandboxed(
    bwrap: str, workspace: Workspace, argv: list[str], env: Mapping[str, str], terms: Terms, *, keep: bool
) -> list[str]:
    ports, offline = workspace.store.record.settings.ports, is_offline(workspace)
    shown = {folder: folder for folder in terms.readable.values()}
    arguments_for = partial(
        sandbox_arguments, workspace, env, network=not offline, keep=keep, writable=[*terms.writable.values()]
    )
    if not (ports and offline):
        return [bwrap, *arguments_for(shown=shown), "--", *argv]
    sockets = workspace.folder / "ports"
    relays = forwarding(ports, sockets)
    arguments = arguments_for(shown=shown | {SOCKETS: sockets}, programs=[relays.socat])
    return _after(relays.outside, [bwrap, *arguments, "--", *_after(relays.inside, argv)])


def _after(lines: Sequence[str], argv: list[str]) -> list[str]:
    return ["/bin/sh", "-c", "\n".join([*lines, 'exec "$@"']), "sh", *argv] if lines else argv


def _environment(workspace: Workspace) -> dict[str, str]:
    """As if the project's environment were activated. Paths are the checkout's, which is how the sandbox sees them."""
    settings, dependencies = workspace.store.record.settings, list(map(PurePosixPath, workspace.dependencies()))
    env = command_environment(settings.pass_env)
    workdir = PurePosixPath(settings.workdir)
    programs = [
        str(workspace.origin.root / path / (".bin" if path.name == "node_modules" else "bin"))
        for folder in (workdir, *workdir.parents)
        for path in dependencies
        if path.parent == folder
    ]
    on_path = env.get("PATH", os.defpath).split(os.pathsep)
    env["PATH"] = os.pathsep.join([*(folder for folder in programs if folder not in on_path), *on_path])
    if any(path.name == ".venv" for path in dependencies) and not workspace.is_for_setup:
        env["UV_NO_SYNC"] = "1"  # Otherwise `uv run` reinstalls the project, for which it wants the network.
    return env


def keep_changes(workspace: Workspace, start: TreeId, never: Collection[str] = ()) -> tuple[TreeId, list[str]]:
    """The new tree, and remarks on what went into it. Raises a BurnishError if the folder cannot be read."""
    captured, left_out = workspace.capture()
    before, after = Tree(workspace.clone, start), Tree(workspace.clone, captured)
    changed = changed_paths(workspace.clone, before.id, after.id)
    protected = list(filter(path_filter(workspace.store.record.settings.protected), changed))
    written = [path for path in changed if path not in protected and (entry := after.entry(path)) and entry.is_file]
    filtered = required_filters(workspace.store, after, written)
    left_out += [f"{path} (git stores it through the user's {name} filter)" for path, name in filtered.items()]
    # A file that was moved to such a place goes back, or it would be in neither.
    moved = {entry.id for path in filtered if (entry := after.entry(path))}
    sources = [path for path in changed if moved and (entry := before.entry(path)) and entry.id in moved]
    undone = [*protected, *filtered, *(path for path in sources if not after.entry(path))]
    undone += [path for path in changed if is_within(path, never)]
    tree = after.with_entries({path: before.entry(path) for path in undone}) if undone else captured
    kept = sorted(set(changed) - set(undone))
    remarks = {"Changed": kept, "Protected, so put back": protected, "Not kept": left_out}
    return tree, [f"[{label}: {listing(paths, 30)}]" for label, paths in remarks.items() if paths]
