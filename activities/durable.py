"""What makes a function an activity: heartbeats, a thread if it blocks, and errors sorted for Temporal's retries."""

import asyncio
import inspect
import itertools
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from datetime import timedelta
from functools import lru_cache, wraps
from typing import Any, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.attempts import seen_through, shared_between_attempts
from activities.in_step import in_step_with_the_store
from adapters.environment import redact
from adapters.storage.home import home_path
from adapters.storage.room import is_disk_full
from adapters.storage.store import StoreFault
from domain.content.text import one_line
from domain.errors import BurnishError
from domain.run.timing import HEARTBEAT_TIMEOUT, HEARTBEATS_MISSED

In = TypeVar("In")
Out = TypeVar("Out")
Activity = Callable[[In], Coroutine[Any, Any, Out]]

_MOST_ERRORS = 4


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
            async with attempt(lambda: in_step_with_the_store(start, argument)) as work:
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
            hopeless = next(_errors_of(activity.info().workflow_run_id, activity.info().activity_id)) >= _MOST_ERRORS
            kind = type(error).__name__
            raise ApplicationError(f"{kind}: {_told(error)}", type=kind, non_retryable=hopeless) from None

    return activity.defn(name=name)(run)


@lru_cache(maxsize=1024)
def _errors_of(workflow_run: str | None, activity_id: str) -> Iterator[int]:
    """Counted apart from attempts, which crashes and outages use up too."""
    return itertools.count(1)


def _told(error: Exception) -> str:
    return one_line(redact(str(error)), 1000)
