"""Confinement by bubblewrap: a file system and a network of the command's own, made to match the view."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import psutil

from burnish.content.text import one_line
from burnish.errors import BurnishError
from burnish.sandbox.process import after
from burnish.sandbox.view import CACHES, STORES, TOOLCHAINS, View, furnish, users
from burnish.sandbox.workspace import Workspace, layer_of
from burnish.store.home import BUBBLEWRAP, SOCAT, fetched_program, find_program, home_path, remove_folder

Arguments = Sequence[str | Path]


def home_in_bubblewrap() -> Path:
    """At the place of the user's, where toolchains expect to be. A container's user may have none."""
    return Path.home() if Path.home().name else Path("/home/burnish")


def in_bubblewrap(bwrap: str, workspace: Workspace, view: View, argv: list[str], *, keep: bool) -> list[str]:
    """The workspace is at the checkout's path. With `keep`, what the overlays take stays for later commands."""
    root, home, empty = workspace.origin.root, home_in_bubblewrap(), workspace.folder / "empty"
    if not workspace.home.exists():
        furnish(workspace.home)
        for name in TOOLCHAINS:
            if users(name) != home / name and users(name).exists():
                (workspace.home / name).parent.mkdir(parents=True, exist_ok=True)
                (workspace.home / name).symlink_to(users(name))
        empty.touch()  # Tools take an empty file in their stride, and stop at /dev/null, which cannot be opened.
    owners = [*filter(None, [workspace.setup_folder]), workspace.folder]
    overlays = _Overlays(owners, keep, workspace.folder.parent / "stand-ins")
    lent = {home: workspace.home} | {home / name: folder for name, folder in _caches().items()}
    lent |= {root / path: source.resolve() for path, source in workspace.dependencies().items()}

    # Each ends with its place. The deeper one is made later, and covers the other.
    mounts: list[Arguments] = [["--dev", "/dev"], ["--proc", "/proc"], ["--tmpfs", "/tmp"], ["--tmpfs", "/var/tmp"]]
    mounts += [overlays.over(source, place) for place, source in lent.items()]
    for path in view.readable:
        if path not in lent or path == home:
            mounts.append(["--ro-bind", path, path] if path.resolve() == path else ["--symlink", path.resolve(), path])
    mounts += [["--tmpfs", path] if path.is_dir() else ["--ro-bind", empty, path] for path in view.hidden]
    mounts += [["--bind", path, root if path == workspace.files else path] for path in view.writable]
    mounts += [["--ro-bind", workspace.files / ".git", root / ".git"]]
    outside, inside = _forwarding(view.ports, workspace.folder / "ports")
    mounts += [["--ro-bind", workspace.folder / "ports", _SOCKETS]] if view.ports else []
    mounts.sort(key=lambda mount: len(Path(mount[-1]).parts))

    options = [bwrap, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    options += ["--share-net"] if view.network else []
    options += [*(str(word) for mount in mounts for word in mount), "--remount-ro", "/", "--chdir", str(root), "--"]
    return after(outside, [*options, *after(inside, argv)])


@cache
def working_bwrap() -> tuple[str | None, str]:
    """The program, or else why there is none."""
    if sys.platform != "linux":
        return None, ""
    with tempfile.TemporaryDirectory() as folder:
        bwrap, overlay = shutil.which("bwrap"), ["--overlay-src", folder, "--tmp-overlay", folder]
        if bwrap is None or "Unknown option" in (fault := _fault_of(bwrap, overlay)):  # Overlays came with 0.11.
            try:
                fault = _fault_of(bwrap := str(fetched_program(*BUBBLEWRAP)), overlay)
            except BurnishError as error:
                fault = str(error)
    return None if fault else bwrap, fault


def _fault_of(bwrap: str, mounts: Arguments) -> str:
    """Why a sandbox with these mounts does not start, or nothing."""
    arguments = ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", *mounts]
    trial = subprocess.run([bwrap, *arguments, "/bin/sh", "-c", ":"], capture_output=True, text=True, check=False)
    return one_line(trial.stderr or f"exit {trial.returncode}", 200) if trial.returncode else ""


def require_mountable(bwrap: str, dependencies: Sequence[Path], *, keep: bool) -> None:
    """Try this machine's real folders, so that one which cannot be overlaid is found before anything is spent."""
    scratch = home_path() / f"probe-{uuid.uuid4().hex}"

    def fault(*folders: Path) -> str:
        overlays = _Overlays([scratch], keep, scratch / "stand-ins")
        return _fault_of(bwrap, [argument for folder in folders for argument in overlays.over(folder, folder)])

    try:
        (scratch / "home").mkdir(parents=True)
        folders = [scratch / "home", *_caches().values(), *(folder.resolve() for folder in dependencies)]
        if not fault(*folders):
            return
        folder, why = next(((folder, why) for folder in folders if (why := fault(folder))), ("its folders", ""))
    finally:
        remove_folder(scratch)
    raise BurnishError(
        f'the sandbox cannot overlay {folder} ({why}); move that to a local disk, or set sandbox = "landlock"'
    )


def _caches() -> dict[str, Path]:
    return {name: users(name).resolve() for name in (*STORES, *CACHES) if os.path.isdir(users(name))}


@dataclass(frozen=True)
class _Overlays:
    owners: Sequence[Path]
    """The workspaces whose layers a command sees, from the lowest to its own."""
    keep: bool
    """Whether the command's writes go into its own layer. Otherwise they vanish."""
    stand_ins: Path

    def over(self, source: Path, target: Path) -> Arguments:
        own, earlier = layer_of(self.owners[-1], target), self.owners[:-1]
        # Where the user had no such folder yet, setup wrote into the overlay of one above it.
        places = [*target.parents[2::-1], target]
        layers = [layer_of(owner, place) / target.relative_to(place) for owner in earlier for place in places]
        layers = [layer for layer in layers if layer.resolve() == layer]
        lowers = filter(Path.is_dir, [self._usable(source), *layers, *([] if self.keep else [own])])
        arguments: list[str | Path] = [word for lower in lowers for word in ("--overlay-src", str(lower))]
        if not self.keep:
            return [*arguments, "--tmp-overlay", target]
        work = self.owners[-1] / "overlay-work" / uuid.uuid4().hex
        own.mkdir(parents=True, exist_ok=True)
        work.mkdir(parents=True)
        return [*arguments, "--overlay", own, work, target]

    def _usable(self, source: Path) -> Path:
        """The kernel refuses to overlay a folder that has a mount below it, so a copy stands in for that."""
        if not any(mount.startswith(f"{source}/") for mount in self._mounts):
            return source
        if not (stand_in := layer_of(self.stand_ins, source)).exists():
            draft = stand_in.with_name(uuid.uuid4().hex)
            with suppress(shutil.Error):  # It lists what could not be read, which a command could not read either.
                shutil.copytree(source, draft, symlinks=True, copy_function=_link_or_copy)
            with suppress(OSError):  # Another command was first.
                draft.rename(stand_in)
            remove_folder(draft)
        return stand_in

    @cached_property
    def _mounts(self) -> list[str]:
        return [mount.mountpoint for mount in psutil.disk_partitions(all=True)]


def _link_or_copy(source: str, target: str) -> None:
    # Removing a run's folder makes all in it writable, which through a link would change the user's own file.
    if os.access(source, os.W_OK) and Path(source).stat().st_mode & 0o600 == 0o600:
        with suppress(OSError):
            return os.link(source, target)
    shutil.copy2(source, target)
    return None


_SOCKETS = Path("/run/burnish-ports")
"""Where the sandbox sees the socket files."""

# Without -t, socat ends a connection half a second after one side has finished sending.
_RELAY = "{socat} -t 3600 {listen},fork,backlog=256 {connect} </dev/null >/dev/null 2>&1 &"
_WAIT = (
    "until {ready}; do kill -0 $! || {{ echo 'bwrap: socat cannot forward port {port}'; exit 1; }}; sleep 0.01; done"
)


def _forwarding(ports: Sequence[int], folder: Path) -> tuple[list[str], list[str]]:
    """Shell lines for outside the sandbox and inside. The relays that they start end with the command."""
    if not ports:
        return [], []
    # By a relative name, because the path of a socket has room for only 108 bytes.
    socat, outside, inside = shlex.quote(str(find_program(*SOCAT))), [f"cd {shlex.quote(str(folder))} || exit"], []
    folder.mkdir(exist_ok=True)
    for port in dict.fromkeys(ports):
        (folder / str(port)).unlink(missing_ok=True)
        to_socket = f"UNIX-CONNECT:{_SOCKETS}/{port}"
        outside += [
            _RELAY.format(socat=socat, listen=f"UNIX-LISTEN:{port}", connect=f"TCP:localhost:{port}"),
            _WAIT.format(ready=f"[ -S {port} ]", port=port),
        ]
        inside += [
            _RELAY.format(socat=socat, listen=f"'TCP6-LISTEN:{port},bind=[::1]'", connect=to_socket),
            _RELAY.format(socat=socat, listen=f"TCP4-LISTEN:{port},bind=127.0.0.1", connect=to_socket),
            _WAIT.format(ready=f"grep -q ':{port:04X} 00000000:0000 0A' /proc/net/tcp", port=port),
        ]
    return outside, inside
