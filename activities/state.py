"""Keeping a run's state and the user in step: saving progress and limits, counting notes, notifying."""

import json
from typing import Any

from pydantic import BaseModel
from temporalio import activity

from burnish.activities.durable import current_store, durable_in_thread
from burnish.core.progress import Details, Progress
from burnish.core.spend import Limits
from burnish.environment import notify_environment
from burnish.sandbox.process import run_process, shell
from burnish.store.home import home_path
from burnish.store.run_status import stored_view
from burnish.store.runs import RunStore

_STANDING = "standing.json"


class Standing(BaseModel):
    details: Details = Details()
    sections: dict[str, dict[str, Any]] = {}


def standing_of(store: RunStore) -> Standing:
    return store.read_model(_STANDING, Standing) or Standing()


@durable_in_thread("keep_standing")
def keep_standing(new: Standing) -> None:
    """A stage adds to what the stages before it have kept."""
    store = current_store()
    old = standing_of(store)
    both = Standing(details=old.details | new.details, sections=old.sections | new.sections)
    store.write(_STANDING, both.model_dump_json())


@durable_in_thread("save_limits")
def save_limits(limits: Limits) -> None:
    current_store().save_limits(limits)


@durable_in_thread("count_notes")
def count_notes(is_last_look: bool) -> int:
    notes = current_store().notes
    return notes.seal() if is_last_look else notes.count()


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
