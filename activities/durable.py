"""What makes a function an activity: heartbeats, a thread if it blocks, and errors sorted for Temporal's retries."""

import asyncio
import inspect
import itertools
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from functools import lru_cache, wraps
from typing import Any, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.shell.environment import redact
from activities.store import RunStore
from domain.errors import BurnishError
from domain.text import one_line
from domain.timing import HEARTBEAT_INTERVAL

In = TypeVar("In")
Out = TypeVar("Out")

_MOST_ERRORS = 4


def current_store() -> RunStore:
    return RunStore.of_workflow(activity.info().workflow_id or "")


def durable(function: Callable[[In], Awaitable[Out]]) -> Callable[[In], Coroutine[Any, Any, Out]]:
    """An activity that stops at once when it is cancelled."""
    return _as_activity(function, function)


def durable_in_thread(function: Callable[[In], Out]) -> Callable[[In], Coroutine[Any, Any, Out]]:
    """An activity that blocks. If it is slow, it must watch `activity.is_cancelled()` itself."""
    return _as_activity(function, lambda argument: asyncio.to_thread(function, argument))


def _as_activity(
    function: Callable[[In], object], start: Callable[[In], Awaitable[Out]]
) -> Callable[[In], Coroutine[Any, Any, Out]]:
    @wraps(function)
    async def run(argument: In) -> Out:
        work = asyncio.ensure_future(start(argument))
        try:
            while not (await asyncio.wait([work], timeout=HEARTBEAT_INTERVAL.total_seconds()))[0]:
                activity.heartbeat()
            return work.result()
        except asyncio.CancelledError:
            if inspect.iscoroutinefunction(function):
                work.cancel()
            await asyncio.gather(work, return_exceptions=True)
            raise
        except ApplicationError:
            raise
        except BurnishError as error:
            raise ApplicationError(_told(error), type="BurnishError", non_retryable=True) from None
        except Exception as error:
            activity.logger.exception("%s failed", function.__name__)
            hopeless = next(_errors_of(activity.info().workflow_run_id, activity.info().activity_id)) >= _MOST_ERRORS
            kind = type(error).__name__
            raise ApplicationError(f"{kind}: {_told(error)}", type=kind, non_retryable=hopeless) from None

    return activity.defn(run)


@lru_cache(maxsize=1024)
def _errors_of(workflow_run: str | None, activity_id: str) -> Iterator[int]:
    """Counted apart from attempts, which crashes and outages use up too."""
    return itertools.count(1)


def _told(error: Exception) -> str:
    return one_line(redact(str(error)), 1000)
