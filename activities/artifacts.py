"""The files that refine-plan adds beside the plan."""

from datetime import datetime, timedelta
from pathlib import Path

from pydantic import BaseModel

from activities.durable import durable_in_thread
from activities.injected import current_store
from activities.templates.rendering import render
from adapters.storage.outbox import post
from adapters.storage.runs import RunStore
from domain.errors import BurnishError
from domain.plan.answers import AnswerSheet
from domain.plan.artifacts import artifact_stem, without_earlier_appendices
from domain.plan.draft import Draft
from domain.plan.request import PlanRequest
from domain.plan.submissions import PlanReview, Revision
from domain.run import Ref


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
    left_open = {question.id: question for question in plan.sheet.left_open(plan.revision)}
    facts = {**dict(plan), "text": draft.plan, "findings": plan.review.by_id(), "left_open": left_open}
    text = without_earlier_appendices(render(store, "reports/plan_v2.md", facts))
    path, *companion = _publish(
        store, plan, "plan-v2", {".md": text} | ({".json": draft.companion} if draft.companion else {})
    )
    return WrittenPlan(path=path, text=store.put(text), companion=next(iter(companion), None))


def _publish(store: RunStore, plan: ReviewedPlan, kind: str, texts: dict[str, str]) -> list[Path]:
    """Under the first free timestamp."""
    return (_post if store.shared.is_remote else _write)(store, plan, kind, texts)


def _post(store: RunStore, plan: ReviewedPlan, kind: str, texts: dict[str, str]) -> list[Path]:
    moment = plan.moment
    while True:
        stem = artifact_stem(moment, plan.request.slug, kind)
        if post(store, posted := {plan.request.out / f"{stem}{suffix}": text for suffix, text in texts.items()}):
            return list(posted)
        moment += timedelta(seconds=1)


def _write(store: RunStore, plan: ReviewedPlan, kind: str, texts: dict[str, str]) -> list[Path]:
    """The name is noted first, so that a retry knows its own files."""
    out, noted, moment = plan.request.out, f"{kind}.name", plan.moment
    while True:
        earlier = store.read(noted)
        is_retry = earlier is not None
        stem = earlier.decode() if earlier else artifact_stem(moment, plan.request.slug, kind)
        files = {out / f"{stem}{suffix}": text.encode() for suffix, text in texts.items()}
        if is_retry or not any(path.exists() for path in files):
            store.write(noted, stem)
            if all(_create(path, content, is_retry) for path, content in files.items()):
                return list(files)
            store.delete(noted)
        moment += timedelta(seconds=1)


def _create(path: Path, content: bytes, may_be_ours: bool) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = may_be_ours and path.exists() and content.startswith(path.read_bytes())
        with path.open("r+b" if unfinished else "xb") as file:
            file.write(content)
    except FileExistsError:
        if path.parent.is_dir():
            return False
        raise
    except PermissionError as error:
        raise BurnishError(f"cannot write {path}: {error.strerror}; pass --out") from error
    return True
