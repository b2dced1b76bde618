"""The list of runs."""

from collections.abc import Sequence

from rich.text import Text

from cli.display import pieces
from cli.display.console import print_json, stdout
from domain.content.text import one_line
from domain.run.view import RunView


def show_list(
    views: Sequence[RunView], *, as_json: bool, with_repo: bool, if_empty: str = "There are no runs yet."
) -> None:
    if as_json:
        print_json([view.as_json() for view in views])
        return
    if not views:
        stdout.print(if_empty)
        return
    rows = [["RUN", "STATUS", "STARTED", "COST", "STEP", "REPOSITORY"]]
    for view in views:
        started = f"{view.started.astimezone():%Y-%m-%d %H:%M}"
        rows.append(
            [
                view.run,
                view.status,
                started,
                view.usage.cost,
                one_line(view.step, 30),
                one_line(view.repo),
            ]
        )
    if not with_repo:
        rows = [row[:-1] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, status in zip(rows, [None, *(view.status for view in views)], strict=True):
        cells = [Text(cell.ljust(width), "" if status else "dim") for cell, width in zip(row, widths, strict=True)]
        if status:
            cells[1].stylize(pieces.colour_of(status))
        line = Text("  ").join(cells)
        line.rstrip()
        stdout.print(line)
