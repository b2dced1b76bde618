"""Lists: of runs, of what they cost, of workflows and their steps, and of dismissals."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from burnish.cli.display.console import colour_of, labelled, print_json, stdout
from burnish.content.text import count, one_line, storable
from burnish.core.view import RunView
from burnish.runs.results import Spend, Sum
from burnish.workflows.markdown.graph import Graph, mermaid, outline
from burnish.workflows.review_loop.dismissals import Dismissal

if TYPE_CHECKING:  # It loads all that starts a run, for which `list` has no use.
    from burnish.runs.start.markdown import Listed


def show_list(
    views: Sequence[RunView], *, as_json: bool, with_repo: bool, if_empty: str = "There are no runs yet."
) -> None:
    if as_json:
        print_json([view.as_json() for view in views])
    elif views:
        print_table(["RUN", "STATUS", "STARTED", "COST", "STEP", *["REPOSITORY"] * with_repo], map(_row, views))
    else:
        stdout.print(if_empty)


def _row(view: RunView) -> list[object]:
    status, started = Text(view.status, colour_of(view.status)), f"{view.started.astimezone():%Y-%m-%d %H:%M}"
    return [view.run, status, started, view.usage.cost, one_line(view.step, 30), view.repo]


def show_spend(spend: Spend, *, as_json: bool) -> None:
    if as_json:
        print_json(spend.model_dump(mode="json"))
        return
    since = f" since {spend.since.astimezone():%Y-%m-%d %H:%M}" if spend.since else ""
    stdout.print(f"{spend.cost} in {count(spend.calls, 'call')}{since}", style="bold")
    if spend.unpriced_calls:
        stdout.print(f"That leaves out {count(spend.unpriced_calls, 'call')} whose price is unknown.")
    for by in ("day", "repository", "workflow", "model") if spend.calls else ():
        sums: dict[str, Sum] = getattr(spend, f"by_{by}")
        most, width = max(one.cost_usd or 0 for one in sums.values()) or 1, max(map(len, sums))
        stdout.print(f"\n{by.upper()}", style="dim")
        for name, one in sums.items():
            bar = "█" * round((one.cost_usd or 0) / most * 24)
            cost = "unknown" if one.unpriced_calls == one.calls else one.cost
            stdout.print(Text.assemble(f"{one_line(name):{width}} {cost:>9} ", (bar, "cyan")))


def show_graph(graph: Graph, file: Path, *, as_json: bool) -> None:
    diagram = "\n".join(mermaid(graph))
    if as_json:
        facts = graph.model_dump(mode="json", exclude={"scripts"}) | {"entry_step": graph.entry.name}
        print_json(facts | {"file": storable(str(file)), "mermaid": diagram, "warnings": list(graph.warnings())})
        return
    facts = {"Workflow": f"{graph.name} ({file})", "Task": one_line(graph.task, 200), "Workdir": graph.cwd}
    stdout.print(Text("\n").join(labelled(label, text) for label, text in facts.items() if text))
    for warning in graph.warnings():
        stdout.print(labelled("Warning", warning))
    stdout.print("\n".join(["", *outline(graph), "", "```mermaid", diagram, "```"]))


def show_workflows(groups: Mapping[str, Sequence["Listed"]], *, as_json: bool) -> None:
    if as_json:
        print_json({kind: [entry.model_dump() for entry in entries] for kind, entries in groups.items()})
        return
    for kind, entries in groups.items():
        stdout.print(kind.upper(), style="dim")
        for entry in entries:
            usage = [f"-e {one.name}=" if one.default is None else f"[-e {one.name}=]" for one in entry.parameters]
            stdout.print(Text.assemble((one_line(entry.name), "bold"), " ".join(["", *usage])))
            stdout.print(f"    {one_line(entry.fault or entry.description)}", style="red" if entry.fault else "")
            stdout.print(f"    {one_line(entry.file)}", style="dim")
        stdout.print()


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headings, box=None, header_style="dim", pad_edge=False)
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else one_line(str(cell)) for cell in row[: len(headings)]))
    # At its own width and not the terminal's, so that no id or path is cut.
    table.width = stdout.measure(table, options=stdout.options.update_width(10_000)).maximum
    stdout.print(table)


def show_dismissals(dismissals: Sequence[Dismissal], state: str, *, as_json: bool) -> None:
    if as_json:
        print_json([one.model_dump(mode="json", exclude={"places"}) for one in dismissals])
        return
    stdout.print(f"{count(len(dismissals), 'dismissal')} {state}.")
    for one in dismissals:
        stdout.print(one_line(f"{one.id} {one.path} ({one.severity}): {one.claim}"))
        stdout.print(f"  {one.finding} of {one.run}, {one.when.astimezone():%Y-%m-%d}. {one_line(one.why)}".rstrip())
