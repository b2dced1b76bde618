"""A review's findings as SARIF 2.1.0."""

import hashlib
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from burnish.content.text import printable
from burnish.core.progress import Status
from burnish.core.view import RunView
from burnish.errors import BurnishError
from burnish.workflows.review_loop.finding import Entry, State
from burnish.workflows.review_loop.record import ReviewResult

_LEVELS = {"blocker": "error", "major": "error", "minor": "warning", "nit": "note"}
# Viewers raise an alert for every result, so what was fixed or rejected is left to the report.
_STILL_THERE = (State.OPEN, State.PARKED, State.UNJUDGED, State.BELOW_FLOOR, State.PRE_EXISTING)


def as_sarif(view: RunView) -> dict[str, Any]:
    if not (review := ReviewResult.of(view)):
        raise BurnishError(f"SARIF is for the findings of a review loop, and {view.run} had none; use --format json")
    entries = [entry for entry in review.findings if entry.status in _STILL_THERE]
    rules = [
        {"id": name, "shortDescription": {"text": f"Review lens: {name}"}}
        for name in sorted({one.source for one in entries})
    ]
    run = {
        "tool": {"driver": {"name": "Burnish", "version": version("burnish"), "rules": rules}},
        "invocations": [{"executionSuccessful": view.status in (Status.PASSED, Status.FAILED)}],
        "results": [_result(entry) for entry in entries],
        "properties": {"run": view.run, "status": view.status, "tree": view.tree},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(entry: Entry) -> dict[str, Any]:
    place: dict[str, Any] = {"artifactLocation": {"uri": quote(entry.file.lstrip("/")), "uriBaseId": "%SRCROOT%"}}
    place["region"] = {"startLine": max(entry.line or 1, 1)}  # GitHub's code scanning requires one.
    text = printable("\n\n".join(filter(None, [entry.claim, entry.failure, entry.reason])))
    return {
        "ruleId": entry.source,
        "level": _LEVELS[entry.severity] if entry.status is State.OPEN else "note",
        # In a SARIF message, square brackets can make a link, and braces a placeholder.
        "message": {"text": text.replace("](", "\\](").replace("{", "{{").replace("}", "}}")},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"burnishFinding/v1": hashlib.sha256("\0".join(entry.identity).encode()).hexdigest()},
        "properties": {
            "id": entry.id,
            "status": entry.status,
            "severity": entry.severity,
            "reproduced": entry.reproduced,
        },
    }
