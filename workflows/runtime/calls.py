"""How a workflow waits for an activity or a child: with shared retry policies, and ready to be cancelled."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from datetime import timedelta
from typing import Any, ClassVar, Self, TypeVar, cast

from temporalio import workflow
from temporalio.common import RetryPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import ActivityError, ApplicationError, FailureError

from burnish.activities.durable import HEARTBEAT_TIMEOUT
from burnish.content.markdown import for_web_ui
from burnish.content.text import one_line
from burnish.core.commands import INSTALL_WANTED, Install
from burnish.core.record import WORKFLOW_TASK_TIMEOUT, Release, WorkflowInput
from burnish.core.spend import STORE_REFUSED, Pause

In = TypeVar("In")
Out = TypeVar("Out")

# Crashes use up attempts too, so the interval does not grow. A model outage names its own delays, and has no cap.
_RETRY = RetryPolicy(initial_interval=timedelta(milliseconds=300), backoff_coefficient=1, maximum_attempts=100)
RETRY_THROUGH_OUTAGES = RetryPolicy(initial_interval=_RETRY.initial_interval, backoff_coefficient=1)


class Cancelled(Exception):
    pass


class Incomplete(Exception):
    """No verdict can be had."""


class Hopeless(Incomplete):
    """Another agent with the same brief would fail in the same way."""


class LockedOut(Incomplete):
    """The store refused the worker. The same call can be made again once someone has mended that."""

    @property
    def pause(self) -> Pause:
        return Pause(reason=f"A worker cannot go on: {self}.")


class Stopped(Incomplete):
    """A child was ended from outside, and could not hand back its work."""


class InstallWanted(Exception):
    def __init__(self, install: Install) -> None:
        self.install = install


def _label(text: str) -> str:
    """The Web UI shows a summary as Markdown in one place and as it is in another. The server allows it 400 bytes."""
    line = one_line(text, 80)
    return line if for_web_ui(line) == line else f"`{line.replace('`', '')}`"


def start_activity(
    activity: Callable[[In], Awaitable[Out]], argument: In, summary: str, retry: RetryPolicy = _RETRY
) -> workflow.ActivityHandle[Out]:
    return workflow.start_activity(
        activity,
        argument,
        summary=_label(summary),
        start_to_close_timeout=timedelta(days=1),
        heartbeat_timeout=HEARTBEAT_TIMEOUT,
        retry_policy=retry,
        cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    )


async def start_child(
    story: Callable[..., Any], name: str, title: str, *arguments: object
) -> "workflow.ChildWorkflowHandle[Any, Any]":
    return await workflow.start_child_workflow(
        story,
        args=arguments,
        id=f"{workflow.info().workflow_id}/{name}",
        # A child of the execution that was reset may still be running under the same id.
        id_reuse_policy=WorkflowIDReusePolicy.TERMINATE_IF_RUNNING,
        static_summary=_label(title),
        task_timeout=WORKFLOW_TASK_TIMEOUT,
    )


class Calls:
    """Cancellation is a flag that every wait watches, so that work is always wound up and never torn off."""

    def __init__(self) -> None:
        self.cancelled = False
        self.pause: Callable[[Pause], Awaitable[None]] | None = None
        """How to wait for the user. Without it, a refusal is raised."""
        self.ask_to_install: Callable[[Install], Awaitable[None]] | None = None
        """Likewise for an install."""
        self.waits = 0
        """How often the workflow has begun to wait. Whatever it does between two waits takes no time."""

    async def shield(self, work: Coroutine[Any, Any, Out]) -> Out:
        """Turn Temporal's own cancellation into the flag."""
        task = asyncio.create_task(work)
        while not task.done():
            try:
                await workflow.wait_condition(task.done)
            except asyncio.CancelledError:
                self.cancelled = True
        return task.result()

    def stop_if_cancelled(self) -> None:
        if self.cancelled:
            raise Cancelled

    async def until(self, condition: Callable[[], bool]) -> None:
        self.waits += not condition()
        await workflow.wait_condition(lambda: self.cancelled or condition())
        self.stop_if_cancelled()

    async def activity(
        self, activity: Callable[[In], Awaitable[Out]], argument: In, summary: str, retry: RetryPolicy = _RETRY
    ) -> Out:
        while True:
            self.stop_if_cancelled()
            try:
                return await self.finish(start_activity(activity, argument, summary, retry), summary)
            except LockedOut as refusal:
                if not self.pause:
                    raise
                await self.pause(refusal.pause)
            except InstallWanted as wanted:
                if not self.ask_to_install:
                    raise
                await self.ask_to_install(wanted.install)

    async def finish(self, handle: "asyncio.Task[Out]", what: str) -> Out:
        """The result, even of something that was cancelled: an agent answers with its last checkpoint."""
        self.waits += 1
        await workflow.wait_condition(lambda: self.cancelled or handle.done())
        handle.cancel()
        try:
            return await handle
        except FailureError as error:
            self.stop_if_cancelled()
            if refusal := refusal_in(error):
                raise refusal from error
            if isinstance(error.cause, ApplicationError) and error.cause.type == INSTALL_WANTED:
                raise InstallWanted(Install.model_validate(error.cause.details[0])) from error
            cause = error.cause if isinstance(error.cause, FailureError) else error
            if isinstance(error, ActivityError):
                raise Incomplete(f'"{one_line(what, 60)}" could not be done: {cause.message}') from error
            raise Stopped(f'"{one_line(what, 60)}" was stopped: {cause.message}') from error


def refusal_in(error: FailureError) -> LockedOut | None:
    is_refusal = isinstance(error.cause, ApplicationError) and error.cause.type == STORE_REFUSED
    return LockedOut(cast("ApplicationError", error.cause).message) if is_refusal else None


async def together(work: Iterable[Awaitable[Out]]) -> list[Out]:
    """Run side by side, and let all of them end before raising, so that nothing is left spending."""
    results = await asyncio.gather(*work, return_exceptions=True)
    if errors := [result for result in results if isinstance(result, BaseException)]:
        raise errors[0]
    return cast("list[Out]", results)


class Versioned:
    """A workflow that, for a run of an earlier release, is made as the subclass that has that release's steps."""

    earlier: ClassVar[dict[tuple[type, Release], type]] = {}

    def __init_subclass__(cls, stands_in_for: type | None = None, until: Release | None = None) -> None:
        if stands_in_for and until:
            cls.earlier[stands_in_for, until] = cls

    def __new__(cls, start: WorkflowInput, *_: object) -> Self:
        releases = (one for one in Release if one >= start.release)
        return super().__new__(next(filter(None, (cls.earlier.get((cls, one)) for one in releases)), cls))
