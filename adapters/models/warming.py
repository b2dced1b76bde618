"""Letting one request write a shared prefix to the prompt cache before the rest of a fan-out asks for it."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_WORTH_WAITING_FOR = 12_000
"""Characters. A shorter prefix costs less to write again than the wait is worth."""
_LONGEST_WAIT_SECONDS = 15
_STILL_CACHED_SECONDS = 240


@asynccontextmanager
async def turn_to_warm(folder: Path, prefix: str) -> AsyncIterator[Callable[[], None]]:
    """Wait while another request is writing this prefix. Yields what to call once our own response has begun.

    Requests sent at the same instant each pay for the write; an entry can be read as soon as its response begins.
    """
    if len(prefix) < _WORTH_WAITING_FOR:
        yield lambda: None
        return
    folder.mkdir(parents=True, exist_ok=True)
    warmed = folder / hashlib.sha256(prefix.encode()).hexdigest()[:16]
    lock = FileLock(warmed.with_suffix(".lock"), blocking=False)

    def is_warm() -> bool:
        return warmed.exists() and time.time() - warmed.stat().st_mtime < _STILL_CACHED_SECONDS

    def begun() -> None:
        with suppress(OSError):  # A full disk must not cost the reply that has just begun.
            warmed.touch()
        lock.release()

    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while not is_warm() and time.monotonic() < deadline:
        with suppress(Timeout):
            lock.acquire()
            break
        await asyncio.sleep(0.02)
    try:
        yield begun
    finally:
        lock.release()
