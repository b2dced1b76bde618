"""Where a run is, put together from what its agents and commands have stored."""

from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel, ValidationError

from burnish.content.ids import TreeId
from burnish.content.text import storable
from burnish.core.progress import Outcome, Progress
from burnish.core.spend import usage_of
from burnish.core.view import AgentStatus, RunView
from burnish.store.runs import REPORT, RunStore

_COMMANDS_WORK = "command.json"


class _Work(BaseModel):
    started: datetime
    tree: TreeId


def agent_statuses(store: RunStore) -> list[AgentStatus]:
    found = []
    for name in store.names("agents"):
        with suppress(ValidationError):  # It is written without waiting for the disk.
            found.append(store.read_model(f"agents/{name}/status.json", AgentStatus))
    return sorted(filter(None, found), key=lambda agent: agent.started)


def latest_tree(store: RunStore) -> TreeId:
    """An open run's work so far: whatever changes files works alone, and starts from the last one's tree."""
    work: list[AgentStatus | _Work] = [*agent_statuses(store), *filter(None, [store.read_model(_COMMANDS_WORK, _Work)])]
    return max(reversed(work), key=lambda one: one.started).tree if work else store.record.starting_tree


def note_commands_work(store: RunStore, tree: TreeId) -> None:
    """An agent's is in its status."""
    store.write(_COMMANDS_WORK, _Work(started=datetime.now(UTC), tree=tree).model_dump_json())


def stored_view(store: RunStore, progress: Progress) -> RunView:
    record = store.record
    outcome = progress if isinstance(progress, Outcome) else None
    return RunView(
        **{name: getattr(progress, name) for name in Progress.model_fields},
        run=record.id,
        workflow=record.workflow,
        title=record.title,
        repo=storable(str((record.shipment or record.origin).root)),
        step="done" if outcome else progress.steps[-1].title if progress.steps else "starting",
        branch=outcome.branch if outcome else None,
        branch_warning=outcome.branch_warning if outcome else None,
        report=store.address(REPORT) if outcome and store.read(REPORT) is not None else None,
        usage=usage_of(store.spending().charges),
        ui_url=record.ui_url,
        continues=[link.run for link in record.chain],
        notes=store.notes.all(),
        started=record.started,
        finished=outcome.finished if outcome else None,
    )
