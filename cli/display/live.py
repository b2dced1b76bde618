"""Showing a run as it goes: redrawn in place in a terminal, and as plain lines anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from cli.display import pieces
from cli.display.console import stderr
from domain.run.view import RunView


@contextmanager
def progress_display() -> Iterator[Callable[[RunView], None]]:
    if not stderr.is_interactive:
        yield _PlainLines().show
        return
    spinner = Spinner("dots", style="cyan")
    with Live(console=stderr, transient=True, refresh_per_second=8) as live:
        yield lambda view: live.update(_picture(view, spinner))


def _picture(view: RunView, spinner: Spinner) -> Group:
    below = [*map(pieces.agent_line, view.agents), *pieces.curve(view)]
    delays = list(map(pieces.delay_line, view.delays))
    room = max(stderr.height - len(below) - 2 * len(delays) - 5, 3)
    lines = [*map(pieces.step_line, view.steps[-room:]), *below]
    for line in lines:
        line.truncate(stderr.width - 1, overflow="ellipsis")
    spinner.update(text=Text(f"{pieces.spending(view)}  (Ctrl-C detaches)", "dim"))
    return Group(Text(), *lines, *(piece for line in delays for piece in line.wrap(stderr, stderr.width)), spinner)


class _PlainLines:
    def __init__(self) -> None:
        self._said: set[str] = set()

    def show(self, view: RunView) -> None:
        for line in [*map(pieces.step_line, view.steps), *map(pieces.delay_line, view.delays)]:
            if line.plain not in self._said:
                self._said.add(line.plain)
                stderr.print(line)
