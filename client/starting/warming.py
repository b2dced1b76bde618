"""Starting a worker for a run that is still being put together."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from domain.errors import BurnishError
from worker.spare import spare_worker


@contextmanager
def worker_warming_up(task_queue: str | None, provider: str | None) -> Iterator[None]:
    """Given the flags of these names. The first run that is started within takes the worker."""
    if os.environ.get("BURNISH_TASK_QUEUE") if task_queue is None else task_queue:
        yield
        return
    with spare_worker() as spare:  # Before the settings are loaded, which takes a fifth of its start.
        if kind := _kind_of_provider(task_queue, provider):
            spare.prepare_for(kind)
        else:
            spare.dismiss()
        yield


def _kind_of_provider(task_queue: str | None, provider: str | None) -> str | None:
    """None for a pool, and for bad settings, which the start itself reports. A repository has no say in either."""
    from client.settings import load_settings
    from domain.models import provider_named

    with suppress(BurnishError):
        settings = load_settings({"task_queue": task_queue, "provider": provider, "model": "any"}, None)
        return None if settings.task_queue else provider_named(settings, settings.provider).kind
    return None
