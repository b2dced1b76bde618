"""A review's findings as SARIF 2.1.0, in the form by which GitHub knows an alert again."""

from collections import Counter
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from burnish.content.markdown import harmless
from burnish.content.text import printable
from burnish.core.progress import Status
from burnish.core.view import RunView
from burnish.environment import redact
from burnish.errors import BurnishError
from burnish.git.clone import Clone
from burnish.git.packs import fetch_checkpoints
from burnish.git.tree import Tree
from burnish.store.runs import RunStore
from burnish.workflows.review_loop.activities import text_at
from burnish.workflows.review_loop.finding import INHERITED, Entry, State
from burnish.workflows.review_loop.record import ReviewResult
from burnish.workflows.review_loop.submissions import WHOLE_CHANGE

_LEVELS = {"blocker": "error", "major": "error", "minor": "warning", "nit": "note"}
# Viewers raise an alert for every result, so what was fixed or rejected is left to the report.
_STILL_THERE = (State.OPEN, State.PARKED, State.UNJUDGED, State.BELOW_FLOOR, State.PRE_EXISTING)


_RULE = {
    "id": "burnish/finding",  # One for all: which reviewer raises a fault first, and how gravely, differs between runs.
    "name": "Finding",
    "shortDescription": {"text": "A finding of Burnish's review"},
    "fullDescription": {"text": "A model raised this in a review, and another tried to refute it."},
    "help": {"text": "Mend it, or dismiss it with `burnish decide --share`."},
}


def as_sarif(store: RunStore, view: RunView) -> dict[str, Any]:
    if not (review := ReviewResult.of(view)):
        raise BurnishError(f"SARIF is for the findings of a review loop, and {view.run} had none; use --format json")
    fetch_checkpoints(store, [view.tree])
    tree, seen, results = Tree(Clone(store.record.origin.git_dir), view.tree), Counter[str](), []
    for entry in review.having(*_STILL_THERE):
        if entry.source == INHERITED and entry.status is not State.OPEN:
            continue
        if entry.path == WHOLE_CHANGE:
            entry.path = next(iter(review.coverage.reviewed), ".")
        seen[key := entry.place_key(text_at(tree, entry.file), entry.line)] += 1
        results.append(_result(entry, f"{key}:{seen[key]}"))
    run = {
        "tool": {"driver": {"name": "Burnish", "version": version("burnish"), "rules": [_RULE]}},
        "invocations": [{"executionSuccessful": view.status in (Status.PASSED, Status.FAILED)}],
        "results": results,
        "properties": {"run": view.run, "status": view.status, "tree": view.tree},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(entry: Entry, fingerprint: str) -> dict[str, Any]:
    place: dict[str, Any] = {"artifactLocation": {"uri": quote(entry.file.lstrip("/")), "uriBaseId": "%SRCROOT%"}}
    place["region"] = {"startLine": max(entry.line or 1, 1)}  # GitHub's code scanning requires one.
    text = harmless(redact(printable("\n\n".join(filter(None, [entry.claim, entry.failure, entry.reason])))))
    return {
        "ruleId": _RULE["id"],
        "level": _LEVELS[entry.severity] if entry.status is State.OPEN else "note",
        # In a SARIF message, square brackets can make a link, and braces a placeholder.
        "message": {"text": text.replace("](", "\\](").replace("{", "{{").replace("}", "}}")},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},  # The only one that GitHub reads.
        "properties": entry.model_dump(mode="json", include={"id", "status", "severity", "source", "reproduced"}),
    }
