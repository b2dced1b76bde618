"""Running a command where its workspace is: under Landlock or Seatbelt, or with no sandbox.

Nothing can be mounted, so what is lent is linked in, and all that names the checkout's path is re-pointed.
"""

import os
import re
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from burnish.content.paths import is_within
from burnish.core.record import Origin
from burnish.errors import BurnishError
from burnish.sandbox.own_packages import RUNNERS, editable_roots
from burnish.sandbox.view import CACHES, STORES, TOOLCHAINS, View, furnish, users
from burnish.sandbox.workspace import OwnCopy, Workspace
from burnish.store.home import home_path, is_plain_file, remove_folder

_STRUCTURE = re.compile(r"bin|lib|python[\d.]+t?|site-packages|\.bin|@.+")
_TOOL_CACHES = (".cache", ".vite", ".vite-temp", "__pycache__")
_SCRIPT_BYTES = 256 * 1024

_DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"]
_NEWEST_ABI = 9
_FILLED_FOR = {".cargo": "Cargo.toml", "go": "go.mod", ".m2": "pom.xml"}
"""Stores whose downloads go between the files that are there already, each with the sign of a project that uses it."""
_RELEASE = re.compile(r"[-@]v?\d+\.\d+")
_COPIED_BYTES = 4_000_000

Repoint = Callable[[str], str]


def rules_for(view: View) -> dict[str, object]:
    """For the supervisor, which applies them."""
    package = find_spec("nono_py")
    return {
        "library": str(next(Path(package.origin).parent.glob("_nono_py*.so"))) if package and package.origin else "",
        "readable": [
            *map(str, _granted(view.readable, view.hidden)),
            "/proc" if sys.platform == "linux" else "/dev/fd",
        ],
        "writable": [*map(str, view.writable), *_DEVICES],
        "network": view.network,
        "ports": view.ports,
        "newest_abi": _NEWEST_ABI,
    }


def _granted(paths: Sequence[Path], hidden: Collection[Path]) -> Iterator[Path]:
    """A rule can only allow, so a folder that holds something hidden is allowed entry by entry."""
    hiding = {folder for path in hidden for folder in path.parents}
    for path in paths:
        if path in hiding:
            entries = [path / entry.name for entry in os.scandir(path) if not entry.is_symlink()]
            yield from _granted([entry for entry in entries if entry not in hidden], hidden)
        elif not (path.is_symlink() and path.resolve() in hiding):
            yield path


def make_home(workspace: Workspace, view: View, *, installs: bool) -> None:
    """Over what setup left in its own. Caches start empty, and only a command that installs adds to the stores."""
    home = workspace.home
    if home.exists() and not installs:
        return
    remove_folder(home)
    furnish(home)
    if workspace.setup_folder and (earlier := workspace.setup_folder / home.name).exists():
        _lend(earlier, home, deep=installs, but=[] if installs else [home / name for name in CACHES])
    for name in (*TOOLCHAINS, *STORES):
        sign = _FILLED_FOR.get(name.partition("/")[0])
        is_filled = bool(workspace.is_for_setup and sign and workspace.git("ls-files", f"*{sign}"))
        _lend(users(name).resolve(), home / name, deep=is_filled)
    for path in _granted(view.readable, view.hidden):
        if Path.home() in path.parents and home_path() not in path.parents:
            _lend(path, home / path.relative_to(Path.home()))


def _lend(source: Path, target: Path, *, deep: bool = False, but: Collection[Path] = ()) -> None:
    """Add what the target lacks: small files as copies, and the rest as links, through which nothing can be written.

    With `deep` the folders are made anew, but for those of a package's release, which never change.
    """
    if target in but or not os.path.lexists(source) or target.resolve() != target:
        return
    is_folder = source.is_dir() and not source.is_symlink()
    with suppress(FileExistsError, NotADirectoryError, PermissionError):
        if is_folder and (target.exists() or (deep and not _RELEASE.search(source.name))):
            target.mkdir(exist_ok=True)
            for entry in source.iterdir():
                _lend(entry, target / entry.name, deep=deep, but=but)
        elif not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            is_fixed = not is_plain_file(source) or source.suffix in (".jar", ".zip", ".crate")
            if is_fixed or source.stat().st_size > _COPIED_BYTES or os.access(source, os.X_OK):
                target.symlink_to(source)
            else:
                shutil.copy2(source, target)


def require_usable(origin: Origin) -> None:
    """Refuse, before anything is spent, what would give a wrong verdict."""
    editable_roots(origin)
    if origin.dependencies and re.search(r"\s", str(home_path())):
        remedy = "set BURNISH_HOME to a path with no spaces"
        raise BurnishError(f"without bubblewrap, installed scripts cannot run from {home_path()}; {remedy}")


def link_dependencies(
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
