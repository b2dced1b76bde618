"""One run's folder. docs/architecture.md lists what is in it."""

import hashlib
import json
from contextlib import suppress
from functools import cached_property

from pydantic import ValidationError

from activities.files import remove_folder, replace_file
from activities.home import home_path
from domain.run import Outcome, Progress, Ref, RunRecord, TreeId
from domain.spend import Charge, usage_of
from domain.text import storable
from domain.view import AgentStatus, RunView


class RunStore:
    def __init__(self, run: str) -> None:
        self.id = run
        self.folder = home_path() / "runs" / run
        self.report = self.folder / "report.md"
        self.workspaces = self.folder / "work"
        self.agents = self.folder / "agents"
        self.setup_layer = self.workspaces / "setup.json"
        self.excludes = self.folder / "excludes"
        self.refs = self.folder / "refs"

    @classmethod
    def of_workflow(cls, workflow_id: str) -> "RunStore":
        """The id of a stage or an agent is its run's id, a slash and its own name."""
        return cls(workflow_id.partition("/")[0])

    @classmethod
    def all(cls) -> list["RunStore"]:
        return [cls(path.parent.name) for path in (home_path() / "runs").glob("*/run.json")]

    @cached_property
    def record(self) -> RunRecord:
        return RunRecord.model_validate(json.loads((self.folder / "run.json").read_bytes()))

    def save_record(self, record: RunRecord) -> None:
        # The standard library's JSON can carry file names that are not UTF-8, and pydantic's cannot.
        replace_file(self.folder / "run.json", json.dumps(record.model_dump(), indent=2, default=str))

    def put(self, text: str) -> Ref:
        text = storable(text)
        ref = hashlib.sha256(text.encode()).hexdigest()[:32]
        if not (self.folder / "blobs" / ref).exists():
            replace_file(self.folder / "blobs" / ref, text)
        return ref

    def get(self, ref: Ref) -> str:
        with open(f"{self.folder}/blobs/{ref}", "rb") as blob:  # noqa: PTH123 (building a Path costs more than the read)
            return blob.read().decode()

    def charge(self, charge: Charge) -> None:
        """One appended line needs no lock, which a frozen worker could hold for ever."""
        with (self.folder / "spend.jsonl").open("a") as ledger:
            ledger.write("\n" + charge.model_dump_json())

    def charges(self) -> list[Charge]:
        charges = []
        with suppress(FileNotFoundError):
            for line in (self.folder / "spend.jsonl").read_bytes().split():
                with suppress(ValidationError):  # A power cut can tear the last line.
                    charges.append(Charge.model_validate_json(line))
        return charges

    def agent_statuses(self) -> list[AgentStatus]:
        found = []
        for path in self.agents.glob("*/status.json"):
            with suppress(ValidationError, FileNotFoundError):  # It is written without waiting for the disk.
                found.append(AgentStatus.model_validate_json(path.read_bytes()))
        return sorted(found, key=lambda agent: agent.started)

    def latest_tree(self) -> TreeId:
        """An open run's work so far: agents that change files work one at a time, and each starts from the last."""
        agents = self.agent_statuses()
        return agents[-1].tree if agents else self.record.origin.tree

    def outcome(self) -> Outcome | None:
        path = self.folder / "outcome.json"
        return Outcome.model_validate_json(path.read_bytes()) if path.exists() else None

    def save_outcome(self, outcome: Outcome) -> None:
        replace_file(self.folder / "outcome.json", outcome.model_dump_json(indent=2))

    @property
    def is_closed(self) -> bool:
        """Whether Temporal was seen to be done with the run, so that it need never be asked again."""
        return (self.folder / "closed").exists()

    def mark_closed(self) -> None:
        (self.folder / "closed").touch()

    def free(self) -> None:
        for folder in (self.workspaces, self.agents, self.folder / "blobs"):
            remove_folder(folder)

    def view(self, progress: Progress) -> RunView:
        record = self.record
        outcome = progress if isinstance(progress, Outcome) else None
        return RunView(
            **{name: getattr(progress, name) for name in Progress.model_fields},
            run=record.id,
            workflow=record.workflow,
            title=record.title,
            repo=storable(str(record.origin.root)),
            step="done" if outcome else progress.steps[-1].title if progress.steps else "starting",
            branch=outcome.branch if outcome else None,
            report=str(self.report) if outcome and self.report.exists() else None,
            usage=usage_of(self.charges()),
            ui_url=record.ui_url,
            started=record.started,
            finished=outcome.finished if outcome else None,
        )
