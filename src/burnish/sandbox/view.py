"""What a command may see, write and reach. Each kind of confinement enforces this one description.

A command has a home folder of its own. Of the user's it is lent toolchains, caches and tools' configuration,
which view.toml lists.
"""

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from burnish.content.file_kinds import is_secret
from burnish.core.record import RunRecord
from burnish.environment import without_credentials
from burnish.store.home import home_path

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_PATHS = {kind: paths.split() for kind, paths in _TABLES["paths"].items()}
TOOLCHAINS, STORES, CACHES = _PATHS["toolchains"], _PATHS["stores"], _PATHS["caches"]
MOVED_BY: dict[str, str] = _TABLES["moved_by"]
_IN_THE_SYSTEM = tuple(f"{folder}/" for folder in _PATHS["system"])
_TOOL_BY_ITS_PATH = re.compile(
    r"(?<![\w.])~?/[^\s'\"]*/bin/(?:python|pytest|tox|nox|node|npm|java|mvn|go|cargo)[\d.]*\b"
)


class View(NamedTuple):
    """The deepest of these paths that holds a file decides. A file that none holds is hidden."""

    readable: list[Path]
    writable: list[Path]
    hidden: list[Path]
    network: bool
    ports: tuple[int, ...]

    def shows(self, path: Path) -> bool:
        return _is_in(path, {*self.readable, *self.writable}, self.hidden)


def view_for(record: RunRecord, readable: Iterable[Path], writable: Iterable[Path], *, offline: bool) -> View:
    """With the given paths, which are all that it shows of the checkout and of Burnish's home."""
    settings, origin = record.settings, record.origin
    toolchains, secrets = _of_this_machine(record.id, settings.commands)
    wanted = [*toolchains, *(one for path in settings.visible for one in _spellings(os.path.expanduser(path)))]
    paths = {path for path in wanted if not f"{path}/".startswith(f"{origin.root}/")}
    paths.update(one for path in readable for one in _spellings(path))
    named = [*map(str, (origin.root, origin.git_dir, home_path(), *secrets)), *settings.hidden]
    named += _PATHS["for_root_alone"]
    hidden = {Path(path).expanduser().resolve() for path in named if os.access(os.path.expanduser(path), os.R_OK)}
    paths -= hidden
    return View(
        readable=sorted(path for path in paths if not _is_in(path.parent, paths, hidden)),
        writable=list(writable),
        hidden=sorted(path for path in hidden if _is_in(path.parent, paths, hidden)),
        network=not offline,
        ports=settings.ports if offline else (),
    )


def users(name: str) -> Path:
    """Where the user has what a command's home has by that name."""
    for place, variable in reversed(MOVED_BY.items()):
        if f"{name}/".startswith(f"{place}/") and (moved := _listed(variable)):
            return Path(moved[0] + name.removeprefix(place))
    return Path(os.path.expanduser(f"~/{name}"))


def furnish(home: Path) -> None:
    for name in (*STORES, *CACHES):
        (home / name).mkdir(parents=True)
    for name in _PATHS["configuration"]:
        with suppress(OSError):
            text = without_credentials(users(name).read_text("utf-8-sig", "replace"), is_xml=name.endswith(".xml"))
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text, "utf-8")


def toolchains_behind(program: Path) -> Iterator[Path]:
    """Of all that `_leads_to` finds, only this is safe to show for a link that a command may have made."""
    return filter(None, (_toolchain(Path(step).parent) for step in (str(program), *_leads_to(str(program)))))


@lru_cache(maxsize=16)
def _of_this_machine(run: str, commands: str) -> tuple[set[Path], list[Path]]:
    """What any command sees, and what is named like a secret at the top of it. Each run has a fresh look."""
    named = [Path(os.path.expanduser(path)) for path in _TOOL_BY_ITS_PATH.findall(commands)]
    found = {one for program in named for one in toolchains_behind(program)}
    for folder in {one for entry in _listed("PATH") for one in _spellings(entry)}:
        found.add(_toolchain(folder) or folder)
        with suppress(OSError):
            programs = [one.path for one in os.scandir(folder) if one.is_symlink() or not _is_systems(one.path)]
            for target in {step for one in programs for step in _leads_to(one) if not _is_systems(step)}:
                found.add(_toolchain(Path(target).parent) or Path(target))
    found = {path for path in found if not (_is_systems(str(path)) or _is_too_wide(path))}
    secrets = [file for path in found for file in path.glob("*") if is_secret(file.name) and not _is_program(file)]
    told = [Path(entry) for name in _PATHS["variables"] for entry in _listed(name) if not _is_too_wide(Path(entry))]
    wanted = [*map(Path, [*_PATHS["system"], "/etc/resolv.conf"]), *map(users, [*TOOLCHAINS, *STORES]), *found, *told]
    return {one for path in wanted for one in _spellings(path)}, secrets


def _leads_to(program: str) -> Iterator[str]:
    """Link by link, and from a script to its interpreter."""
    with suppress(OSError):
        for _ in range(10 if _is_program(program) else 0):
            if os.path.islink(program):
                program = os.path.normpath(os.path.join(os.path.dirname(program), os.readlink(program)))
            else:
                with open(program, "rb") as file:
                    if not (line := re.match(rb"#! ?(/[^\s\0]+)", file.read(256))):
                        return
                program = plain_path(os.fsdecode(line[1]))
            yield program


def _toolchain(programs: Path) -> Path | None:
    """What a folder of programs is part of, unless that is a project of the user's or holds much else."""
    prefix = programs.parent
    if programs.parts[1:2] == ("opt",):
        prefix = Path(*programs.parts[:3])
    elif programs.name != "shims" and (
        programs.name not in ("bin", "sbin")
        or os.path.exists(prefix / ".git")
        or not any(os.path.exists(prefix / name) for name in ("lib", "libexec", "pyvenv.cfg"))
    ):
        return None
    return None if _is_too_wide(prefix) else prefix


def _is_too_wide(path: Path) -> bool:
    folders = (f"{Path.home()}/.local/", "/tmp/", "/opt/", "/var/", "/mnt/", "/srv/", "/media/", "//")
    return any(folder.startswith(f"{path}/") for folder in folders)


def _is_in(path: Path, shown: Collection[Path], hidden: Collection[Path]) -> bool:
    return next((one in shown for one in (path, *path.parents) if one in shown or one in hidden), False)


def _is_systems(path: str) -> bool:
    return f"{path}/".startswith(_IN_THE_SYSTEM)


def _is_program(path: str | Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _spellings(path: str | Path) -> set[Path]:
    return set(map(Path, filter(os.path.exists, (plain_path(str(path)), os.path.realpath(path)))))


def plain_path(path: str) -> str:
    """A folder that a path only passes through, on its way to "..", is not there for a command."""
    return os.path.normpath(f"/{path.lstrip('/')}") if path.startswith("/") else path


def _listed(variable: str) -> list[str]:
    return [plain_path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry[:1] == "/"]
