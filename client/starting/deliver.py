"""Starting deliver."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from client.starting.dismissals import dismissals_for
from client.starting.edit import edit_request
from client.starting.launch import Launch
from client.starting.plan import PlanInputs
from client.starting.standard import find_standard
from client.starting.started import Started
from domain.deliver import DeliverRequest
from domain.review.request import ReviewRequest


def start_deliver(
    folder: Path, plan: Path, ticket: str, flags: Mapping[str, Any], *, out: Path | None = None
) -> Started:
    inputs = PlanInputs(plan, ticket, out)
    with Launch("Deliver", "deliver", inputs.text, folder, flags) as launch:
        launch.from_checkout()
        request = DeliverRequest(
            plan=inputs.request(launch),
            edit=edit_request(launch, inputs.text, inputs.ticket, from_plan=True),
            review=ReviewRequest(
                base=launch.origin.tree, standard=find_standard(launch), dismissals=dismissals_for(launch)
            ),
        )
        return launch.start(request, runs_commands=True)
