"""Running one command in a workspace, as confined as this machine allows."""

import os
import re
import shlex
import signal
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath
from threading import Lock
from typing import NamedTuple

from burnish.content.file_kinds import path_filter
from burnish.content.ids import TreeId
from burnish.content.paths import is_within
from burnish.content.text import listing, one_line, slugify
from burnish.core.commands import Obstacle, obstacle_in
from burnish.core.settings import Settings
from burnish.environment import command_environment, home_variables
from burnish.errors import BurnishError
from burnish.git.changes import changed_paths
from burnish.git.clone import Tree
from burnish.git.snapshot import required_filters
from burnish.sandbox.bubblewrap import home_in_bubblewrap, in_bubblewrap, working_bwrap
from burnish.sandbox.in_place import link_dependencies, make_home, rules_for
from burnish.sandbox.own_packages import copies_in, python_variables, updating
from burnish.sandbox.process import Watchdog, after, run_process, shell
from burnish.sandbox.view import MOVED_BY, View, plain_path, toolchains_behind, view_for
from burnish.sandbox.workspace import Workspace
from burnish.store.home import SOCAT, find_program, home_path, remove_folder


class ExecuteOptions(NamedTuple):
    """What one command gets that others do not. Each folder goes by the variable that names it."""

    timeout: float | None = None
    readable: Mapping[str, Path] = {}
    writable: Mapping[str, Path] = {}
    variables: Mapping[str, str] = {}
    pipefail: bool = False


class Finished(NamedTuple):
    exit_code: int | None
    """None if it took too long."""
    output: str
    obstacle: Obstacle | None = None
    hidden_paths: Sequence[str] = ()
    """What its output names, and the sandbox kept from it."""


NO_OPTIONS = ExecuteOptions()
_TURNS: dict[str, Lock] = {}
_KILLED = 128 + signal.SIGKILL
_NAMED_PATH = re.compile(r"""(?<=['"`])/[^'"`\n]+|(?<![\w/.])/[^\s'"`:,;()<>]*[\w/]""")


def execute(
    workspace: Workspace,
    command: str,
    is_cancelled: Callable[[], bool] = lambda: False,
    *,
    keep: bool = False,
    installs: bool = False,
    discard: Sequence[str] = (),
    options: ExecuteOptions = NO_OPTIONS,
) -> Finished:
    """Run the command in the run's `workdir`.

    With `keep`, the workspace's later commands see what it writes into dependency folders and caches. One that
    `installs` gets dependencies and caches of its own also where they cannot be overlaid. The paths to `discard` are
    deleted first.
    """
    settings = workspace.store.record.settings
    bwrap, description = isolation_for(settings)
    # Workers of one pool can differ, and the report names all that was in force.
    workspace.store.write_once(f"isolation/{slugify(description, 40)}", description)

    env, offline = _environment(workspace) | dict(options.variables), settings.is_offline and not workspace.is_for_setup
    copies = [] if workspace.is_for_setup else copies_in(workspace)
    if not bwrap:
        command, env = link_dependencies(workspace, command, env, copies, installs=installs)
    env |= python_variables(workspace, env.get("PYTHONPATH", ""), is_mounted=bool(bwrap), offline=offline)
    env |= {name: str(folder) for name, folder in {**options.readable, **options.writable}.items()}
    first = updating(copies, discard)
    if settings.workdir:
        first.append(f"cd ./{shlex.quote(settings.workdir)} || exit 127")
    argv = after(first, shell(command, *(["-o", "pipefail"] if options.pipefail else [])))

    view, rules = _view(workspace, options, is_mounted=bool(bwrap), offline=offline), {}
    with ExitStack() as stack:
        if bwrap:
            argv = in_bubblewrap(bwrap, workspace, view, argv, keep=keep)
            env = home_variables(env, home_in_bubblewrap(), Path("/tmp"), MOVED_BY.values())
        elif settings.is_sandboxed:
            scratch = Path(tempfile.mkdtemp(prefix="burnish-"))  # In the workspace, a socket's path would be too long.
            stack.callback(remove_folder, scratch)
            make_home(workspace, view, installs=installs)
            rules = rules_for(view := view._replace(writable=[*view.writable, workspace.home, scratch]))
            env = home_variables(env, workspace.home, scratch, MOVED_BY.values())
        if not offline or settings.ports:  # Two test runs would fail each other, over a port or a database.
            stack.enter_context(one_at_a_time(workspace.store.id, is_cancelled))
        watchdog, timeout = Watchdog(settings, workspace.folder), options.timeout or settings.command_timeout
        exit_code, output = run_process(
            argv, workspace.files, env, timeout, is_cancelled, watchdog=watchdog, rules=rules
        )

    if is_cancelled():
        raise InterruptedError("the command was cancelled")
    # A sandbox that did not start says nothing about the code, and must not be taken for a failing test.
    if exit_code == 1 and output.startswith(("bwrap: ", "burnish sandbox: ")):
        raise BurnishError(f'the sandbox did not start ({output.strip()}); run "burnish doctor"')
    is_too_large = exit_code and re.search("File too large|File size limit exceeded|EFBIG", output)
    if excess := watchdog.excess or ((is_too_large or exit_code == 128 + signal.SIGXFSZ) and watchdog.too_much_written):
        return Finished(_KILLED, f"{output}\n[The command was ended: it {excess}.]", Obstacle.LIMIT)
    if exit_code == 0 or not settings.is_sandboxed:
        return Finished(exit_code, output)
    hidden = _hidden_paths(output.replace(str(workspace.home), str(Path.home())), view, workspace.origin.root)
    obstacle = Obstacle.HIDDEN if hidden else obstacle_in(output, offline=offline, is_mounted=bool(bwrap))
    return Finished(exit_code, output, obstacle, hidden)


def _view(workspace: Workspace, options: ExecuteOptions, *, is_mounted: bool, offline: bool) -> View:
    settings, dependencies = workspace.store.record.settings, workspace.dependencies().values()
    readable = [workspace.visible_git_dir, *workspace.shown_objects, workspace.python_hook, *options.readable.values()]
    pythons = [
        python for folder in dependencies for place in ("", "*/") for python in folder.glob(f"{place}bin/python")
    ]
    root = workspace.origin.root
    readable += [one for python in pythons for one in toolchains_behind(python) if not root.is_relative_to(one)]
    if is_mounted:
        readable += [find_program(*SOCAT).resolve().parent.parent] if offline and settings.ports else []
        readable += [folder.resolve() for folder in dependencies if folder.is_symlink()]
        readable = [path for path in readable if not path.is_relative_to(root) or home_path() in path.parents]
    else:
        readable += [folder.resolve() for folder in dependencies]
        readable += [workspace.setup_folder / workspace.home.name] if workspace.setup_folder else []
    return view_for(workspace.store.record, readable, [workspace.files, *options.writable.values()], offline=offline)


def _hidden_paths(output: str, view: View, root: Path) -> list[str]:
    not_lent = [*map(str, (root, home_path())), "/dev", "/proc"]
    named = (os.path.normpath(path) for path in _NAMED_PATH.findall(output))
    found = (Path(path) for path in dict.fromkeys(named) if os.path.exists(path) and not is_within(path, not_lent))
    above = {folder for path in (root, *view.readable, *view.writable) for folder in path.parents}
    return [str(path) for path in found if not view.shows(path) and path not in above]


@contextmanager
def one_at_a_time(key: str, is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """It is no file lock, which a frozen worker would keep from its successor."""
    lock = _TURNS.setdefault(key, Lock())
    while not lock.acquire(timeout=0.2):
        if is_cancelled():
            raise InterruptedError("the command was cancelled")
    try:
        yield
    finally:
        lock.release()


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
    on_path = list(map(plain_path, env.get("PATH", os.defpath).split(os.pathsep)))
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


_IN_PLACE = "Landlock" if sys.platform == "linux" else "Seatbelt"


class Isolation(NamedTuple):
    bwrap: str | None
    description: str


def isolation_for(settings: Settings) -> Isolation:
    """Raises a BurnishError where commands would run unconfined without the user having asked for that."""
    if not settings.is_sandboxed:
        return Isolation(None, 'no sandbox (sandbox = "off"): commands run plainly, with your rights')
    bwrap, why_not = (None, "") if settings.sandbox == "landlock" else working_bwrap()
    if not bwrap and (fault := _fault_in_place(() if settings.network else settings.ports)):
        faults = "; ".join(filter(None, [why_not, f"{_IN_PLACE}: {fault}"]))
        raise BurnishError(
            f"nothing can confine commands on this machine ({faults}); "
            "to run them with your rights and the network, pass --sandbox off"
        )
    ports = f" but for loopback {'ports' if settings.ports[1:] else 'port'} {', '.join(map(str, settings.ports))}"
    network = "with network" if settings.network else f"no network{ports if settings.ports else ''}"
    return Isolation(bwrap, f"{'bubblewrap' if bwrap else _IN_PLACE} sandbox, {network}")


def can_confine(settings: Settings) -> bool:
    with suppress(BurnishError):
        return settings.is_sandboxed and bool(isolation_for(settings))
    return False


@cache
def _fault_in_place(ports: tuple[int, ...]) -> str:
    rules = rules_for(View([Path("/")], [], [], network=False, ports=ports))
    exit_code, output = run_process(shell(":"), Path("/"), {}, 60, bool, rules=rules)
    return "" if exit_code == 0 else one_line(output or f"exit {exit_code}", 200)
