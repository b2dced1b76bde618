"""Freeing a worker's disk. With a bucket, all that is on it is a cache, and no one else can reach it."""

import asyncio
import logging
import time
from pathlib import Path

from adapters.storage.files import remove_folder
from adapters.storage.home import home_path, setups_folder, workspaces_folder
from adapters.storage.runs import RunStore
from adapters.storage.store import Store
from domain.errors import BurnishError

_EVERY_SECONDS = 600
_SETUP_KEPT_SECONDS = 2 * 24 * 3600


async def keep_sweeping(store: Store) -> None:
    while True:
        try:
            await asyncio.to_thread(sweep, store)
        except (BurnishError, OSError) as error:
            logging.getLogger("burnish").warning("The cache was not swept: %s", error)
        await asyncio.sleep(_EVERY_SECONDS)


def sweep(store: Store) -> None:
    """The workspaces of runs that have ended, and what `setup` made that no run has asked for lately."""
    for folder in (home_path() / "runs").glob("*"):
        if workspaces_folder(folder.name).exists() and RunStore(folder.name, store).outcome():
            remove_folder(workspaces_folder(folder.name))
    for folder in filter(Path.is_dir, setups_folder().glob("*")):
        if time.time() - folder.stat().st_mtime > _SETUP_KEPT_SECONDS:
            remove_folder(folder)
