"""What starting any run takes: settings, a first checkpoint, a folder, a workflow and a worker."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel
from temporalio.service import RPCError

from adapters.git.changes import changed_paths
from adapters.git.checkout import Checkout
from adapters.git.snapshot import freeze_git_facts, take_snapshot
from adapters.git.steering import SteeringFiles
from adapters.models.readiness import require_ready
from adapters.storage.choice import note_started_here
from adapters.storage.home import open_home
from adapters.storage.runs import REQUEST, RunStore
from adapters.storage.store import StoreFault
from client.setting_sources import REPOSITORY_FILE, configuration
from client.settings import load_settings
from client.starting.commands import command_facts, with_workdir
from client.starting.inheriting import Inheritance
from client.starting.models import model_facts, roles_in
from client.starting.rules import RunRules
from client.starting.sequels import left_behind, note_sequel
from client.starting.started import Started
from client.starting.uploading import require_nothing_left_behind, upload, without_the_checkout
from domain.content.markdown import for_web_ui
from domain.content.text import count, headline, listing, slugify
from domain.errors import BurnishError
from domain.models import choices_for
from domain.run import Origin, RunContext, RunRecord, TreeId
from domain.run.record import Link, Shipment
from domain.run.rules import CURRENT_RULES
from domain.run.settings import Settings
from domain.run.spend import Limits
from domain.run.timing import WORKFLOW_TASK_TIMEOUT
from domain.web_ui import static_details
from worker.admission import expect_start
from worker.connection import RPC_TIMEOUT, Temporal
from worker.own import start_own_worker
from worker.search_attributes import start_listed
from worker.telemetry import tracing


class Launch:
    """A context in which a run is put together. If that fails, nothing of it is left."""

    settings: Settings
    steering: SteeringFiles
    origin: Origin
    rules: RunRules

    def __init__(self, workflow: str, kind: str, about: str, folder: Path, flags: Mapping[str, Any]) -> None:
        open_home()
        self.workflow, self.title, self._folder = workflow, headline(about) or kind, folder
        self.checkout = Checkout.containing(folder)
        self._flags = with_workdir(flags, folder, self.checkout.root)
        words = slugify(self.title, 100).encode("ascii", "ignore").decode().split("-")
        words = [word for word in words if word and word not in (kind, "a", "an", "the")][:4]
        self.store = RunStore("-".join([kind, *(word[:16] for word in words), secrets.token_hex(3)]))
        self.store.shared.check()
        self.shown: dict[str, str] = {}
        """Texts for the run's page in the Web UI, by their headings."""
        self.result = f"the branch `burnish/{self.store.id}`"
        self._facts: list[tuple[str, str]] = []
        self._shipment: Shipment | None = None
        self._chain: list[Link] = []
        self.earlier: RunRecord | None = None
        """The run that this one continues, or else follows with its commands alone."""
        self.notes_read = 0
        self._is_sent = False
        if folder.resolve() != self.checkout.root:
            self.tell("Repository", f"{self.checkout.root} (paths start at this root)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_sent:
            with suppress(StoreFault):  # Which would hide why the start failed.
                self.store.delete()

    def tell(self, label: str, text: str) -> None:
        self._facts.append((label, text))

    def configure(self, steering: SteeringFiles) -> None:
        self.steering, self._configuration = steering, configuration(steering)
        if self.earlier:
            inheritance = Inheritance(self.earlier, self._flags, steering)
            self.settings = inheritance.of_everything() if self._chain else inheritance.of_commands()
            self._facts += inheritance.facts(self.settings)
        else:
            self.settings = load_settings(self._flags, steering)
        if steering.consult(REPOSITORY_FILE):
            fault = "so it is read as the base has it, if at all; give what it should set by flags or variables"
            self.tell("Warning", f"the change alters {REPOSITORY_FILE}, {fault}")
        self.checkout.require_room_for_branches()

    def from_checkout(self, steering: SteeringFiles | None = None) -> None:
        self.configure(steering or SteeringFiles(self.checkout))
        origin = self.origin = take_snapshot(self.checkout, self.settings.copied)
        self.checkout.require_contents(origin.tree)
        self.rules = RunRules(self.steering, origin.tree, self.store)
        branch = self.checkout.branch() or "detached HEAD"
        self.tell("Head", f"{branch} at {origin.head[:10]}" if origin.head else f"{branch}, with no commits yet")
        if uncommitted := changed_paths(self.checkout.clone, self.checkout.clone.tree_of(origin.head), origin.tree):
            self.tell("Includes", f"uncommitted work in {count(len(uncommitted), 'file')}: {listing(uncommitted)}")
            self.result += ", which also holds your uncommitted work"
        if origin.left_out:
            self.tell("Left out", listing(origin.left_out, 20))

    def from_commit(self, commit: str, steering: SteeringFiles) -> None:
        self._from_elsewhere(steering, head=commit, tree=self.checkout.clone.tree_of(commit), left_out=[])

    def from_run(self, earlier: RunRecord, link: Link, *, base: TreeId) -> None:
        """`base` has the rules that the chain's change is judged by."""
        self.earlier, self._chain = earlier, [*earlier.chain, link]
        steering = SteeringFiles(self.checkout, base, link.tree)
        self._from_elsewhere(steering, **earlier.origin.model_dump(include={"head", "tree", "setup_tree", "left_out"}))
        self.tell("Continues", f"{link.run} ({link.status})")
        self._facts += (("Warning", text) for text in left_behind(RunStore(link.run), self.checkout))

    def _from_elsewhere(self, steering: SteeringFiles, **origin: object) -> None:
        """The checkout only lends its dependencies."""
        self.configure(steering)
        lender = take_snapshot(self.checkout, self.settings.copied)
        self.rules = RunRules(steering, lender.tree, self.store)
        self.origin = lender.model_copy(update=origin | {"checkout_tree": lender.tree})

    def start(self, request: BaseModel, *, runs_commands: bool) -> Started:
        roles = roles_in(request)
        if not self.settings.task_queue:
            require_ready(choices_for(self.settings, self.workflow, roles).values())
        if self._flags.get("green_start") and not (runs_commands and self.settings.verify):
            raise BurnishError('--green-start needs a verify command that this run can run; pass --verify "CMD"')
        in_bucket = self.store.shared.is_remote
        if in_bucket:
            if runs_commands:
                require_nothing_left_behind(self.origin, self.settings)
                self._tell_what_is_not_borrowed()
            self.origin = without_the_checkout(self.origin)
        if runs_commands:
            self._facts += command_facts(self.origin, self.settings, self._folder)
        self._facts += self.rules.save()
        self._facts += model_facts(self.settings, self.workflow, roles)
        freeze_git_facts(self.checkout, self.store)
        if in_bucket:
            self._shipment, told = upload(self.checkout, self.store, self.origin, request, *self._chain)
            self.tell("Uploaded", told)
        self.store.write(REQUEST, request.model_dump_json())
        asyncio.run(self._start_workflow(request, roles))
        ui_url = self.store.record.ui_url
        return Started(self.store, [("Run", self.store.id), *self._facts, *([("Web UI", ui_url)] if ui_url else [])])

    async def _start_workflow(self, request: BaseModel, roles: list[str] | None) -> None:
        temporal, settings, run = Temporal(), self.settings, self.store.id
        with tracing(f"burnish {self.workflow}") as interceptors:
            client = await temporal.connect(interceptors)
            record = RunRecord(
                id=run,
                workflow=self.workflow,
                title=self.title,
                started=datetime.now(UTC),
                origin=self.origin,
                settings=settings,
                configuration=self._configuration,
                roles=roles,
                server=temporal.name,
                ui_url=temporal.ui_url(run, settings.ui_url),
                shipment=self._shipment,
                chain=self._chain,
                notes_read=self.notes_read,
            )
            context = RunContext(
                id=run,
                settings=settings,
                limits=Limits.at_start(settings),
                tree=record.starting_tree,
                rules=CURRENT_RULES,
                first_tree=self.origin.tree if self._chain else None,
                notes_read=self.notes_read,
            )
            arguments = [context, request]
            expect_start(self.store, self.workflow, record.task_queue, arguments)
            self.store.save_record(record)
            if self._shipment:
                note_started_here(run, self.store.shared)
            self._is_sent = True
            start = partial(
                client.start_workflow,
                self.workflow,
                args=arguments,
                id=run,
                task_queue=record.task_queue,
                task_timeout=WORKFLOW_TASK_TIMEOUT,
                static_summary=for_web_ui(self.title),
                static_details=static_details(record, self.result, self.shown, temporal.ui_url(None, settings.ui_url)),
                rpc_timeout=RPC_TIMEOUT,
            )
            try:
                await start_listed(start, self.origin.root)
            except RPCError as error:
                raise BurnishError(
                    f'Temporal did not confirm the start ({error}); see "burnish status {run}"'
                ) from error
            start_own_worker(self.store)
            if self._chain:
                note_sequel(RunStore(self._chain[-1].run), run)

    def _tell_what_is_not_borrowed(self) -> None:
        if self.origin.dependencies and not self.settings.setup:
            self.tell("Warning", f"workers do not get {listing(self.origin.dependencies)}; set `setup` to install them")
