"""Starting from a task or a plan: reviewed-edit, refine-plan and deliver."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from burnish.content.text import storable
from burnish.core.record import Origin
from burnish.documents import read_document, within_limit
from burnish.errors import BurnishError, ToolError
from burnish.git.clone import Clone, Tree
from burnish.runs.lookup import restore_plan
from burnish.runs.start.launch import Launch, Started
from burnish.runs.start.review import dismissals_for
from burnish.runs.start.standard import find_standard
from burnish.tickets import is_file_name, is_url, load_ticket, without_credentials
from burnish.workflows.deliver.models import DeliverRequest
from burnish.workflows.refine_plan.files import plan_slug, read_draft, stored
from burnish.workflows.refine_plan.models import Draft, PlanRequest, is_orchestration_plan, named_paths
from burnish.workflows.registry import DELIVER, EDIT, PLAN
from burnish.workflows.review_loop.record import ReviewRequest
from burnish.workflows.reviewed_edit.models import EditRequest

_MOST_PATHS = 1000


def start_plan(folder: Path, plan: Path, ticket: str, flags: Mapping[str, Any], *, out: Path | None = None) -> Started:
    inputs = PlanInputs.read(plan, ticket, out)
    with Launch(PLAN, inputs.draft.plan, folder, flags) as launch:
        launch.from_checkout()
        launch.result = "a revised plan, if the review finds anything to change"
        return launch.start(inputs.request(launch), runs_commands=False)


class PlanInputs(NamedTuple):
    path: Path
    draft: Draft
    ticket: str
    ticket_source: str
    out: Path

    @classmethod
    def read(cls, plan: Path, ticket: str, out: Path | None) -> Self:
        restore_plan(plan)
        path, draft = plan.parent.resolve() / plan.name, read_draft(plan)
        source = without_credentials(ticket) if is_url(ticket) else storable(ticket)
        source = str(Path(ticket).resolve()) if is_file_name(ticket) else source
        return cls(path, draft, load_ticket(ticket), source, (out or path.parent).resolve())

    def request(self, launch: Launch) -> PlanRequest:
        put, draft = launch.store.put, self.draft
        launch.shown |= {"Plan": draft.plan, "Ticket": self.ticket}
        paths = named_paths(f"{draft.plan}\n{draft.companion or ''}")
        return PlanRequest(
            plan_path=self.path,
            **stored(draft, launch.store),
            orchestration=is_orchestration_plan(self.path.name, draft.plan),
            ticket_source=self.ticket_source,
            ticket=put(self.ticket),
            out=_writable(self.out),
            slug=plan_slug(self.path),
            named_paths=put(check_paths(launch.origin, self.path.parent, paths)),
            rules=launch.rules.holding_for([path.removeprefix("./").removeprefix("/") for path in paths]),
        )


def _writable(folder: Path) -> Path:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise BurnishError(f"cannot write to {folder}; pass --out with a folder for the review and plan-v2")
    return folder


def check_paths(origin: Origin, plans_folder: Path, paths: list[str]) -> str:
    """A plan names a path from the root, with or without a slash before it, or from its own folder."""
    tree = Tree(Clone(origin.git_dir), origin.tree, origin.root)
    root = tree.entry("")
    by_name = {file.rpartition("/")[2]: file for file in tree.files(root)} if root else {}

    def inside(path: str) -> str | None:
        with suppress(ToolError):
            return tree.resolve(path)
        return None

    def finding(path: str) -> str:
        beside = os.path.normpath(plans_folder / path)
        places = [real for way in (path, beside, path.lstrip("/")) if (real := inside(way)) is not None]
        found = [real for real in places if tree.entry(real) or (origin.lends(real) and (origin.root / real).exists())]
        if found:
            return "exists" if found[0] == os.path.normpath(path) else f"exists, as {found[0] or 'the root'}"
        if not path.startswith("/") and os.path.lexists(beside) and plans_folder != origin.root:
            return "exists beside the plan, where you cannot read it"
        if not places:
            return "not in the repository"
        elsewhere = by_name.get(places[0].rpartition("/")[2])
        return f"missing (there is a {elsewhere})" if elsewhere else "missing"

    return "\n".join(f"{path}: {finding(path)}" for path in paths[:_MOST_PATHS]) or "It names no paths."


def start_deliver(
    folder: Path, plan: Path, ticket: str, flags: Mapping[str, Any], *, out: Path | None = None
) -> Started:
    inputs = PlanInputs.read(plan, ticket, out)
    with Launch(DELIVER, inputs.draft.plan, folder, flags) as launch:
        launch.from_checkout()
        request = DeliverRequest(
            plan=inputs.request(launch),
            edit=edit_request(launch, inputs.draft.plan, inputs.ticket, from_plan=True),
            review=ReviewRequest(
                base=launch.origin.tree, standard=find_standard(launch), dismissals=dismissals_for(launch)
            ),
        )
        return launch.start(request, runs_commands=True)


def start_edit(
    folder: Path, task: str, criteria: str | None, flags: Mapping[str, Any], *, from_plan: bool = False
) -> Started:
    with Launch(EDIT, task, folder, flags) as launch:
        launch.from_checkout()
        return launch.start(edit_request(launch, task, criteria, from_plan=from_plan), runs_commands=True)


def read_task(text: str | None, file: Path | None, plan: Path | None) -> str:
    _require_one("task", {"TASK": text, "--task-file": file, "--plan": plan})
    if path := file or plan:
        restore_plan(path)
        return read_document(path, "task file" if file else "plan")
    return _given(text, "the task is empty; say what to do")


def read_criteria(text: str | None, file: Path | None, ticket: str | None) -> str | None:
    if text is None and file is None and ticket is None:
        return None
    _require_one("criteria", {"--criteria": text, "--criteria-file": file, "--ticket": ticket})
    if ticket is not None:
        return load_ticket(ticket)
    if file:
        return read_document(file, "criteria file")
    return _given(text, "--criteria is empty; say what must be true afterwards")


def edit_request(launch: Launch, task: str, criteria: str | None, *, from_plan: bool) -> EditRequest:
    if not launch.settings.verify:
        raise BurnishError('there is no verify command; pass --verify "CMD", or run "burnish init"')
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
