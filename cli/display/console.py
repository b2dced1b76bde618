"""The two streams, results to stdout and progress to stderr, and a run as they show it."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from rich.console import Console
from rich.text import Text

from burnish.content.text import count, one_line, printable
from burnish.core.progress import Status, Step
from burnish.core.questions import Question
from burnish.core.view import AgentStatus, RunView
from burnish.workflows.review_loop.record import Round

_STYLES = {"diff ": "bold", "+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}
_MARKS = {True: ("✓", "green"), False: ("✗", "red"), None: ("•", "yellow")}
_COLOURS = {Status.PASSED: "green", Status.FAILED: "red", Status.INCOMPLETE: "red", Status.RUNNING: "cyan"}
_BAR_WIDTH = 20
_MOST_STEPS = 8
_MOST_ITEMS = 10
_OUTPUT_LINES = 12
_LABEL_WIDTH = 11


def _console(*, stderr: bool) -> Console:
    # Never wrapped, so that a path or a command can be copied whole.
    colours = None if os.environ.get("NO_COLOR") else "auto"
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True, color_system=colours)  # type: ignore[arg-type]


stdout = _console(stderr=False)
stderr = _console(stderr=True)


def say(text: str) -> None:
    stderr.print(one_line(text))


def labelled(label: str, text: str, style: str = "") -> Text:
    return Text.assemble((label.ljust(_LABEL_WIDTH), "dim"), (one_line(text), style))


def announce(facts: Iterable[tuple[str, str]]) -> None:
    for label, text in facts:
        stderr.print(labelled(label, text, {"Run": "bold", "Warning": "yellow", "Left out": "yellow"}.get(label, "")))


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def show_patch(patch: bytes) -> None:
    """Byte for byte into a pipe, so that `git apply` takes it; coloured and harmless in a terminal."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(patch)
        return
    for line in patch_lines(patch.decode(errors="replace")):
        stdout.print(line)


def patch_lines(patch: str) -> Iterator[Text]:
    for line in printable(patch).splitlines():
        yield Text(line, next((style for start, style in _STYLES.items() if line.startswith(start)), ""))


def step_line(step: Step) -> Text:
    mark = _MARKS[step.ok] if step.result else ("▸", "cyan")
    return Text.assemble(mark, " ", one_line(step.title), (f"  {one_line(step.result)}" if step.result else "", "dim"))


def agent_line(agent: AgentStatus) -> Text:
    return Text.assemble(
        "    ", one_line(agent.title), (f"  turn {max(agent.turn, 1)}  ", "cyan"), (one_line(agent.action), "dim")
    )


def delay_line(delay: str) -> Text:
    return Text(f"! {one_line(delay)}", "yellow")


def rounds_of(view: RunView) -> list[Round]:
    return [Round(**one) for one in view.details.get("rounds", [])]


def curve(view: RunView) -> Iterator[Text]:
    """A bar for each round: solid for what was confirmed, light for the rest of what was raised."""
    rounds = [one for one in rounds_of(view) if one.finished or one.raised]
    most = max((max(one.raised, one.confirmed) for one in rounds), default=0)
    scale = min(2, _BAR_WIDTH / most) if most else 0
    for one in rounds:
        solid = max(round(one.confirmed * scale), min(one.confirmed, 1))
        light = max(round(one.raised * scale) - solid, 0)
        numbers = ", ".join(
            f"{getattr(one, name)} {name}" for name in ("raised", "new", "confirmed", "refuted", "fixed")
        )
        if (unraised := one.confirmed - one.raised) > 0:
            numbers += f" ({unraised} not from this round's reviewers)"
        yield Text.assemble(
            (f"round {one.round}".ljust(_LABEL_WIDTH), "dim"),
            ("█" * solid, "red"),
            (("░" * light).ljust(round(most * scale) - solid), "dim"),
            f"{'  ' if most else ''}{numbers}",
            ("  dry" if one.dry else "", "green"),
        )


def spending(view: RunView) -> str:
    minutes, seconds = divmod(max(int(((view.finished or datetime.now(UTC)) - view.started).total_seconds()), 0), 60)
    time = f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min {seconds} s"
    usage = view.usage
    return f"{usage.cost}, {count(usage.tokens, 'token')}, {count(usage.calls, 'call')}, {time.removeprefix('0 min ')}"


def colour_of(status: Status) -> str:
    return _COLOURS.get(status, "yellow")


def show_run(view: RunView, *, as_json: bool) -> None:
    if as_json:
        print_json(view.as_json())
        return
    for part in (_verdict, _story, _notes, _evidence, _assumed, _yours, _facts):
        if paragraph := list(part(view)):
            stdout.print(Text("\n").join([Text(), *paragraph]))


def question_lines(question: Question) -> Iterator[Text]:
    yield from _wrapped(f"{question.id}. {question.question}", "bold", hanging=4)
    is_diff = question.is_install
    described = patch_lines(question.description) if is_diff else _wrapped(question.description, "dim", margin=4)
    yield from (Text("    ") + line for line in described)
    for number, option in enumerate(question.options, start=1):
        mark = "  (recommended)" if option == question.recommended else ""
        yield Text.assemble(f"    {number}. {one_line(option)}", (mark, "green"))
    if question.recommended and question.recommended not in question.options:
        yield Text(f"    Recommended: {one_line(question.recommended)}", "green")


def _verdict(view: RunView) -> Iterator[Text]:
    status = (view.status.upper(), f"bold {colour_of(view.status)}")
    yield Text.assemble(status, "  ", (one_line(view.title), "bold"), (f"  {view.run}", "dim"))
    yield from _wrapped(view.verdict)
    yield from map(delay_line, [*view.delays, *(f"ignored {what}" for what in view.ignored)])


def _story(view: RunView) -> Iterator[Text]:
    if view.status.is_open or not rounds_of(view):
        yield from map(step_line, view.steps[-_MOST_STEPS:])
    yield from map(agent_line, view.agents)
    yield from curve(view)
    yield from _items("Found and fixed", [f"{name} {claim}" for name, claim in view.about.fixed.items()])


def _notes(view: RunView) -> Iterator[Text]:
    notes = [f"{'read' if note.read else 'not read'}: {note.gist or note.text}" for note in view.notes]
    yield from _items("Your notes", notes, 200)


def _evidence(view: RunView) -> Iterator[Text]:
    yield from _items("Evidence", view.evidence)
    if failed := view.failed_verify:
        lines = printable(failed.tail.replace("\r\n", "\n").replace("\r", "\n")).rstrip().splitlines()
        yield from (Text(f"    | {line}", "dim") for line in lines[-_OUTPUT_LINES:])


def _assumed(view: RunView) -> Iterator[Text]:
    yield from _items("Assumptions", view.assumptions, limit=None)
    if notes := view.about.unlisted_assumptions:
        yield Text("The implementer's notes", "bold")
        for line in notes.splitlines():
            yield from _wrapped(line)


def _yours(view: RunView) -> Iterator[Text]:
    yield from _items("Yours to decide", view.left)
    for question in view.asking.questions:
        yield from question_lines(question)


def _facts(view: RunView) -> Iterator[Text]:
    facts = {
        "Continues": ", ".join(view.continues),
        "Review": view.details.get("review"),
        "Revised": view.details.get("revised"),
        "Changed": view.changes,
        "Branch": view.branch,
        "Warning": view.branch_warning,
        "Report": view.report,
        "Web UI": view.ui_url,
        "Cost": spending(view),
    }
    yield from (labelled(label, str(text), "yellow" * (label == "Warning")) for label, text in facts.items() if text)
    if view.status is Status.RUNNING or view.next:
        yield labelled("Next", view.next or f"burnish attach {view.run}", "bold")


def _items(heading: str, items: Sequence[str], limit: int | None = 700) -> Iterator[Text]:
    if items:
        yield Text(heading, "bold")
    for item in items[:_MOST_ITEMS]:
        yield from _wrapped(f"- {one_line(item, limit)}", hanging=2)
    if len(items) > _MOST_ITEMS:
        yield Text(f"- and {len(items) - _MOST_ITEMS} more, in the report")


def _wrapped(text: str, style: str = "", hanging: int = 0, margin: int = 0) -> Iterator[Text]:
    """In a terminal, at word ends. Anywhere else a line stays whole, for grep."""
    line = Text(one_line(text), style)
    if line and not stdout.is_terminal:
        yield line
    elif line:
        for number, piece in enumerate(line.wrap(stdout, min(stdout.width, 120) - hanging - margin - 1)):
            yield Text(" " * hanging if number else "") + piece
