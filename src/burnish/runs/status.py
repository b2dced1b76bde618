"""Finding out where a run is. No worker is needed for that, and no server once the run is closed."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from burnish.content.text import one_line
from burnish.core.progress import Next, Outcome, Progress, Status
from burnish.core.view import RunView
from burnish.errors import BurnishError
from burnish.git.checkout import is_in_place
from burnish.git.delivery import Delivery
from burnish.runs.delays import find_delays
from burnish.runs.dismissals import dismissed_since
from burnish.runs.upgrades import migrated_outcome, undo_damage
from burnish.store.home import replace_file, run_folder
from burnish.store.runs import REPORT, RunStore, agent_statuses
from burnish.worker.connection import (
    RPC_TIMEOUT,
    Temporal,
    is_reset,
    is_running,
    is_settled,
    progress_of,
    termination_reason,
)
from burnish.worker.embedded import ServerDoesNotStart
from burnish.worker.own import replace_outdated_worker, start_own_worker
from burnish.worker.web_ui import end_if_a_copy
from burnish.workflows.registry import stored_view

Answer = TypeVar("Answer")

_GLANCE_SECONDS = 2
_TIME_TO_START = timedelta(minutes=1)


class TemporalUnreachable(BurnishError):
    pass


class Observation(NamedTuple):
    view: RunView
    is_settled: bool = True
    """Whether the view takes every signal so far into account."""
    is_unpolled: bool = False
    """Whether its pool was found to have no worker."""


class Inspector:
    def __init__(self) -> None:
        self.temporal = Temporal()
        self._client: Client | None = None
        self._address = ""
        self._seen_open: set[str] = set()

    async def client(self) -> Client:
        """Starts the embedded server if it is not running."""
        if self._client is None or self._has_lost_its_server:
            try:
                self._client, self._address = await self.temporal.connect(), self.temporal.address
            except BurnishError as error:
                raise TemporalUnreachable(str(error)) from error
        return self._client

    @property
    def _has_lost_its_server(self) -> bool:
        server = self.temporal.embedded
        return server is not None and not (server.is_ready and self._address == self.temporal.address)

    async def _ask(
        self, workflow_id: str, request: Callable[[WorkflowHandle[Any, Any]], Awaitable[Answer]]
    ) -> Answer | None:
        """None if Temporal has no such workflow, or it is closed and the request needs an open one."""
        while True:
            try:
                return await request((await self.client()).get_workflow_handle(workflow_id))
            except RPCError as error:
                if error.status is not RPCStatusCode.NOT_FOUND:
                    raise
            # The SDK retries through a server's death, and another home folder's may have taken its port by then.
            if not self._has_lost_its_server:
                return None

    async def terminate(self, store: RunStore, reason: str) -> None:
        try:
            await self._ask(store.id, lambda run: run.terminate(reason=reason, rpc_timeout=RPC_TIMEOUT))
        except RPCError as error:
            raise TemporalUnreachable(f"Temporal did not end the run ({error}); try again") from error

    async def signal(self, store: RunStore, name: str, *payload: Any) -> None:
        """If the run has just closed, the next look shows that."""
        await self.client()
        replace_outdated_worker(store)  # Or it would act on the signal first.
        start_own_worker(store)  # Before the keeper does, whose environment may be an older shell's.
        try:
            await self._ask(store.id, lambda run: run.signal(name, args=payload, rpc_timeout=RPC_TIMEOUT))
        except RPCError as error:
            raise TemporalUnreachable(f"Temporal did not take the signal ({error}); try again") from error

    async def look(self, store: RunStore, *, for_delays: bool = True) -> Observation:
        outcome = migrated_outcome(store)
        if outcome and (store.is_closed or self._is_elsewhere(store)):
            return Observation(self._view(store, outcome))
        try:
            return await self._ask_temporal(store, for_delays)
        except TemporalUnreachable:
            if outcome is None:
                raise
            return Observation(self._view(store, outcome))
        except RPCError as error:
            raise TemporalUnreachable(
                f"Temporal at {self.temporal.address} did not answer ({error}); try again"
            ) from error

    async def notice_reset(self, store: RunStore) -> None:
        """A closed run needs no server, so none is started or waited for."""
        server = self.temporal.embedded
        if not store.is_closed or self._is_elsewhere(store) or (server and not server.is_ready):
            return
        with suppress(TemporalUnreachable, RPCError, TimeoutError):
            async with asyncio.timeout(_GLANCE_SECONDS):
                if (run := await self._describe_run(store)) and is_reset(run):
                    store.reopen()

    async def execution_path(self, store: RunStore) -> str:
        """A run's address leads to the last execution of that name, which may be a copy that was refused."""
        run, ended = await self._describe(store.id), store.outcome()
        is_hidden = run and ended and ended.execution not in (None, run.run_id) and not is_reset(run)
        return f"/{ended.execution}/history" if ended and is_hidden else ""

    def _is_elsewhere(self, store: RunStore) -> bool:
        return store.record.server != self.temporal.name

    async def _ask_temporal(self, store: RunStore, for_delays: bool) -> Observation:
        # An external server may be the run's own under another name. The embedded one cannot be.
        run = None if self._is_elsewhere(store) and self.temporal.embedded else await self._describe_run(store)
        if run is None and self._is_elsewhere(store):
            where = f"the Temporal at {store.record.server}" if store.record.server else "the embedded Temporal"
            raise BurnishError(
                f"{store.id} is on {where}; set or unset TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE to match"
            )
        if run and not (is_running(run) and store.id in self._seen_open):
            self._seen_open.add(store.id)
            if await undo_damage(await self.client(), store, run):
                run = await self._describe(store.id)
        progress = (run and await progress_of(run)) or Progress(status=Status.RUNNING, tree=store.record.starting_tree)
        if run is None and not store.outcome() and datetime.now(UTC) - store.record.started < _TIME_TO_START:
            return Observation(self._view(store, progress))
        if run is None or not is_running(run):
            return Observation(self._view(store, await self._close(store, run, progress)))

        # The memo has its last word a moment before the run closes, and until then the run is running.
        view = self._view(
            store, progress if progress.status.is_open else progress.model_copy(update={"status": Status.RUNNING})
        )
        if view.status.needs_user and not is_settled(run):  # What it suggested could undo what has been sent.
            view.next = Next.ATTACH.of(store.id)
        family = await self._family(run, with_agents=for_delays)
        working = {child.workflow_id for member in family for child in member.raw_description.pending_children}
        if working:
            view.agents = [agent for agent in agent_statuses(store) if f"{store.id}/{agent.name}" in working]
        is_unpolled = False
        if for_delays:
            view.delays, is_unpolled = await find_delays(await self.client(), store, family, progress.status)
        return Observation(view, is_settled(run), is_unpolled)

    async def _describe(self, workflow_id: str) -> WorkflowExecutionDescription | None:
        return await self._ask(workflow_id, lambda run: run.describe(rpc_timeout=RPC_TIMEOUT))

    async def _describe_run(self, store: RunStore) -> WorkflowExecutionDescription | None:
        run = await self._describe(store.id)
        is_doubtful = run and is_running(run) and not await progress_of(run) and store.outcome()
        if run and is_doubtful and await end_if_a_copy(await self.client(), run, store):
            return await self._describe(store.id)
        return run

    async def _family(
        self, parent: WorkflowExecutionDescription, *, with_agents: bool
    ) -> list[WorkflowExecutionDescription]:
        family = [parent]
        for child in parent.raw_description.pending_children:
            is_wanted = with_agents or child.workflow_type_name != "Agent"
            if is_wanted and (found := await self._describe(child.workflow_id)):
                family += await self._family(found, with_agents=with_agents)
        return family

    async def _close(self, store: RunStore, run: WorkflowExecutionDescription | None, progress: Progress) -> Outcome:
        outcome = migrated_outcome(store)
        if outcome is None or (run and _is_superseded(outcome, run, progress)):
            from burnish.workflows.runtime.saving import salvage

            why = await self._why_it_ended(store, run, progress)
            outcome = await asyncio.to_thread(salvage, store, progress, why, run.run_id if run else None)
        store.mark("closed")
        return outcome

    async def _why_it_ended(self, store: RunStore, run: WorkflowExecutionDescription | None, progress: Progress) -> str:
        if store.has_mark("forced"):
            return "The run was cancelled by force."
        if not (run and run.status):
            return "Temporal has no record of the run."
        if run.status is WorkflowExecutionStatus.COMPLETED:
            return progress.summary
        reason = one_line(await termination_reason(await self.client(), run), 300).rstrip(".")
        return f"The run was {run.status.name.lower().replace('_', ' ')} in Temporal{reason and f': {reason}'}."

    def _view(self, store: RunStore, progress: Progress) -> RunView:
        view = present_view(store, progress)
        if store.record.server is None:
            view.ui_url = self.temporal.ui_url(store.id, None) if self.temporal.embedded else view.ui_url
        return view


def _is_superseded(outcome: Outcome, run: WorkflowExecutionDescription, last_word: Progress) -> bool:
    """By a reset execution that ended otherwise and saved nothing."""
    ended_alike = (outcome.status, outcome.tree) == (last_word.status, last_word.tree)
    return is_reset(run) and outcome.execution != run.run_id and not ended_alike


def delivered_view(store: RunStore, progress: Progress) -> RunView:
    """Deliver what the store has for this checkout, and tell of it by this checkout's paths."""
    view, delivery, record = stored_view(store, progress), Delivery(store), store.record

    def here(value: Any) -> Any:
        is_path = isinstance(value, str) and value.startswith(f"{record.first_root}/")
        return str(record.path_here(Path(value))) if is_path else value

    delivery.files(are_all=isinstance(progress, Outcome))
    if record.first_root and is_in_place(record.origin):
        view.details = {name: here(value) for name, value in view.details.items()}
        if view.next and view.next.startswith(Next.REVIEWED_EDIT.of()):
            view.next = shlex.join(map(here, shlex.split(view.next)))
    if isinstance(progress, Outcome):
        view.branch = view.branch if view.branch and delivery.branch(progress) else None
        if view.report and view.report != str(copy := run_folder(store.id) / REPORT):
            if not copy.exists() or progress.ending > 1:
                replace_file(copy, store.require(REPORT))
            view.report = str(copy)
    return view


def present_view(store: RunStore, progress: Progress) -> RunView:
    """A dismissal changes what a finished run has left to the user, in its report too."""
    if not (isinstance(progress, Outcome) and progress.details.get("findings")):
        return delivered_view(store, progress)
    from burnish.workflows.runtime.saving import report_of

    outcome, since = dismissed_since(store, progress)
    view = delivered_view(store, outcome)
    if since and view.report:
        view.evidence += [one_line(f"dismissed since: {one.path}: {one.claim}", 300) for one in since]
        report = run_folder(store.id) / f"report-{crc32(repr([outcome.ending, since]).encode()):08x}.md"
        with suppress(BurnishError):  # The first release's `clean` did not keep its texts.
            if not report.exists():
                replace_file(report, report_of(store, outcome))
            view.report = str(report)
    return view


def view_of(store: RunStore) -> RunView:
    async def look() -> RunView:
        inspector = Inspector()
        await inspector.notice_reset(store)
        return (await inspector.look(store)).view

    return asyncio.run(look())


def views_of(stores: Sequence[RunStore]) -> list[RunView]:
    """An open run that is on another server, or on one that does not start, has a note in place of its progress."""

    async def look_at_each() -> list[RunView]:
        inspector, views = Inspector(), []
        no_server: TemporalUnreachable | None = None
        for store in stores:
            try:
                if no_server and not store.outcome():  # Trying again for each run would take as long each time.
                    views.append(_unknown(store, "its server does not start", no_server))
                else:
                    views.append((await inspector.look(store, for_delays=False)).view)
            except TemporalUnreachable as error:
                if not isinstance(error.__cause__, ServerDoesNotStart):
                    raise
                no_server = error
                views.append(_unknown(store, "its server does not start", error))
            except BurnishError as error:
                views.append(_unknown(store, "on another server", error))
        return views

    return asyncio.run(look_at_each())


def _unknown(store: RunStore, step: str, why: BurnishError) -> RunView:
    view = stored_view(store, Progress(status=Status.RUNNING, summary=str(why), tree=store.record.starting_tree))
    view.step = step
    return view
