"""The sandbox: what a command can see and change."""

import os
import shlex
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from burnish.errors import BurnishError
from burnish.sandbox.isolation import fault_of
from burnish.sandbox.lending import Overlays
from burnish.sandbox.workspace import Workspace
from burnish.store.home import FOLDERS, home_path, remove_folder
from burnish.store.programs import SOCAT, find_program

_CREDENTIALS = """
    .ssh .aws .azure .gnupg .kube .docker .oci .netrc .npmrc .pypirc .pgpass .git-credentials .vault-token .env
    .password-store .terraform.d .anthropic .claude .claude.json .codex .mozilla .cargo/credentials
    .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties .cache/huggingface/token
    .local/share/keyrings .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .bash_history .zsh_history
"""
_CREDENTIALS_IN_CONFIG = (
    "gh hub glab-cli gcloud anthropic temporalio burnish git/credentials op rclone fish google-chrome chromium"
)
_TOOL_CACHES = (".npm", ".cargo", ".m2", ".gradle", "go/pkg")
_PRIVATE_FOLDERS = (Path("/tmp"), Path("/var/tmp"), Path("/run"))


def sandbox_arguments(
    workspace: Workspace,
    env: Mapping[str, str],
    *,
    network: bool,
    keep: bool,
    shown: Mapping[Path, Path] = {},
    writable: Sequence[Path] = (),
    programs: Sequence[Path] = (),
) -> list[str]:
    """Later mounts cover earlier ones, so the order is: everything, what is hidden, and then the workspace.

    `shown` gives more places, each with the folder to be seen there read-only. `programs` stay visible anywhere.
    """
    root, git_dir = workspace.origin.root, workspace.visible_git_dir
    user_cache, empty = FOLDERS.user_cache_path.parent, workspace.folder / "empty"
    empty.touch()  # Tools take an empty settings file in their stride, and stop at /dev/null, which cannot be opened.
    owners = [*filter(None, [workspace.setup_folder]), workspace.folder]
    overlays = Overlays(owners, keep, workspace.folder.parent / "stand-ins")
    arguments: list[str | Path] = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--share-net"] if network else []
    arguments += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for folder in filter(Path.is_dir, _PRIVATE_FOLDERS):
        arguments += ["--tmpfs", folder]
    for needed in _needed_in_private_folders(workspace, env, programs):
        arguments += ["--ro-bind-try", needed, needed]
    for cache in _caches():
        arguments += overlays.over(cache, cache)
    for hidden in _hidden(workspace):
        arguments += ["--tmpfs", hidden] if hidden.is_dir() else ["--ro-bind", empty, hidden]

    arguments += ["--bind", workspace.files, root, "--ro-bind", workspace.files / ".git", root / ".git"]
    for ours in (git_dir, workspace.clone.objects, workspace.python_hook):
        arguments += ["--ro-bind-try", ours, ours]
    for path, source in workspace.dependencies().items():
        arguments += overlays.over(source.resolve(), root / path, as_one=True)
    for place, folder in shown.items():
        arguments += ["--ro-bind", folder, place]
    for folder in writable:
        arguments += ["--bind", folder, folder]

    arguments += ["--setenv", "TMPDIR", "/tmp", "--chdir", root]
    arguments += ["--setenv", "XDG_CACHE_HOME", user_cache if user_cache.is_dir() else "/tmp/cache"]
    return [str(argument) for argument in arguments]


def require_mountable(bwrap: str, dependencies: Sequence[Path], *, keep: bool) -> None:
    """Try this machine's real folders, so that one which cannot be overlaid is found before anything is spent."""
    scratch = home_path() / f"probe-{uuid.uuid4().hex}"

    def fault(*folders: Path) -> str:
        overlays = Overlays([scratch], keep, scratch / "stand-ins")
        return fault_of(bwrap, [argument for folder in folders for argument in overlays.over(folder, folder)])

    try:
        folders = [*_caches(), *(folder.resolve() for folder in dependencies)]
        if not fault(*folders):
            return
        folder, why = next(((folder, why) for folder in folders if (why := fault(folder))), ("its folders", ""))
    finally:
        remove_folder(scratch)
    home = ", set BURNISH_HOME to a local disk or a volume, on which setup and build can keep what they write"
    raise BurnishError(
        f"the sandbox cannot overlay {folder} ({why}); move that to a local disk{home if keep else ''}, "
        'or set sandbox = "off"'
    )


def _caches() -> list[Path]:
    caches = (FOLDERS.user_cache_path.parent, *(Path.home() / name for name in _TOOL_CACHES))
    return [cache.resolve() for cache in caches if cache.is_dir() and not home_path().is_relative_to(cache.resolve())]


def _needed_in_private_folders(workspace: Workspace, env: Mapping[str, str], more: Sequence[Path]) -> Iterator[Path]:
    """Toolchains, and the resolver's settings, that happen to live where commands get an empty folder."""
    programs = [*(program.parent for program in more), *map(Path, env.get("PATH", "").split(os.pathsep))]
    programs += [(source / "bin/python").resolve().parent for source in workspace.dependencies().values()]
    for path in dict.fromkeys([*programs, Path("/etc/resolv.conf").resolve()]):
        whole = path.parent if path.name == "bin" and path.parent not in _PRIVATE_FOLDERS else path
        if any(folder in whole.parents for folder in _PRIVATE_FOLDERS) and not whole.is_relative_to(
            workspace.origin.root
        ):
            yield whole


def _hidden(workspace: Workspace) -> list[Path]:
    paths = [Path.home() / name for name in _CREDENTIALS.split()]
    paths += [FOLDERS.user_config_path.parent / name for name in _CREDENTIALS_IN_CONFIG.split()]
    paths += [workspace.origin.git_dir, home_path()]
    return list(dict.fromkeys(path.resolve() for path in paths if os.access(path, os.F_OK)))


SOCKETS = Path("/run/burnish-ports")
"""Where the sandbox sees the socket files."""

# Without -t, socat ends a connection half a second after one side has finished sending.
_RELAY = "{socat} -t 3600 {listen},fork,backlog=256 {connect} </dev/null >/dev/null 2>&1 &"
_WAIT = (
    "until {ready}; do kill -0 $! || {{ echo 'bwrap: socat cannot forward port {port}'; exit 1; }}; sleep 0.01; done"
)


class Forwarding(NamedTuple):
    """Shell lines for each side. The relays that they start end with the command, as all its processes do."""

    socat: Path
    outside: list[str]
    inside: list[str]


def forwarding(ports: Sequence[int], folder: Path) -> Forwarding:
    program = find_program(*SOCAT)
    socat, outside, inside = shlex.quote(str(program)), [], []
    folder.mkdir(exist_ok=True)
    for port in dict.fromkeys(ports):
        (folder / str(port)).unlink(missing_ok=True)
        to_socket = f"UNIX-CONNECT:{SOCKETS}/{port}"
        outside += [
            _RELAY.format(socat=socat, listen=f"UNIX-LISTEN:{port}", connect=f"TCP:localhost:{port}"),
            _WAIT.format(ready=f"[ -S {port} ]", port=port),
        ]
        inside += [
            _RELAY.format(socat=socat, listen=f"'TCP6-LISTEN:{port},bind=[::1]'", connect=to_socket),
            _RELAY.format(socat=socat, listen=f"TCP4-LISTEN:{port},bind=127.0.0.1", connect=to_socket),
            _WAIT.format(ready=f"grep -q ':{port:04X} 00000000:0000 0A' /proc/net/tcp", port=port),
        ]
    # By a relative name, because the path of a socket has room for only 108 bytes.
    return Forwarding(program, [f"cd {shlex.quote(str(folder))} || exit", *outside], inside)
