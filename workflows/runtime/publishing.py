"""Keeping the memo, a parent run and the user's notify command told of a run's progress."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from temporalio import activity, workflow
from temporalio.common import SearchAttributeKey
from temporalio.exceptions import FailureError

from burnish.activities.durable import current_store, durable_in_thread
from burnish.core.progress import Progress, Status
from burnish.core.signals import STATUS_ATTRIBUTE
from burnish.environment import notify_environment
from burnish.sandbox.process import run_process, shell
from burnish.store.home import home_path
from burnish.workflows.runtime.calls import start_activity
from burnish.workflows.runtime.view import stored_view

STAGE_PROGRESS = "stage_progress"
_STATUS = SearchAttributeKey.for_keyword(STATUS_ATTRIBUTE)
_NOTIFY_WITHIN_SECONDS = 10


@durable_in_thread("notify")
def notify(progress: Progress) -> None:
    """A command that fails or hangs is logged, and changes nothing about the run."""
    store = current_store()
    view = stored_view(store, progress if progress.status.is_open else store.outcome() or progress)
    root = store.record.origin.root
    exit_code, output = run_process(
        shell(store.record.settings.notify or ":"),
        root if root.is_dir() else home_path(),
        notify_environment(store.record.settings),
        _NOTIFY_WITHIN_SECONDS,
        activity.is_cancelled,
        stdin=json.dumps(view.as_json()).encode() + b"\n",
    )
    if exit_code != 0:
        activity.logger.warning("The notify command ended with %s: %s", exit_code or "a timeout", output)


class Cues(NamedTuple):
    """Publishing is a command in the history, so when it happens must be the same on every replay."""

    to_publish: Callable[[], object]
    to_notify: Callable[[Progress], object]


class Publisher:
    """Watches the run, so that neither a process nor a signal handler has to remember to announce anything."""

    def __init__(self, progress: Callable[[], Progress], cues: Cues, *, notifies: bool) -> None:
        self.cues = cues
        self._progress = progress
        self._notifies = notifies and workflow.info().parent is None
        self._published: object = None
        self._notified: object = None
        self._notifications: list[asyncio.Task[None]] = []
        self._closing = False
        self._watcher = asyncio.create_task(self._watch())

    async def close(self, last: Progress) -> None:
        self._closing = True
        await self._watcher
        self._publish(last)
        await asyncio.gather(*self._notifications, return_exceptions=True)

    async def _watch(self) -> None:
        while True:
            await workflow.wait_condition(lambda: self._closing or self.cues.to_publish() != self._published)
            if self._closing:
                return
            self._publish(progress := self._progress())
            if parent := workflow.info().parent:
                with suppress(FailureError):
                    await workflow.get_external_workflow_handle(parent.workflow_id).signal(STAGE_PROGRESS, progress)

    def _publish(self, progress: Progress) -> None:
        self._published = self.cues.to_publish()
        workflow.upsert_memo({"progress": progress})
        # A run has the attribute if it was started with it, which takes a server that knows it.
        if workflow.info().typed_search_attributes.get(_STATUS) not in (None, progress.status.value):
            workflow.upsert_search_attributes([_STATUS.value_set(progress.status.value)])
        news = self.cues.to_notify(progress)
        if self._notifies and progress.status is not Status.RUNNING and news != self._notified:
            self._notified = news
            self._notifications.append(start_activity(notify, progress, f"notify: {progress.status}"))
