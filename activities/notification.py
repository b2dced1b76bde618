"""Telling the user, by a command of theirs, that a run needs them or has ended."""

import json

from temporalio import activity

from activities.durable import durable_in_thread
from activities.injected import current_store
from adapters.environment import notify_environment
from adapters.sandbox.process import run_process, shell
from adapters.storage.home import home_path
from adapters.storage.whereabouts import stored_view
from domain.run import Progress

_TIMEOUT_SECONDS = 10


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
        _TIMEOUT_SECONDS,
        activity.is_cancelled,
        stdin=json.dumps(view.as_json()).encode() + b"\n",
    )
    if exit_code != 0:
        activity.logger.warning("The notify command ended with %s: %s", exit_code or "a timeout", output)
