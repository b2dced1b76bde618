"""Fetching the programs that Burnish needs and the machine may lack."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from burnish.content.text import one_line
from burnish.errors import BurnishError
from burnish.store.home import FOLDERS

TEMPORAL = ("temporal", "temporalio-cli")
BUBBLEWRAP = ("bwrap", "bubblewrap>=0.11")
SOCAT = ("socat", "socat")


def find_program(name: str, package: str) -> Path:
    return Path(found) if (found := shutil.which(name)) else fetched_program(name, package)


def fetched_program(name: str, package: str) -> Path:
    """conda-forge's build, in the user's cache."""
    from filelock import FileLock

    prefix = FOLDERS.user_cache_path / "programs" / name
    complete = prefix / "complete"
    if not complete.exists():
        try:
            prefix.mkdir(parents=True, exist_ok=True)
            # A thread of its own, because the caller's may be running an event loop.
            with FileLock(prefix.with_suffix(".lock")), ThreadPoolExecutor() as thread:
                if not complete.exists():
                    thread.submit(asyncio.run, _install(package, prefix)).result()
                    complete.touch()
        except Exception as error:  # py-rattler's errors share no base class.
            raise BurnishError(
                f"cannot fetch {name} from conda-forge ({one_line(str(error), 200)}); install it and put it on PATH"
            ) from error
    return prefix / "bin" / name


async def _install(package: str, prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    cache = FOLDERS.user_cache_path / "packages"
    records = await solve(
        ["conda-forge"], [package], Gateway(cache_dir=cache), virtual_packages=VirtualPackage.detect()
    )
    await install(records, prefix, cache_dir=cache, show_progress=False)
