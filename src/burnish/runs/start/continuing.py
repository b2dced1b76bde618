"""Starting a run from where a closed one ended."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from burnish.content.ids import trees_in
from burnish.content.text import headline
from burnish.core.record import Note, note_text
from burnish.errors import BurnishError
from burnish.git.packs import fetch_checkpoints
from burnish.runs.start.launch import Launch, Started
from burnish.runs.start.previous_run import PreviousRun, UnknownRequest
from burnish.runs.start.review import confine_pull_request, dismissals_for
from burnish.runs.start.standard import find_standard
from burnish.runs.start.tasks import PlanInputs
from burnish.workflows.deliver.models import DeliverRequest, DeliverResult
from burnish.workflows.refine_plan.models import PlanRequest, PlanResult
from burnish.workflows.registry import DELIVER, EDIT, MARKDOWN, PLAN, REVIEW, WORKFLOWS, Registered
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewRequest, ReviewResult, Terms
from burnish.workflows.reviewed_edit.models import EditRequest, EditResult


def continue_run(
    earlier: PreviousRun,
    folder: Path,
    text: str | None,
    flags: Mapping[str, Any],
    *,
    ledger: Sequence[Entry] | None = None,
) -> Started:
    """`ledger` takes the place of the earlier run's findings."""
    record, texts = earlier.record, [] if text is None else [note_text(text)]
    with Launch(WORKFLOWS[record.workflow], record.title, earlier.place(folder), flags) as launch:
        fetch_checkpoints(earlier.store, trees_in(earlier.link))
        launch.from_run(record, earlier.link, base=earlier.base)
        notes = [*earlier.store.notes.all(), *(Note(text=one, sent=datetime.now(UTC)) for one in texts)]
        for note in notes:
            launch.store.notes.add(note)
        launch.notes_read = earlier.outcome.notes_read
        launch.shown |= {"Added": text} if text else {}
        request = Continuation(launch, earlier, notes, ledger).request()
        fetch_checkpoints(earlier.store, trees_in(request))
        earlier.store.copy_texts(request.model_dump_json(), to=launch.store)
        return launch.start(request, runs_commands=launch.workflow.changes_code)


class Continuation:
    """The earlier run's request, moved on to where that run got. Rules and commands are read afresh."""

    def __init__(self, launch: Launch, earlier: PreviousRun, notes: list[Note], ledger: Sequence[Entry] | None) -> None:
        self.launch, self.earlier, self.ledger = launch, earlier, ledger
        self.outcome = earlier.outcome
        self.unread = notes[launch.notes_read :]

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
        if last and last.verify and (last.verify.command != verify or is_moved):
            last = last.model_copy(update={"verify": None})
        is_unchanged = launch.origin.tree in (last and last.tree, self.earlier.outcome.tree)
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
        launch, tree = self.launch, self.earlier.outcome.tree
        result = ReviewResult.of(self.outcome)
        old = result or first_request()
        if launch.workflow is REVIEW and tree == old.base and not self.unread:
            raise BurnishError(
                f"the fixes of {self.earlier.record.id} undid the whole change, so there is nothing to review; "
                "dismiss its findings with burnish decide, or say what the change is for with review-loop --intent"
            )
        findings = self.ledger or (result.ledger_for_later(tree) if result else old.findings)
        ledger = Ledger(floor=launch.settings.min_severity, entries=list(findings))
        last_seen = result.rounds[-1].tree_after if result and result.rounds else self.earlier.record.starting_tree
        ledger.carry_over(tree_changed=tree != last_seen)
        terms = {name: getattr(old, name) for name in Terms.model_fields}
        request = ReviewRequest(
            **terms, standard=find_standard(launch), findings=ledger.entries, dismissals=dismissals_for(launch, tree)
        )
        if request.is_pull_request:
            confine_pull_request(launch, request, is_verify_asked_for=True)
        return request

    def _plan(self, old: PlanRequest) -> PlanRequest:
        result, revised = PlanResult.of(self.outcome), self.outcome.details.get("revised")
        path, ticket = Path(revised or old.plan_path), self.earlier.store.get(old.ticket)
        path, out = map(self.earlier.path_here, (path, old.out))
        request = PlanInputs(path, old.ticket_source, out, ticket_text=ticket).request(self.launch)
        if result is None:
            request.unsettled, request.answers, request.assumed = old.unsettled, old.answers, old.assumed
        elif not (result.revised and result.findings_settled):
            request.unsettled, request.answers, request.assumed = (
                [*result.plan_findings],
                result.answers,
                result.assumed,
            )
            # As notes they reach the reviewer too, who would ask again.
            answered = (one for one in result.plan_findings if one.id in result.answers.keys() - old.answers.keys())
            said = [
                f"{one.question}\n{'Assume' if one.id in result.assumed else 'My answer'}: {result.answers[one.id]}"
                for one in answered
            ]
            for text in filter(None, [*said, result.answer_text]):
                self.launch.store.notes.add(Note(text=text, sent=datetime.now(UTC)))
        return request

    def _markdown(self) -> BaseModel:
        from burnish.runs.start.markdown import request_after  # YAML is slow to load.

        return request_after(self.earlier, self.launch, self.ledger)

    def _deliver(self, old: DeliverRequest) -> DeliverRequest:
        begun, result = EditResult.of(self.outcome), DeliverResult.of(self.outcome)
        edit = begun.request if begun else None
        if not edit and result and result.refined_plan:
            edit = old.edit.model_copy(update={"task": result.refined_plan})
        is_planned = old.is_planned or edit is not None
        return DeliverRequest(
            plan=old.plan if is_planned else self._plan(old.plan),
            edit=self._edit(edit or old.edit),
            review=self._review(lambda: old.review),
            is_planned=is_planned,
        )
