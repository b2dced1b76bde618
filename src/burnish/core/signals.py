"""The signals that steer a run, and how often a worker must show that it is alive."""

from datetime import timedelta
from typing import NamedTuple

from pydantic import ValidationError

from burnish.content.text import one_line


class SignalForm(NamedTuple):
    name: str
    example: str
    fields: dict[str, str]
    """What each one should be."""

    def malformed(self, error: ValidationError) -> str:
        field = next((str(part) for part in error.errors()[0]["loc"]), None)
        if field is None:
            fault = "it should be one JSON object"
        elif field in self.fields:
            fault = f'"{field}" should be {self.fields[field]}'
        else:
            fault = f'"{one_line(field, 30)}" is not one of {", ".join(self.fields)}'
        return f"a malformed {self.name}: {fault}, as in `{self.example}`"


ANSWER = SignalForm(
    "answer",
    '{"answers": {"C1": "2"}}',
    {"answers": "an object with a text for each question's id", "text": "text", "accept_recommended": "true or false"},
)
RESUME = SignalForm(
    "resume", '{"budget": 20}', {"budget": "a number of dollars above 0", "max_tokens": "a whole number above 0"}
)


HEARTBEAT_INTERVAL = timedelta(seconds=1)
CLOUD_HEARTBEAT_INTERVAL = timedelta(seconds=10)
"""Temporal Cloud bills each heartbeat as an action."""
HEARTBEATS_MISSED = 6
HEARTBEAT_TIMEOUT = HEARTBEAT_INTERVAL * HEARTBEATS_MISSED
WORKFLOW_TASK_TIMEOUT = timedelta(seconds=6)

STATUS_ATTRIBUTE = "BurnishStatus"
