"""Putting a worker together, and running it until it is told to stop or its own run has no need of it."""

import asyncio
import gc
import logging
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from burnish.activities.durable import ACTIVITIES, HEARTBEAT_INTERVAL, Adapters
from burnish.core.record import own_queue
from burnish.errors import BurnishError
from burnish.providers.routing import Providers, wire_of
from burnish.store.base import Store
from burnish.store.home import (
    home_path,
    is_started_here,
    open_home,
    open_store,
    remove_folder,
    setups_folder,
    workspaces_folder,
)
from burnish.store.runs import RunStore
from burnish.worker.connection import Temporal
from burnish.worker.daemon import installed_build, until_replaced
from burnish.worker.interceptors import AroundActivities, Heartbeats, heartbeat_interval, tracing
from burnish.worker.own import until_not_needed
from burnish.worker.web_ui import Pages
from burnish.workflows import legacy  # noqa: F401
from burnish.workflows.markdown.workflow import role_of
from burnish.workflows.registry import WORKFLOWS
from burnish.workflows.runtime.agent import Agent

MAX_ACTIVITIES = 64
DEFINITIONS = [*(one.definition for one in WORKFLOWS.values()), Agent]
RUNNER = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules("burnish", "opentelemetry"))
"""The sandbox would import each workflow anew, from files that an upgrade may have replaced."""


def default_adapters(run: str | None = None) -> Adapters:
    return Adapters(store=open_store(run), models=Providers(), role_of=role_of)


def build_worker(
    client: Client, task_queue: str, drain: timedelta, adapters: Adapters, heartbeat: timedelta, build: str
) -> Worker:
    return Worker(
        client,
        task_queue=task_queue,
        build_id=build,  # Or the SDK makes one, by reading every module that is loaded.
        workflows=DEFINITIONS,
        activities=list(ACTIVITIES.values()),
        interceptors=[AroundActivities(client, adapters), Heartbeats(heartbeat), Pages(adapters.store)],
        workflow_runner=RUNNER,
        max_concurrent_activities=MAX_ACTIVITIES,
        max_cached_workflows=200,
        graceful_shutdown_timeout=drain,
        # A cancellation reaches an activity only in the answer to a heartbeat.
        max_heartbeat_throttle_interval=HEARTBEAT_INTERVAL,
        # How long a task waits for the worker that has its workflow cached, which may be dead.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
    )


_EVERY_SECONDS = 600
_SETUP_KEPT_SECONDS = 2 * 24 * 3600


async def keep_sweeping(store: Store) -> None:
    while True:
        try:
            await asyncio.to_thread(sweep, store)
        except (BurnishError, OSError) as error:
            _log.warning("The cache was not swept: %s", error)
        await asyncio.sleep(_EVERY_SECONDS)


def sweep(store: Store) -> None:
    """The workspaces of runs that ended on another machine, and what `setup` made that no run has asked for lately."""
    for folder in (home_path() / "runs").glob("*"):
        run, work = RunStore(folder.name, store), workspaces_folder(folder.name)
        ended = outcome.finished if work.exists() and (outcome := run.outcome()) else None
        if ended and work.stat().st_mtime < ended.timestamp():  # After a reset in Temporal it is at work again.
            remove_folder(work)
    for folder in filter(Path.is_dir, setups_folder().glob("*")):
        if time.time() - folder.stat().st_mtime > _SETUP_KEPT_SECONDS:
            remove_folder(folder)


_OWN_DRAIN_SECONDS = 2
_WIND_UP_SECONDS = 5
_UPGRADED = "Burnish's files have changed since this worker started; start it again to run the new build"
_log = logging.getLogger("burnish")


class Upgraded(BurnishError):
    exit_code = os.EX_TEMPFAIL  # So that a supervisor which restarts only what has failed starts the new build.


def run_worker(task_queue: str, drain: float, heartbeat: float | None, build: str) -> None:
    """For a pool. `build` is what was installed before this module was imported."""
    open_home()
    if not task_queue.strip():
        raise BurnishError("--task-queue is empty; give the queue a name")
    asyncio.run(serve(task_queue, drain, None, heartbeat, build))


def run_own_worker(run: str, provider_kind: str = "", starter: str = "") -> None:
    """With a starter, that process is still putting the run together, and may give up."""
    # Beside the run's first steps, which need no model.
    threading.Thread(target=_load_sdk, args=[provider_kind], daemon=True).start()
    while not is_started_here(run):
        if str(os.getppid()) != starter:
            return
        time.sleep(0.01)
    heartbeat = RunStore(run).record.settings.heartbeat
    asyncio.run(serve(own_queue(run), _OWN_DRAIN_SECONDS, run, heartbeat, installed_build()))


def _load_sdk(provider_kind: str) -> None:
    try:
        if provider_kind:
            wire_of(provider_kind)
    finally:
        gc.freeze()
        gc.enable()


async def serve(task_queue: str, drain: float, run: str | None, heartbeat: float | None, build: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    _log.setLevel(logging.INFO)
    loop, told_to_stop = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(2 * MAX_ACTIVITIES))
    for how in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(how, told_to_stop.set)

    adapters = default_adapters(run)
    if run is None:
        adapters.store.check()
    with tracing() as interceptors:
        temporal = Temporal()
        # A run's own worker never starts the server, or it could undo `burnish down`.
        client = await temporal.connect(interceptors, start_server=run is None)
        interval = heartbeat_interval(heartbeat, on_cloud=temporal.is_cloud)
        worker = build_worker(client, task_queue, timedelta(seconds=drain), adapters, interval, build)
        working = asyncio.create_task(worker.run())
        _log.info("Worker %d is polling %s at %s (build %s)", os.getpid(), task_queue, temporal.address, build)
        sweeping = asyncio.create_task(keep_sweeping(adapters.store))
        # No one would restart a run's own worker, so after an upgrade it goes on until a command replaces it.
        over = asyncio.create_task(until_not_needed(temporal, client, RunStore(run)) if run else until_replaced(build))
        reasons = [working, over, asyncio.create_task(told_to_stop.wait())]
        await asyncio.wait(reasons, return_when=asyncio.FIRST_COMPLETED)
        sweeping.cancel()
        if working.done():
            working.result()
        upgraded = Upgraded(_UPGRADED) if run is None and over.done() else None
        if upgraded:
            _log.warning("Worker %d takes no more work: %s", os.getpid(), upgraded)
        _log.info("Worker %d is finishing what it has begun", os.getpid())
        stopped, _ = await asyncio.wait([asyncio.create_task(worker.shutdown())], timeout=drain + _WIND_UP_SECONDS)
    if not stopped:  # With the server gone the SDK would wait for ever, and a retry makes up for anything lost here.
        os._exit(upgraded.exit_code if upgraded else 0)
    if upgraded:
        raise upgraded
