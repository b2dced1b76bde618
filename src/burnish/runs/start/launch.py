"""What starting any run takes: settings, a first checkpoint, a folder, a workflow and a worker."""

import asyncio
import secrets
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any, NamedTuple, Self

from pydantic import BaseModel
from temporalio.service import RPCError

from burnish.content.file_kinds import path_filter
from burnish.content.ids import TreeId, trees_in
from burnish.content.markdown import for_web_ui
from burnish.content.text import count, headline, listing, slugify
from burnish.core.record import THIS_RELEASE, WORKFLOW_TASK_TIMEOUT, Link, Origin, RunContext, RunRecord, Shipment
from burnish.core.settings import Settings
from burnish.core.spend import Limits
from burnish.documents import take_guessed_encodings
from burnish.errors import BurnishError
from burnish.git.changes import changed_paths
from burnish.git.packs import ship
from burnish.git.rule_files import RuleFiles, RunRules
from burnish.git.snapshot import freeze_git_facts, take_snapshot
from burnish.providers.choice import provider_named
from burnish.providers.routing import require_ready
from burnish.runs.lookup import open_checkout
from burnish.runs.start.preflight import command_facts, model_facts, roles_in, with_workdir
from burnish.runs.start.previous_run import Inheritance
from burnish.runs.trust import require_trust
from burnish.settings import REPOSITORY_FILE, configuration, load_settings
from burnish.store.base import StoreFault
from burnish.store.home import FORMAT, note_started_here, remove_folder, run_folder
from burnish.store.runs import REQUEST, RunStore
from burnish.worker.connection import RPC_TIMEOUT, Temporal, start_listed
from burnish.worker.interceptors import expect_start, tracing
from burnish.worker.own import own_worker, start_early, start_own_worker
from burnish.worker.payloads import seal
from burnish.worker.web_ui import static_details
from burnish.workflows.registry import Registered, choices_for


class Started(NamedTuple):
    store: RunStore
    facts: list[tuple[str, str]]
    """What the user should know before the run spends anything, each with a label."""


def without_the_checkout(origin: Origin) -> Origin:
    lent = ("other_worktrees", "dependencies", "copied")
    return origin.model_copy(update={name: [] for name in lent} | {"checkout_tree": None})


class Launch:
    """A context in which a run is put together. If that fails, nothing of it is left."""

    settings: Settings
    files: RuleFiles
    origin: Origin
    rules: RunRules

    def __init__(self, workflow: Registered, about: str, folder: Path, flags: Mapping[str, Any]) -> None:
        self.workflow, self.title, self._folder = workflow, headline(about) or workflow.word, folder
        self.checkout = open_checkout(folder)
        self._flags = with_workdir(flags, folder, self.checkout.root)
        words = slugify(self.title, 100).encode("ascii", "ignore").decode().split("-")
        words = [word for word in words if word and word not in (workflow.word, "a", "an", "the")][:4]
        self.store = RunStore("-".join([workflow.word, *(word[:16] for word in words), secrets.token_hex(3)]))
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
        self._before_the_chain: TreeId | None = None
        self.last_check: Callable[[], None] = lambda: None
        """Made once the run is in the store, just before Temporal gets it."""
        self._is_sent, self._on_leaving = False, ExitStack()
        if folder.resolve() != self.checkout.root:
            self.tell("Repository", f"{self.checkout.root} (paths start at this root)")

    def __enter__(self) -> Self:
        if current_thread() is main_thread():  # SIGTERM would otherwise end the process without `__exit__`.
            usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            self._on_leaving.callback(signal.signal, signal.SIGTERM, usual)
        return self

    def __exit__(self, *_: object) -> None:
        self._on_leaving.close()
        if not self._is_sent:
            own_worker(self.store).stop()
            remove_folder(run_folder(self.store.id))
            with suppress(StoreFault):  # Which would hide why the start failed.
                self.store.delete()

    def tell(self, label: str, text: str) -> None:
        self._facts.append((label, text))

    def configure(self, files: RuleFiles) -> None:
        self.files, self._configuration = files, configuration(files)
        if self.earlier:
            inheritance = Inheritance(self.earlier, self._flags, files)
            self.settings = inheritance.of_everything() if self._chain else inheritance.of_commands()
            self._facts += inheritance.facts(self.settings)
        else:
            self.settings = load_settings(self._flags, files)
        if not self.settings.task_queue:
            start_early(self.store, provider_named(self.settings, self.settings.provider).kind)
        if files.consult(REPOSITORY_FILE):
            fault = "so it is read as the base has it, if at all; give what it should set by flags or variables"
            self.tell("Warning", f"the change alters {REPOSITORY_FILE}, {fault}")
        self.checkout.require_room_for_branches()

    def from_checkout(self, files: RuleFiles | None = None) -> None:
        self.configure(files or RuleFiles(self.checkout))
        origin = self.origin = take_snapshot(self.checkout, self.settings.copied)
        self.checkout.require_contents(origin.tree)
        self.rules = RunRules(self.files, origin.tree, self.store)
        branch = self.checkout.branch() or "detached HEAD"
        self.tell("Head", f"{branch} at {origin.head[:10]}" if origin.head else f"{branch}, with no commits yet")
        if uncommitted := changed_paths(self.checkout.clone, self.checkout.clone.tree_of(origin.head), origin.tree):
            self.tell("Includes", f"uncommitted work in {count(len(uncommitted), 'file')}: {listing(uncommitted)}")
            self.result += ", which also holds your uncommitted work"
        if origin.left_out:
            self.tell("Left out", listing(origin.left_out, 20))

    def from_run(self, earlier: RunRecord, now: RunRecord, *, base: TreeId) -> None:
        """`base` has the rules that the chain's change is judged by."""
        self.earlier, self._chain, self._before_the_chain = earlier, now.chain, now.before_the_chain
        kept = now.origin.model_dump(include={"branch", "head", "tree", "setup_tree", "left_out"})
        self.from_elsewhere(RuleFiles(self.checkout, base, now.starting_tree), **kept)

    def from_elsewhere(self, files: RuleFiles, **origin: object) -> None:
        """The checkout only lends its dependencies."""
        self.configure(files)
        lender = take_snapshot(self.checkout, self.settings.copied)
        self.rules = RunRules(files, lender.tree, self.store)
        self.origin = lender.model_copy(update=origin | {"checkout_tree": lender.tree})

    def start(self, request: BaseModel, *, runs_commands: bool) -> Started:
        roles = roles_in(request)
        vouched = self.earlier.settings if self.earlier and self.earlier.format == FORMAT else None
        require_trust(self.settings, self.files, self._flags, earlier=vouched, runs_commands=self.workflow.changes_code)
        if not self.settings.task_queue:
            require_ready(choices_for(self.settings, self.workflow.name, roles).values())
        if self._flags.get("green_start") and not (runs_commands and self.settings.verify):
            raise BurnishError('--green-start needs a verify command that this run can run; pass --verify "CMD"')
        if is_uploaded := self.store.shared.is_remote:
            self._leave_the_checkout(runs_commands)
        if runs_commands:
            self._facts += command_facts(self.origin, self.settings, self._folder)
        self._facts += self.rules.save()
        self._facts += (("Encoding", f"{name} was read as {how}") for name, how in take_guessed_encodings())
        self._facts += model_facts(self.settings, self.workflow.name, roles)
        freeze_git_facts(self.checkout, self.store)
        if is_uploaded:
            trees = [*trees_in(self.origin, request, self._chain), *filter(None, [self._before_the_chain])]
            self._shipment, sent = ship(self.checkout, self.store, self.origin, trees)
            where = f"{self.store.shared.address('')} ({sent / 1000:,.0f} kB of git objects were new)"
            self.tell("Uploaded", f"the run's texts, the files that it starts from and their history, to {where}")
        self.store.write(REQUEST, request.model_dump_json())
        asyncio.run(self._start_workflow(request, roles))
        ui_url = self.store.record.ui_url
        return Started(self.store, [("Run", self.store.id), *self._facts, *([("Web UI", ui_url)] if ui_url else [])])

    def _leave_the_checkout(self, runs_commands: bool) -> None:
        """Commands that lacked these files would fail for no fault of the change, or pass with their tests skipped."""
        origin = self.origin
        for what, paths, remedy in (
            ("`copy`", list(filter(path_filter(self.settings.copied), origin.copied)), "let `setup` make them, or "),
            ("LFS", list(origin.large_files), ""),
        ):
            if paths and runs_commands:
                raise BurnishError(
                    f"{what} files do not travel to a bucket's workers: {listing(paths, 20)}; "
                    f"{remedy}unset the store and run this in the home folder"
                )
        if runs_commands and origin.dependencies and not self.settings.setup:
            self.tell("Warning", f"workers do not get {listing(origin.dependencies)}; set `setup` to install them")
        self.origin = without_the_checkout(origin)

    async def _start_workflow(self, request: BaseModel, roles: list[str] | None) -> None:
        temporal, settings, run = Temporal(), self.settings, self.store.id
        with tracing(f"burnish {self.workflow.name}") as interceptors:
            client = await temporal.connect(interceptors)
            if temporal.admits_other_users:
                seal(run)
            record = RunRecord(
                id=run,
                workflow=self.workflow.name,
                title=self.title,
                started=datetime.now(UTC),
                origin=self.origin,
                settings=settings,
                configuration=self._configuration,
                roles=roles,
                by_agent=self._flags.get("by_agent", False),
                server=temporal.name,
                ui_url=temporal.ui_url(run, settings.ui_url),
                shipment=self._shipment,
                chain=self._chain,
                before_the_chain=self._before_the_chain,
                notes_read=self.notes_read,
            )
            context = RunContext(
                id=run,
                settings=settings,
                limits=Limits.at_start(settings),
                tree=record.starting_tree,
                release=THIS_RELEASE,
                first_tree=record.first_tree if self._chain else None,
                notes_read=self.notes_read,
            )
            arguments = [context, request]
            expect_start(self.store, self.workflow.name, record.task_queue, arguments)
            self.store.save_record(record)
            if self._shipment:
                note_started_here(run, self.store.shared)
            self.last_check()
            self._is_sent = True
            start = partial(
                client.start_workflow,
                self.workflow.name,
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
