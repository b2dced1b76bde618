"""From a run's state to the one view of it that the terminal, the JSON, the report and the Web UI all show."""

from burnish.content.text import storable
from burnish.core.progress import Outcome, Progress
from burnish.core.spend import usage_of
from burnish.core.view import Description, RunView
from burnish.store.runs import REPORT, RunStore
from burnish.workflows.registry import workflows_in


def stored_view(store: RunStore, state: Progress) -> RunView:
    record = store.record
    has_ended = isinstance(state, Outcome)
    view = RunView(
        **{name: value for name, value in state if name in RunView.model_fields},
        run=record.id,
        workflow=record.workflow,
        title=record.title,
        repo=storable(str((record.shipment or record.origin).root)),
        step="done" if has_ended else state.steps[-1].title if state.steps else "starting",
        report=store.address(REPORT) if has_ended and store.read(REPORT) is not None else None,
        usage=usage_of(store.spending().charges),
        ui_url=record.ui_url,
        continues=[link.run for link in record.chain],
        assumptions=[line for link in record.chain for line in link.assumptions],
        about=Description(questions=record.chain[-1].questions if record.chain else []),
        notes=store.notes.all(),
        started=record.started,
    )
    for workflow in workflows_in(state):
        if details := workflow.details.of(state):
            details.describe(view)
    view.yours = list(dict.fromkeys([*view.yours, *view.about.questions]))
    view.assumptions = list(dict.fromkeys(view.assumptions))
    return view
