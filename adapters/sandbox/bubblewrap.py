"""The sandbox: what a command can see and change."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from adapters.sandbox.workspace import Workspace
from adapters.storage.home import FOLDERS, home_path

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


def sandbox_arguments(workspace: Workspace, env: Mapping[str, str], *, network: bool) -> list[str]:
    """Later mounts cover earlier ones, so the order is: everything, what is hidden, and then the workspace."""
    root, git_dir = workspace.origin.root, workspace.visible_git_dir
    user_cache, empty = FOLDERS.user_cache_path.parent, workspace.folder / "empty"
    empty.touch()  # Tools take an empty settings file in their stride, and stop at /dev/null, which cannot be opened.
    arguments: list[str | Path] = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--share-net"] if network else []
    arguments += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for folder in filter(Path.is_dir, _PRIVATE_FOLDERS):
        arguments += ["--tmpfs", folder]
    for needed in _needed_in_private_folders(workspace, env):
        arguments += ["--ro-bind-try", needed, needed]
    for cache in (user_cache, *(Path.home() / name for name in _TOOL_CACHES)):
        if cache.is_dir() and not workspace.folder.is_relative_to(cache.resolve()):
            arguments += _overlay(workspace, cache.resolve(), cache.resolve())
    for hidden in _hidden(workspace):
        arguments += ["--tmpfs", hidden] if hidden.is_dir() else ["--ro-bind", empty, hidden]

    arguments += ["--bind", workspace.files, root, "--ro-bind", workspace.files / ".git", root / ".git"]
    for ours in (git_dir, workspace.clone.objects, workspace.python_hook):
        arguments += ["--ro-bind-try", ours, ours]
    for path, source in workspace.dependencies().items():
        arguments += _overlay(workspace, source.resolve(), root / path)

    arguments += ["--setenv", "TMPDIR", "/tmp", "--chdir", root]
    arguments += [
        "--setenv",
        "XDG_CACHE_HOME",
        user_cache if user_cache.is_dir() else "/tmp/cache",
    ]
    return [str(argument) for argument in arguments]


def _overlay(workspace: Workspace, source: Path, target: Path) -> list[str | Path]:
    """A folder that seems writable. What setup writes is kept for later commands; what they write vanishes."""
    name = hashlib.sha256(bytes(target)).hexdigest()[:16]
    if workspace.is_for_setup:
        upper, work = workspace.folder / "layers" / name, workspace.folder / "overlay-work" / name
        upper.mkdir(parents=True)
        work.mkdir(parents=True)
        return ["--overlay-src", source, "--overlay", upper, work, target]
    layer = workspace.setup_folder / "layers" / name if workspace.setup_folder else None
    from_setup: list[str | Path] = ["--overlay-src", layer] if layer and layer.is_dir() else []
    return ["--overlay-src", source, *from_setup, "--tmp-overlay", target]


def _needed_in_private_folders(workspace: Workspace, env: Mapping[str, str]) -> Iterator[Path]:
    """Toolchains, and the resolver's settings, that happen to live where commands get an empty folder."""
    programs = [Path(entry) for entry in env.get("PATH", "").split(os.pathsep)]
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
