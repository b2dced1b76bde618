"""Installing Burnish as a user does: this version, or an earlier commit."""

import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIRST_RELEASE = "151feff7daacebc3f961eb1becf3e45ed060e892"
SECOND_RELEASE = "660bc2346b38098d01188de8766ff52e65d86553"
# Taken before each test gets a home of its own: installing needs this machine's package settings and cache.
_INSTALLER_ENV = dict(os.environ)


def uv(*args):
    subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *map(str, args)], env=_INSTALLER_ENV, check=True)


def is_in_history(commit):
    return subprocess.run(["git", "cat-file", "-e", commit], cwd=ROOT, capture_output=True).returncode == 0


def source_of(commit, folder):
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
    return folder


def this_source(folder):
    folder.mkdir(exist_ok=True)
    for name in ("src", "activities", "cli", "worker", "workflows", "requirements"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder / name)
    return folder


def install(source, environment):
    """The command, which replaces any that was there."""
    if not environment.exists():
        uv("venv", "--python", sys.executable, environment)
    locked = ("--constraint", source / "requirements/runtime.txt")
    uv("pip", "install", "--python", environment, "--reinstall-package", "burnish", *locked, source)
    lend_bytecode(environment)
    return environment / "bin/burnish"


def install_borrowing(source, environment):
    """The same, with this environment's libraries."""
    if not environment.exists():
        uv("venv", "--python", sys.executable, environment)
        next(environment.glob("lib/*/site-packages")).joinpath("lent.pth").write_text(sysconfig.get_path("purelib"))
    uv("pip", "install", "--python", environment, "--reinstall-package", "burnish", "--no-deps", source)
    return environment / "bin/burnish"


def lend_bytecode(environment):
    """Compiling the libraries again takes half a minute. Python checks each file against its source before using it."""
    [theirs], ours = environment.glob("lib/*/site-packages"), Path(sysconfig.get_path("purelib"))
    for package in theirs.iterdir():
        for compiled in (ours / package.name).rglob("__pycache__"):
            with suppress(OSError):
                (theirs / compiled.relative_to(ours)).symlink_to(compiled)


def missing_from(environment, source):
    """The files of a copy of this source, Python or not, that its installation lacks."""
    [package] = environment.glob("lib/*/site-packages/burnish")
    folders = ("src/burnish", "activities", "cli", "worker", "workflows")
    files = (
        path for name in folders for path in (source / name).rglob("*") if path.is_file() and path.suffix != ".pyc"
    )
    names = (str(path.relative_to(source)).removeprefix("src/burnish/") for path in files)
    return [name for name in names if not (package / name).exists()]
