"""Starting a run from where a closed one ended."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from burnish.content.ids import trees_in
from burnish.content.text import headline, listing
from burnish.core.progress import Next
from burnish.core.record import Note, note_text
from burnish.errors import BurnishError
from burnish.git.delivery import Delivery
from burnish.git.packs import fetch_checkpoints
from burnish.runs.start.launch import Launch, Started
from burnish.runs.start.previous_run import PresentState, PreviousRun, UnknownRequest
from burnish.runs.start.review import confine_pull_request, dismissals_for
from burnish.runs.start.standard import find_standard
from burnish.runs.start.tasks import PlanInputs
from burnish.runs.status import view_of
from burnish.store.runs import RunStore
from burnish.workflows.deliver.models import DeliverRequest, DeliverResult
from burnish.workflows.refine_plan.files import read_draft
from burnish.workflows.refine_plan.models import Draft, PlanRequest, PlanResult
from burnish.workflows.registry import DELIVER, EDIT, MARKDOWN, PLAN, REVIEW, WORKFLOWS, Registered
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRequest, ReviewResult, ReviewScope
from burnish.workflows.reviewed_edit.models import EditRequest, EditResult

_CONTINUATIONS = "sequels"


def run_and_text(first: str | None, second: str | None) -> tuple[str | None, str | None]:
    """A lone argument is the text, unless it could be part of an id: a slip in one must not start a run."""
    is_text = second is None and first is not None and not re.fullmatch(r"(burnish/)?[a-z0-9_-]*", first)
    return (None, first) if is_text else (first, second)


def continue_run(
    earlier: PreviousRun,
    text: str | None,
    flags: Mapping[str, Any],
    *,
    ledger: Sequence[Entry] | None = None,
    pull: tuple[str, str] | None = None,
    gist: str | None = None,
) -> Started:
    """`ledger` takes the place of the earlier run's findings."""
    record = earlier.record
    note = None if text is None else Note(text=note_text(text), sent=datetime.now(UTC), gist=gist and note_text(gist))
    with Launch(WORKFLOWS[record.workflow], record.title, earlier.folder, flags) as launch:
        launch.tell("Continues", f"{record.id} ({earlier.outcome.status})")
        _take_the_turn(launch, earlier.store)
        now = earlier.as_it_is_now(pull)
        launch.from_run(record, now.record, base=now.base)
        if now.has_moved:
            origin = now.record.origin
            launch.tell("Head", f"{origin.branch or 'HEAD'} as it is now, at {(origin.head or 'no commit')[:10]}")
        elif now.record.starting_tree != earlier.outcome.tree:
            launch.tell("Includes", f"your commits on {record.branch}")
        launch.store.notes.carry_over(earlier.store.notes.all())
        if note:
            launch.store.notes.add(note)
            launch.shown["Added"] = note.text
        launch.notes_read = earlier.outcome.notes_read
        request = Continuation(launch, earlier, now, ledger).request()
        fetch_checkpoints(earlier.store, [tree for tree in trees_in(request) if not launch.checkout.clone.has(tree)])
        earlier.store.copy_texts(request.model_dump_json(), to=launch.store)
        return launch.start(request, runs_commands=launch.workflow.changes_code)


def _take_the_turn(launch: Launch, earlier: RunStore) -> None:
    """One run at a time continues another. Each claims the next number, which only the first to write it gets."""

    def refusal(other: str) -> BurnishError:
        return BurnishError(f'{other} is continuing {earlier.id} already; follow it with "{Next.ATTACH.of(other)}"')

    def claim() -> None:
        if (holder := earlier.write_once(f"{_CONTINUATIONS}/{len(claims) + 1}", launch.store.id)) != launch.store.id:
            raise refusal(holder)

    claims = earlier.names(_CONTINUATIONS)  # The second release named each file after its run, and left it empty.
    others = [RunStore(earlier.require(f"{_CONTINUATIONS}/{name}").decode() or name) for name in claims]
    for other in others:
        if other.exists and not other.outcome() and view_of(other).status.is_open:
            raise refusal(other.id)
    if others:
        names = listing([other.id for other in others])
        launch.tell("Warning", f"this is a second try beside {names}; to build on that work, continue that run instead")
    launch.last_check = claim


class Continuation:
    """The earlier run's request, moved on to where that run got. Rules and commands are read afresh."""

    def __init__(self, launch: Launch, earlier: PreviousRun, now: PresentState, ledger: Sequence[Entry] | None) -> None:
        self.launch, self.earlier, self.ledger = launch, earlier, ledger
        self.outcome, self.now, self.tree = earlier.outcome, now, now.record.starting_tree
        self.unread = launch.store.notes.all()[launch.notes_read :]

    def request(self) -> BaseModel:
        stored = self.earlier.request
        makers: dict[Registered, Callable[[], BaseModel]] = {
            EDIT: lambda: self._edit(stored(EditRequest)),
            REVIEW: lambda: self._review(lambda: stored(ReviewRequest)),
            PLAN: lambda: self._plan(stored(PlanRequest)),
            MARKDOWN: self._markdown,
            DELIVER: lambda: self._deliver(stored(DeliverRequest)),
        }
        return makers.get(self.launch.workflow, lambda: stored(UnknownRequest))()

    def _edit(self, old: EditRequest) -> EditRequest:
        launch, result = self.launch, EditResult.of(self.outcome)
        verify = launch.settings.verify or old.verify
        last = (result and result.last_version) or old.goes_on_from
        rejected = old.rejected_with(result.versions if result else [], has_news=bool(self.unread))
        if last and not last.spec:
            last = next((one for one in rejected if one.tree == last.tree), last)
        is_moved = launch.settings.circumstances != self.earlier.record.settings.circumstances
        if last and last.verify and (last.verify.command != verify or is_moved or self.tree != self.outcome.tree):
            last = last.model_copy(update={"verify": None})
        is_unchanged = self.earlier.record.first_tree in (last and last.tree, self.outcome.tree)
        if last and not last.objections and (self.unread or is_unchanged):
            last = None  # There is work for the implementer, and nothing for a fixer.
        view = self.earlier.view
        if last and view.assumptions:
            last = last.model_copy(update={"assumptions": view.assumptions})
        launch.shown |= {"Task": self.earlier.store.get(old.task), "Criteria": self.earlier.store.get(old.criteria)}
        changes = {
            "title": headline(self.unread[-1].text) if self.unread else old.title,
            "verify": verify,
            "instructions": launch.rules.holding_for(),
            "goes_on_from": last,
            "rejected": rejected,
            "earlier_notes": view.about.notes or old.earlier_notes,
            "assumed": view.assumptions,
        }
        return old.model_copy(update=changes)

    def _review(self, first_request: Callable[[], ReviewRequest]) -> ReviewRequest:
        launch, tree = self.launch, self.tree
        result = ReviewResult.of(self.outcome)
        old = result or first_request()
        if launch.workflow is REVIEW and tree == self.now.base and not self.unread:
            who = "your own changes" if self.now.has_moved else f"the fixes of {self.earlier.record.id}"
            raise BurnishError(
                f"{who} undid the whole change, so there is nothing to review; "
                "dismiss its findings with burnish decide, or say what the change is for with review-loop --intent"
            )
        findings = self.ledger or (result.ledger_for_later(self.outcome.tree) if result else old.findings)
        ledger = Ledger(floor=launch.settings.min_severity, entries=list(findings))
        last_seen = result.rounds[-1].tree_after if result and result.rounds else self.earlier.record.starting_tree
        ledger.carry_over(tree_changed=tree != last_seen)
        terms = {name: getattr(old, name) for name in ReviewScope.model_fields} | {"base": self.now.base}
        if self.now.is_in_the_checkout:
            terms |= {"before_applying": [], "follows_fixes": False}
        request = ReviewRequest(
            **terms, standard=find_standard(launch), findings=ledger.entries, dismissals=dismissals_for(launch, tree)
        )
        if request.is_pull_request:
            confine_pull_request(launch, request, is_verify_asked_for=True)
        return request

    def _plan(self, old: PlanRequest) -> PlanRequest:
        earlier, result = self.earlier, PlanResult.of(self.outcome)
        path, out = map(earlier.path_here, (Path(self.outcome.details.get("revised") or old.plan_path), old.out))
        Delivery(earlier.store, again=True).files(like=path)
        if path.exists():
            draft = read_draft(path)
        else:
            draft = Draft.model_validate_json(earlier.store.get(old.draft))
            draft.plan = earlier.store.get(self.outcome.product or old.plan)
            self.launch.tell("Plan", f"{path} is gone, so it is read as {earlier.record.id} had it")
        request = PlanInputs(path, draft, earlier.store.get(old.ticket), old.ticket_source, out).request(self.launch)
        if result is None:
            request.unsettled, request.answers, request.assumed = old.unsettled, old.answers, old.assumed
        elif not (result.revised and result.findings_settled):
            request.unsettled = [*result.plan_findings]
            request.answers, request.assumed = result.answers, result.assumed
            # As a note they reach the reviewer too, who would ask again.
            answered = (one for one in result.plan_findings if one.id in result.answers.keys() - old.answers.keys())
            said = [
                f"{one.question}\n{'Assume' if one.id in result.assumed else 'My answer'}: {result.answers[one.id]}"
                for one in answered
            ]
            if text := "\n\n".join(filter(None, [*said, result.answer_text])):
                self.launch.store.notes.carry_over([Note(text=text, sent=datetime.now(UTC))])
        return request

    def _markdown(self) -> BaseModel:
        from burnish.runs.start.markdown import request_after  # YAML is slow to load.

        return request_after(self.earlier, self.now, self.launch, self.ledger)

    def _deliver(self, old: DeliverRequest) -> DeliverRequest:
        begun, result = EditResult.of(self.outcome), DeliverResult.of(self.outcome)
        edit = begun.request if begun else None
        if not edit and result and result.refined_plan:
            edit = old.edit.model_copy(update={"task": result.refined_plan})
        if edit and (revised := self.outcome.details.get("revised")):
            path = self.earlier.record.path_here(Path(revised))
            if self.earlier.record.may_read(path) and path.exists():
                edit = edit.model_copy(update={"task": self.earlier.store.put(read_draft(path).plan)})
        is_planned = old.is_planned or edit is not None
        return DeliverRequest(
            plan=old.plan if is_planned else self._plan(old.plan),
            edit=self._edit(edit or old.edit),
            review=self._review(lambda: old.review),
            is_planned=is_planned,
        )
