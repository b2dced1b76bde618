"""The plan's file, which the user may edit at any time, and those that refine-plan adds beside it."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePath
from typing import Any

from pydantic import BaseModel

from burnish.activities.durable import current_store, durable_in_thread
from burnish.activities.rendering import render
from burnish.content.ids import Ref
from burnish.content.markdown import sections
from burnish.content.text import slugify
from burnish.core.questions import AnswerSheet
from burnish.documents import read_document
from burnish.errors import BurnishError
from burnish.git.checkout import is_in_place
from burnish.git.command import Git, GitError, literal
from burnish.git.delivery import PLAN_FILE, Delivery, add_to_outbox
from burnish.store.runs import RunStore
from burnish.workflows.refine_plan.models import Draft, PlanRequest, PlanReview, Revision, is_orchestration_plan

_SAYS_NOTHING = ("plan", "tasks", "spec", "design", "todo", "readme", "index")
_LATEST_PLAN = "plan.json"
_CHANGES = "Changes from original"
_APPENDICES = ("Assumptions", "Open questions", _CHANGES)
_EARLIER_ID = re.compile(r"(?m)^- (?=[CX]\d)")


def read_draft(plan: Path) -> Draft:
    """A companion's steps may be at fault, which is for the review to find; it only has to be JSON."""
    text = read_document(plan, "plan")
    beside = filter(Path.is_file, (plan.with_suffix(".json"), plan.with_name("orchestration-plan.json")))
    if not (is_orchestration_plan(plan.name, text) and (path := next(beside, None))):
        return Draft(plan=text, companion=None)
    try:
        json.loads(companion := read_document(path, "plan's companion"))
    except (ValueError, RecursionError) as error:
        raise BurnishError(f"the plan's companion {path} is not valid JSON ({error}); mend or move it") from error
    return Draft(plan=text, companion=companion)


def stored(draft: Draft, store: RunStore) -> dict[str, Any]:
    """As the fields of a request."""
    companion = store.put(draft.companion) if draft.companion else None
    return {"plan": store.put(draft.plan), "companion": companion, "draft": store.put(draft.model_dump_json())}


def keep_latest_plan(store: RunStore, plan: Path) -> None:
    """By whoever has the starter's checkout at hand: a worker, or the command that answers."""
    record, path = store.record, store.record.path_here(plan)
    is_at_hand = not store.is_someone_elses and is_in_place(record.origin) and record.may_read(path) and path.exists()
    if is_at_hand and not _was_committed_before(record.started, path):
        store.write(_LATEST_PLAN, read_draft(path).model_dump_json())


def _was_committed_before(moment: datetime, plan: Path) -> bool:
    """A stash or another branch brings an old version back, which is no edit."""
    git, name = Git(plan.parent, as_user=True), literal(plan.name)
    with suppress(GitError):  # It need not be in a repository.
        committed = git.text("log", "-1", "--no-show-signature", "--format=%ct", *name)
        is_old = committed and int(committed) < int(moment.timestamp())
        return bool(is_old and git.present([f"HEAD:./{plan.name}"]) and not git("status", "--porcelain", *name))
    return False


@durable_in_thread("read_plan_again")
def read_plan_again(request: PlanRequest) -> PlanRequest:
    store = current_store()
    with suppress(BurnishError):  # One that is half saved. A fault of the store's shows again in the next line.
        keep_latest_plan(store, request.plan_path)
    latest = store.read_model(_LATEST_PLAN, Draft)
    return request.model_copy(update=stored(latest, store)) if latest else request


def plan_slug(plan: PurePath) -> str:
    """The slug of a plan that is an artifact itself, or else one made from its name or its folder's."""
    if artifact := PLAN_FILE.fullmatch(plan.stem):
        return artifact["slug"]
    name = plan.parent.name if plan.stem.lower() in _SAYS_NOTHING else plan.stem
    return slugify(name, 60) or "plan"


def without_earlier_appendices(revised: str) -> str:
    """A plan-v2 that is refined again ends with one of each: the new table of changes, and lists that hold both."""
    for title in _APPENDICES:
        if len(found := [one for one in sections(revised) if (one.level, one.title) == (2, title)]) < 2:
            continue
        *earlier, last = found
        lines = revised.split("\n")
        # The user's own section of such a name does not open with our words.
        opening = "\n\n".join(last.text.split("\n\n")[:2])
        ours = [one for one in earlier if title == _CHANGES or one.text.startswith(opening)]
        if title != _CHANGES:
            items = [_EARLIER_ID.sub("- Earlier ", one.text.removeprefix(opening).strip()) for one in ours]
            lines[last.lines] = ["\n".join([last.text, *items]), ""]
        for one in reversed(ours):
            del lines[one.lines]
        revised = "\n".join(lines)
    return revised


def without_appendices(plan: str) -> str:
    """What a plan-v2 says to do, less the account of its review. Any other text is whole."""
    lines, last = plan.split("\n"), [one for one in sections(plan) if one.level == 2][-len(_APPENDICES) :]
    if last and last[-1].title == _CHANGES:
        for one in reversed(last):
            if one.title == _CHANGES or (one.title in _APPENDICES and _EARLIER_ID.search(one.text)):
                del lines[one.lines]
    return "\n".join(lines)


def artifact_stem(moment: datetime, slug: str, kind: str) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d-%H%M%SZ}_{slug}_{kind}"


class ReviewedPlan(BaseModel):
    request: PlanRequest
    review: PlanReview
    moment: datetime


class RevisedPlan(ReviewedPlan):
    sheet: AnswerSheet
    revision: Revision
    draft: Ref


class WrittenPlan(BaseModel):
    path: Path
    text: Ref
    companion: Path | None = None


@durable_in_thread("write_review")
def write_review(plan: ReviewedPlan) -> Path:
    store = current_store()
    text = render(store, "reports/plan_review.md", {**dict(plan), "findings": plan.review.by_id()})
    [path] = _publish(store, plan, "plan-review", {".md": text})
    return path


@durable_in_thread("write_revision")
def write_revision(plan: RevisedPlan) -> WrittenPlan:
    store = current_store()
    draft = Draft.model_validate_json(store.get(plan.draft))
    left_open = {question.id: question for question in plan.revision.left_open(plan.sheet)}
    facts = {**dict(plan), "text": draft.plan, "findings": plan.review.by_id(), "left_open": left_open}
    text = without_earlier_appendices(render(store, "reports/plan_v2.md", facts))
    texts = {".md": text} | ({".json": draft.companion} if draft.companion else {})
    path, *companion = _publish(store, plan, "plan-v2", texts)
    return WrittenPlan(path=path, text=store.put(text), companion=next(iter(companion), None))


def _publish(store: RunStore, plan: ReviewedPlan, kind: str, texts: dict[str, str]) -> list[Path]:
    """Under the first free timestamp."""
    moment = plan.moment
    while True:
        stem = artifact_stem(moment, plan.request.slug, kind)
        if add_to_outbox(
            store, files := {plan.request.out / f"{stem}{suffix}": text for suffix, text in texts.items()}
        ):
            Delivery(store).files()
            return list(files)
        moment += timedelta(seconds=1)
