"""What becomes of an activity's work when its attempt is cancelled."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from temporalio import activity

Out = TypeVar("Out")

_WAIT_FOR_RETRY_SECONDS = 15


@dataclass
class _Shared:
    work: "asyncio.Future[Any]"
    attempts: int = 0

    def cancel_if_unwanted(self) -> None:
        if not self.attempts:
            self.work.cancel()


_UNDER_WAY: dict[tuple[str | None, str], _Shared] = {}


@asynccontextmanager
async def seen_through(start: Callable[[], Awaitable[Out]]) -> AsyncIterator["asyncio.Future[Out]"]:
    """For a thread, which cannot be interrupted."""
    work = asyncio.ensure_future(start())
    try:
        yield work
    finally:
        await asyncio.gather(work, return_exceptions=True)


@asynccontextmanager
async def shared_between_attempts(start: Callable[[], Awaitable[Out]]) -> AsyncIterator["asyncio.Future[Out]"]:
    """A worker that slept wakes to find its attempt timed out. The retry takes over the call that is being paid for."""
    key = (activity.info().workflow_run_id, activity.info().activity_id)
    if (shared := _UNDER_WAY.get(key)) is None:
        shared = _UNDER_WAY[key] = _Shared(asyncio.ensure_future(start()))
        shared.work.add_done_callback(lambda _: _UNDER_WAY.pop(key))
    shared.attempts += 1
    try:
        yield shared.work
    finally:
        shared.attempts -= 1
        why = activity.cancellation_details()
        if why and (why.not_found or why.timed_out) and not (why.cancel_requested or why.worker_shutdown):
            asyncio.get_running_loop().call_later(_WAIT_FOR_RETRY_SECONDS, shared.cancel_if_unwanted)
        else:
            shared.work.cancel()
            await asyncio.gather(shared.work, return_exceptions=True)
