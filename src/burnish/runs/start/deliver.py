"""Starting deliver."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from burnish.runs.start.edit import edit_request
from burnish.runs.start.launch import Launch, Started
from burnish.runs.start.plan import PlanInputs
from burnish.runs.start.review import dismissals_for
from burnish.runs.start.standard import find_standard
from burnish.workflows.deliver.models import DeliverRequest
from burnish.workflows.registry import DELIVER
from burnish.workflows.review_loop.record import ReviewRequest


def start_deliver(
    folder: Path, plan: Path, ticket: str, flags: Mapping[str, Any], *, out: Path | None = None
) -> Started:
    inputs = PlanInputs(plan, ticket, out)
    with Launch(DELIVER, inputs.text, folder, flags) as launch:
        launch.from_checkout()
        request = DeliverRequest(
            plan=inputs.request(launch),
            edit=edit_request(launch, inputs.text, inputs.ticket, from_plan=True),
            review=ReviewRequest(
                base=launch.origin.tree, standard=find_standard(launch), dismissals=dismissals_for(launch)
            ),
        )
        return launch.start(request, runs_commands=True)
