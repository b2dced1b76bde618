"""Without a sandbox a workspace is not at the checkout's path, so all that names that path must be re-pointed."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from adapters.sandbox.python_installs import RUNNERS, editable_roots
from adapters.sandbox.workspace import OwnCopy, Workspace
from adapters.storage.home import home_path
from domain.content.paths import is_within
from domain.errors import BurnishError
from domain.run import Origin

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
