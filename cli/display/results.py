"""What a run has left, as the commands show it: transcripts, SARIF, and what was published or cleaned."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from rich.console import Console
from rich.text import Text
from typer import confirm

from burnish.activities.agent_scope import Conversation
from burnish.cli.display.console import labelled, print_json, say, stderr, stdout
from burnish.content.ids import Ref
from burnish.content.markdown import harmless
from burnish.content.text import count, listing, one_line, printable, slugify
from burnish.core.messages import Block, Message
from burnish.core.progress import Status
from burnish.core.view import RunView
from burnish.environment import redact
from burnish.errors import BurnishError
from burnish.git.clone import Clone, Tree
from burnish.git.packs import fetch_checkpoints
from burnish.runs.results import AppliedBranch, GoneRepository
from burnish.store.runs import RunStore, agent_statuses
from burnish.workflows.review_loop.activities import text_at
from burnish.workflows.review_loop.finding import INHERITED, Entry, State
from burnish.workflows.review_loop.record import ReviewResult
from burnish.workflows.review_loop.submissions import WHOLE_CHANGE

if TYPE_CHECKING:  # They load all that starts a run.
    from burnish.runs.commenting import Commented
    from burnish.runs.publishing import Published


def print_transcripts(store: RunStore, wanted: str | None) -> None:
    agents = agent_statuses(store)
    if not agents:
        raise BurnishError(f'{store.id} has no messages: no agent has started, or "burnish clean" has freed them')
    name = slugify((wanted or "").removeprefix(f"{store.id}/"), 200)
    if not (matching := [one for one in agents if name in slugify(one.name, 200)]):
        raise BurnishError(f'{store.id} has no agent "{wanted}"; it has {listing([one.name for one in agents], 30)}')
    for agent in [one for one in matching if slugify(one.name, 200) == name] or matching:
        stdout.print(Text(f"===== {agent.name} =====", "bold magenta"))
        for message in _messages(Conversation(store), agent.head):
            for block in message["content"]:
                label, text = _describe(block, message["role"])
                stdout.print(Text(f"--- {printable(label)}", "bold cyan"))
                stdout.print(Text(printable(text).rstrip() + "\n"))


def _messages(conversation: Conversation, head: Ref) -> Iterator[Message]:
    """With the conversations that this one took over from, whose opening it shares."""
    messages = conversation.messages(head)
    if len(messages) > 2 and "continues" in messages[2]:
        yield from _messages(conversation, messages[2]["continues"])
        del messages[:2]
    yield from messages


def _describe(block: Block, role: str) -> tuple[str, str]:
    if block["type"] == "tool_use":
        given = block["input"].items() if isinstance(block["input"], dict) else []
        lines = [
            f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)}"
            for key, value in given
        ]
        return f"{role} calls {block['name']}", "\n".join(lines)
    if block["type"] == "tool_result":
        return "tool error" if block.get("is_error") else "tool result", block["content"]
    label = role if block["type"] == "text" else f"{role}, {block['type']}"
    return label, block.get("text") or block.get("thinking") or ""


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


def show_published(done: "Published", *, as_json: bool) -> None:
    for warning in done.warnings:
        say(warning)
    if as_json:
        print_json(done.model_dump())
        return
    push, open_, edit = ("Would push", "Would open", "Would edit") if done.dry_run else ("Pushed", "Opened", "Updated")
    for commit in done.commits:
        stdout.print(labelled(push, commit))
    kind = "a draft" if done.draft else "a pull request"
    stdout.print(labelled(open_ if done.is_new else edit, f"{kind}, {done.remote}/{done.branch} into {done.base}"))
    stdout.print(f"\n{done.title}\n\n{done.body}" if done.dry_run else done.url)


def comment_after(store: RunStore, repo: Path, *, dry_run: bool, as_json: bool) -> None:
    """The review's verdict stays its exit code, whatever becomes of this."""
    from burnish.runs.commenting import comment

    try:
        show_commented(comment(store, repo, dry_run=dry_run), stderr if as_json else stdout)
    except BurnishError as error:
        say(f'The findings were not posted: {error}. "burnish comment {store.id}" tries again.')


def show_commented(done: "Commented", console: Console = stdout, *, as_json: bool = False) -> None:
    if as_json:
        print_json(done.model_dump())
        return
    if done.dry_run:
        for text in (done.summary, *(f"{one['path']}:{one['line']}\n{one['body']}" for one in done.comments)):
            console.print(f"\n{text}")
    posted = f"the summary and {count(len(done.comments), 'new comment')} on {done.commit[:10]} of {done.url}"
    earlier = f"; {done.already_posted} posted before" * bool(done.already_posted)
    console.print(labelled("Would post" if done.dry_run else "Posted", posted + earlier))
    for url in done.resolved:
        console.print(labelled("Mended", f"{url} (its thread {'would be' if done.dry_run else 'is'} resolved)"))
    for warning in done.warnings:
        say(warning)


def show_cleaned(stores: Sequence[RunStore], freed_bytes: int) -> None:
    still_open = [store.id for store in stores if not store.is_closed]
    freed = f"Freed {freed_bytes / 1024 / 1024:.1f} MB from {count(len(stores) - len(still_open), 'closed run')}."
    left = f" Left alone, still open: {listing(still_open)}." if still_open else ""
    stdout.print(f"{freed} Reports and results are kept.{left}")


def offer_to_remove(branches: Sequence[AppliedBranch], gone: Sequence[GoneRepository], *, is_agreed: bool) -> None:
    offers: list[tuple[str, Sequence[AppliedBranch | GoneRepository]]] = [
        (f"{count(one.runs, 'run')} and {one.size / 1024 / 1024:.1f} MB of {one.root}, which is gone", [one])
        for one in gone
    ]
    if branches:
        names = listing([one.name for one in branches])
        offers.append((f"{count(len(branches), 'applied branch', 'applied branches')}: {names}", branches))
    if gone and not is_agreed:
        say('If a repository has only moved, run "burnish list" there, and it keeps its runs.')
    for what, things in offers:
        if is_agreed or (sys.stdin.isatty() and confirm(one_line(f"Remove {what}?"), err=True)):
            for thing in things:
                thing.remove()
            stdout.print(one_line(f"Removed {what}."))
        elif not sys.stdin.isatty():
            stdout.print(one_line(f"With --yes it also removes {what}."))
