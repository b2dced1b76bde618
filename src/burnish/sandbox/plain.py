"""Without a sandbox a workspace is not at the checkout's path, so all that names that path must be re-pointed."""

import json
import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from burnish.content.paths import is_within
from burnish.core.record import Origin
from burnish.errors import BurnishError
from burnish.sandbox.own_packages import RUNNERS, copied_modules, editable_roots, tox_would_download
from burnish.sandbox.workspace import OwnCopy, Workspace
from burnish.store.home import home_path

_STRUCTURE = re.compile(r"bin|lib|python[\d.]+t?|site-packages|\.bin|@.+")
_TOOL_CACHES = (".cache", ".vite", ".vite-temp", "__pycache__")
_SCRIPT_BYTES = 256 * 1024

Repoint = Callable[[str], str]


def require_usable(origin: Origin) -> None:
    """Refuse, before anything is spent, what would give a wrong verdict without a sandbox."""
    editable_roots(origin)
    if origin.dependencies and re.search(r"\s", str(home_path())):
        remedy = "set BURNISH_HOME to a path with no spaces"
        raise BurnishError(f"without a sandbox, installed scripts cannot run from {home_path()}; {remedy}")


def prepare_plain(
    workspace: Workspace, command: str, env: dict[str, str], copies: Sequence[OwnCopy], *, installs: bool
) -> tuple[str, dict[str, str]]:
    """Link the dependency folders in, and return the command and its variables as they are to be used."""
    pattern = re.compile(rf"(?<![\w.-])({'|'.join(re.escape(str(path)) for path in workspace.checkouts)})(?![\w.-])")

    def repoint(text: str) -> str:
        return pattern.sub(lambda _: str(workspace.files), text)

    for path, source in workspace.dependencies().items():
        if not any((workspace.files / path).iterdir()):
            # Node finds a package by the real path of the one that asks, and a link would lead to the old copy.
            has_copies = Path(path).name == "node_modules" and any(is_within(one.path, [path]) for one in copies)
            _mirror(source, workspace.files / path, repoint, copy=installs or has_copies)
    return repoint(command), {name: value if name == "HOME" else repoint(value) for name, value in env.items()}


def _mirror(source: Path, target: Path, repoint: Repoint, *, copy: bool) -> None:
    """Packages are linked. The scripts, path files and links among them, which can lead to the checkout, are ours.

    One link to the whole folder would make an editable install or a linked package import the code before the edit.
    """
    target.mkdir(exist_ok=True)
    # tox builds and logs beside its environments, and must not do that through a link into the checkout.
    is_worked_in = any(part in RUNNERS for part in source.parts) and source.name != "site-packages"
    for entry in source.iterdir():
        ours = target / entry.name
        if entry.name in _TOOL_CACHES:
            continue
        if entry.is_symlink():
            ours.symlink_to(repoint(str(entry.readlink())))
        elif (
            entry.is_dir()
            and (is_worked_in or _STRUCTURE.fullmatch(entry.name) or (entry / "pyvenv.cfg").exists())
            and (source.name != "node_modules" or entry.name[0] in ".@")
        ):
            _mirror(entry, ours, repoint, copy=copy)
        elif entry.is_file() and entry.stat().st_size < _SCRIPT_BYTES:
            content = entry.read_bytes()
            ours.write_bytes(content if b"\0" in content else os.fsencode(repoint(os.fsdecode(content))))
            shutil.copymode(entry, ours)
        elif entry.is_dir() and (copy or source.name == "site-packages"):
            # File by file, because pip would follow a linked folder and upgrade the user's own package.
            shutil.copytree(entry, ours, symlinks=True, copy_function=shutil.copy2 if copy else os.symlink)
        elif copy:
            shutil.copy2(entry, ours)
        else:
            ours.symlink_to(entry)


# Read now, because an upgrade can replace the file under a live worker.
_HOOK = Path(__file__).with_name("sitecustomize_redirect.py").read_bytes()


def python_variables(workspace: Workspace, python_path: str, *, sandboxed: bool, offline: bool) -> dict[str, str]:
    """Offline, tox and nox cannot install the project, and use their copy of it, which follows the edit."""
    reuses_nox = offline and any(Path(path).name == ".nox" for path in workspace.dependencies())
    variables = _redirection(workspace, python_path, sandboxed=sandboxed, reuses_nox=reuses_nox)
    return variables | ({"TOX_SKIP_PKG_INSTALL": "1"} if offline and tox_would_download(workspace.installed()) else {})


def _redirection(workspace: Workspace, python_path: str, *, sandboxed: bool, reuses_nox: bool) -> dict[str, str]:
    """In the sandbox the workspace is at the checkout's path, which settles the usual editable install by itself."""
    origin, dependencies = workspace.origin, list(workspace.dependencies().values())
    layers = workspace.setup_folder.glob("layers/*") if workspace.setup_folder else ()
    copies = {} if workspace.is_for_setup else copied_modules([*dependencies, *layers], workspace.checkouts)
    if sandboxed and not (copies or origin.other_worktrees or reuses_nox):
        return {}
    here = origin.root if sandboxed else workspace.files
    sources = [*copies.values(), *([] if sandboxed else editable_roots(origin))]
    told = {
        "workspace": here,
        "checkouts": [*origin.other_worktrees, *([] if sandboxed else [origin.root])],
        "lent": [home_path(), *dependencies],
        "copies": list(copies),
        "reuses_nox": reuses_nox,
    }
    workspace.python_hook.mkdir(exist_ok=True)
    (workspace.python_hook / "sitecustomize.py").write_bytes(_HOOK)
    folders = [str(workspace.python_hook), python_path, *(str(here / source) for source in dict.fromkeys(sources))]
    return {"PYTHONPATH": os.pathsep.join(filter(None, folders)), "BURNISH_REDIRECT": json.dumps(told, default=str)}
