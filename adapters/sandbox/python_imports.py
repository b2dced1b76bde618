"""Making Python import the workspace's code, however the project has been installed."""

import json
import os
from pathlib import Path

from adapters.sandbox.python_installs import copied_modules, editable_roots, tox_would_download
from adapters.sandbox.workspace import Workspace
from adapters.storage.home import home_path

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
