"""Starting reviewed-edit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from burnish.content.text import storable
from burnish.documents import read_document, within_limit
from burnish.errors import BurnishError
from burnish.runs.start.launch import Launch, Started
from burnish.tickets import load_ticket
from burnish.workflows.registry import EDIT
from burnish.workflows.reviewed_edit.models import EditRequest


def start_edit(
    folder: Path, task: str, criteria: str | None, flags: Mapping[str, Any], *, from_plan: bool = False
) -> Started:
    with Launch(EDIT, task, folder, flags) as launch:
        launch.from_checkout()
        return launch.start(edit_request(launch, task, criteria, from_plan=from_plan), runs_commands=True)


def read_task(text: str | None, file: Path | None, plan: Path | None) -> str:
    _require_one("task", {"TASK": text, "--task-file": file, "--plan": plan})
    if path := file or plan:
        return read_document(path, "task file" if file else "plan")
    return _given(text, "the task is empty; say what to do")


def read_criteria(text: str | None, file: Path | None, ticket: str | None) -> str | None:
    if text is None and file is None and ticket is None:
        return None
    _require_one("criteria", {"--criteria": text, "--criteria-file": file, "--ticket": ticket})
    if ticket is not None:
        return load_ticket(ticket)
    return (
        read_document(file, "criteria file")
        if file
        else _given(text, "--criteria is empty; say what must be true afterwards")
    )


def edit_request(launch: Launch, task: str, criteria: str | None, *, from_plan: bool) -> EditRequest:
    if not launch.settings.verify:
        raise BurnishError('there is no verify command; pass --verify "CMD", or set `verify` in burnish.toml')
    criteria = criteria or task
    launch.shown |= {"Task": task.strip(), "Criteria": criteria.strip()}
    return EditRequest(
        title=launch.title,
        task=launch.store.put(task.strip()),
        criteria=launch.store.put(criteria.strip()),
        verify=launch.settings.verify,
        from_plan=from_plan,
        instructions=launch.rules.holding_for(),
    )


def _require_one(what: str, ways: dict[str, object]) -> None:
    used = [way for way, value in ways.items() if value is not None]
    if not used:
        raise BurnishError(f"no {what} given; pass one of {', '.join(ways)}")
    if len(used) > 1:
        raise BurnishError(f"{' and '.join(used)} each give the {what}; pass only one")


def _given(text: str | None, if_empty: str) -> str:
    if not text or not text.strip():
        raise BurnishError(if_empty)
    return within_limit(storable(text), "the text")
