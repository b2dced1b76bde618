"""The screen that a run ends on, which is also its status."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from cli.display import pieces
from cli.display.console import labelled, print_json, stdout
from domain.content.text import headline, one_line, printable
from domain.deliver import failed_verify, without_output
from domain.edit.details import EditResult
from domain.plan.answers import Question
from domain.plan.details import Asking, PlanDetails
from domain.run import Status
from domain.run.view import RunView

_MOST_STEPS = 8
_MOST_ITEMS = 10
_OUTPUT_LINES = 12


def show_run(view: RunView, *, as_json: bool) -> None:
    if as_json:
        print_json(view.as_json())
        return
    for paragraph in map(
        list, (_verdict(view), _story(view), _notes(view), _evidence(view), _assumed(view), _yours(view), _facts(view))
    ):
        if paragraph:
            stdout.print(Text("\n").join([Text(), *paragraph]))


def question_lines(question: Question) -> Iterator[Text]:
    yield from _wrapped(f"{question.id}. {question.question}", "bold", hanging=4)
    yield from (Text("    ") + line for line in _wrapped(question.description, "dim", margin=4))
    for number, option in enumerate(question.options, start=1):
        yield Text.assemble(
            f"    {number}. {one_line(option)}",
            ("  (recommended)" if option == question.recommended else "", "green"),
        )
    if question.recommended and question.recommended not in question.options:
        yield Text(f"    Recommended: {one_line(question.recommended)}", "green")


def _verdict(view: RunView) -> Iterator[Text]:
    yield Text.assemble(
        (view.status.upper(), f"bold {pieces.colour_of(view.status)}"),
        "  ",
        (one_line(view.title), "bold"),
        (f"  {view.run}", "dim"),
    )
    yield from _wrapped(without_output(view.summary, view.details))  # That is shown below, as lines.
    yield from map(pieces.delay_line, [*view.delays, *(f"ignored {what}" for what in view.ignored)])


def _story(view: RunView) -> Iterator[Text]:
    if view.status.is_open or not pieces.rounds_of(view):
        yield from map(pieces.step_line, view.steps[-_MOST_STEPS:])
    yield from map(pieces.agent_line, view.agents)
    yield from pieces.curve(view)


def _notes(view: RunView) -> Iterator[Text]:
    yield from _items("Your notes", [f"{'read' if note.read else 'not read'}: {note.text}" for note in view.notes], 200)


def _evidence(view: RunView) -> Iterator[Text]:
    yield from _items("Evidence", view.evidence)
    if failed := failed_verify(view.details):
        lines = printable(failed.tail.replace("\r\n", "\n").replace("\r", "\n")).rstrip().splitlines()
        yield from (Text(f"    | {line}", "dim") for line in lines[-_OUTPUT_LINES:])


def _assumed(view: RunView) -> Iterator[Text]:
    if not (edit := EditResult.within(view.details)) or not edit.versions:
        return
    yield from _items("Assumptions", edit.assumptions, limit=None)
    if (first := edit.versions[0]).assumptions is None and first.notes != headline(first.notes):
        yield Text("The implementer's notes", "bold")
        for line in first.notes.splitlines():
            yield from _wrapped(line)


def _yours(view: RunView) -> Iterator[Text]:
    yield from _items("Yours to decide", view.yours)
    for question in asking.questions if (asking := Asking.within(view.details)) else []:
        yield from question_lines(question)


def _facts(view: RunView) -> Iterator[Text]:
    plan = PlanDetails.within(view.details)
    facts = {
        "Continues": ", ".join(view.continues),
        "Review": plan and plan.review,
        "Revised": plan and plan.revised,
        "Branch": view.branch,
        "Warning": view.branch_warning,
        "Report": view.report,
        "Web UI": view.ui_url,
        "Cost": pieces.spending(view),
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
