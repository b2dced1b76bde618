"""What makes a function an activity: its adapters, heartbeats, retries, and the checkpoints that it names."""

import asyncio
import inspect
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache, wraps
from typing import Any, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from burnish.content.ids import TreeId, trees_in
from burnish.content.text import one_line
from burnish.core.agent import Brief
from burnish.core.commands import INSTALL_WANTED, Install, Installation
from burnish.environment import hide_keys_of, redact
from burnish.errors import BurnishError
from burnish.git.command import GitError
from burnish.git.packs import cache_filled_at, distrust_cache, fetch_checkpoints, keep_checkpoints
from burnish.providers.backend import ModelBackend
from burnish.sandbox.installs import install_for, proposed
from burnish.store.base import Damaged, Store, StoreFault
from burnish.store.home import home_path, is_disk_full
from burnish.store.runs import RunStore

Out = TypeVar("Out")

HEARTBEAT_INTERVAL = timedelta(seconds=1)
CLOUD_HEARTBEAT_INTERVAL = timedelta(seconds=10)
"""Temporal Cloud bills each heartbeat as an action."""
HEARTBEATS_MISSED = 6
HEARTBEAT_TIMEOUT = HEARTBEAT_INTERVAL * HEARTBEATS_MISSED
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


@dataclass(frozen=True)
class Adapters:
    store: Store
    models: ModelBackend
    role_of: Callable[[Brief], Any]
    """The role of an agent, from whichever workflow has it."""


ADAPTERS: ContextVar[Adapters] = ContextVar("adapters")
_STORE: ContextVar[RunStore] = ContextVar("store")
current_store = _STORE.get
"""That of the run which this activity works for."""


def decided_install(store: RunStore, tree: TreeId) -> Install | None:
    """If the user has yet to decide, the run asks, and then makes this activity again."""
    if (install := install_for(store, tree)) and install.state is Installation.OPEN:
        asked = proposed(store, install).model_dump()
        raise ApplicationError("the dependencies have changed", asked, type=INSTALL_WANTED, non_retryable=True)
    return install


In = TypeVar("In")


class CacheLost(Exception):
    """Another attempt fills it again."""


async def with_checkpoints(start: Callable[[In], Awaitable[Out]], argument: In) -> Out:
    """The trees that it is given are in this machine's clone before it begins, and its own are kept before it ends."""
    store, given = RunStore.of_workflow(activity.info().workflow_id or "", ADAPTERS.get().store), trees_in(argument)
    store.write_behind()
    _STORE.set(store)
    try:
        filled = await asyncio.to_thread(_begin, store, given)
        try:
            result = await start(argument)
        finally:
            # Files that vanish under a command make it fail, which must not be taken for a verdict.
            if cache_filled_at(store) != filled:
                raise CacheLost("this worker's cache was deleted meanwhile")
        await asyncio.to_thread(_end, store, trees_in(result), given)
    except (GitError, Damaged) as error:
        # A cache that vanishes while it is filled makes a sound object look damaged, but not time after time.
        if (isinstance(error, Damaged) and times_seen(Damaged) > 2) or not distrust_cache(store):
            raise
        raise CacheLost(str(error)) from error
    return result


def _begin(store: RunStore, given: list[TreeId]) -> int | None:
    hide_keys_of(store.record.settings)
    fetch_checkpoints(store, given)
    return cache_filled_at(store)


def _end(store: RunStore, made: list[TreeId], given: list[TreeId]) -> None:
    keep_checkpoints(store, made, after=given)
    store.catch_up()


Activity = Callable[[In], Coroutine[Any, Any, Out]]

_MOST_ERRORS = 4
ACTIVITIES: dict[str, Callable[..., Any]] = {}
"""All that have been defined, by name."""


def durable(name: str) -> Callable[[Callable[[In], Awaitable[Out]]], Activity[In, Out]]:
    """An activity that stops at once when it is cancelled. Histories hold its name, which can never change."""
    return lambda function: _as_activity(name, function, function)


def durable_in_thread(name: str) -> Callable[[Callable[[In], Out]], Activity[In, Out]]:
    """An activity that blocks. If it is slow, it must watch `is_cancelled` itself."""
    return lambda function: _as_activity(name, function, lambda argument: asyncio.to_thread(function, argument))


def is_cancelled() -> bool:
    return activity.in_activity() and activity.is_cancelled()


def _as_activity(
    name: str, function: Callable[[In], object], start: Callable[[In], Awaitable[Out]]
) -> Activity[In, Out]:
    attempt = shared_between_attempts if inspect.iscoroutinefunction(function) else seen_through

    @wraps(function)
    async def run(argument: In) -> Out:
        pace = (activity.info().heartbeat_timeout or HEARTBEAT_TIMEOUT) / HEARTBEATS_MISSED
        try:
            async with attempt(lambda: with_checkpoints(start, argument)) as work:
                while not (await asyncio.wait([work], timeout=pace.total_seconds()))[0]:
                    activity.heartbeat()
                return work.result()
        except (ApplicationError, StoreFault):
            raise
        except Exception as error:
            if is_disk_full(error):
                said = f"the disk of {home_path()} is full; free some room, and the run goes on by itself"
                wait = timedelta(seconds=min(activity.info().attempt, 60))
                raise ApplicationError(said, type="DiskFull", next_retry_delay=wait) from None
            if isinstance(error, BurnishError):
                raise ApplicationError(_told(error), type="BurnishError", non_retryable=True) from None
            activity.logger.exception("%s failed", function.__name__)
            hopeless = times_seen(Exception) >= _MOST_ERRORS
            kind = type(error).__name__
            raise ApplicationError(f"{kind}: {_told(error)}", type=kind, non_retryable=hopeless) from None

    ACTIVITIES[name] = activity.defn(name=name)(run)
    return run


def times_seen(error: type[Exception]) -> int:
    """Counts one more for this activity, apart from its attempts, which crashes and outages use up too."""
    info = activity.info()
    return next(_counter(info.workflow_id, info.workflow_run_id, info.activity_id, error.__name__))


@lru_cache(maxsize=1024)
def _counter(*_: object) -> Iterator[int]:
    return itertools.count(1)


def _told(error: Exception) -> str:
    return one_line(redact(str(error)), 1000)
