"""The list of runs."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from cli.display import pieces
from cli.display.console import print_json, stdout
from domain.content.text import one_line
from domain.run.view import RunView

_UNLIMITED = 10_000


def show_list(
    views: Sequence[RunView], *, as_json: bool, with_repo: bool, if_empty: str = "There are no runs yet."
) -> None:
    if as_json:
        print_json([view.as_json() for view in views])
        return
    if not views:
        stdout.print(if_empty)
        return
    headings = ["RUN", "STATUS", "STARTED", "COST", "STEP", *["REPOSITORY"] * with_repo]
    table = Table(*headings, box=None, pad_edge=False, header_style="dim")
    for view in views:
        status, started = (
            Text(view.status, pieces.colour_of(view.status)),
            f"{view.started.astimezone():%Y-%m-%d %H:%M}",
        )
        cells = (view.run, status, started, view.usage.cost, one_line(view.step, 30), one_line(view.repo))
        table.add_row(*cells[: len(headings)])
    # At its own width and not the terminal's, so that no id or path is cut.
    table.width = stdout.measure(table, options=stdout.options.update_width(_UNLIMITED)).maximum
    stdout.print(table)
