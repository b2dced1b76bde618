"""Showing a run until it ends or needs the user, and exiting with its status."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text
from typer import Exit

from burnish.cli.display.console import announce, say, stderr
from burnish.cli.display.screens import agent_line, curve, delay_line, show_run, spending, step_line
from burnish.cli.questions import ask_questions, can_ask
from burnish.core.progress import Status
from burnish.core.questions import AnswerSignal
from burnish.core.view import RunView
from burnish.runs import steering
from burnish.runs.following import Follower, glance
from burnish.runs.start.launch import Started
from burnish.store.runs import RunStore


@contextmanager
def progress_display() -> Iterator[Callable[[RunView], None]]:
    if not stderr.is_interactive:
        yield _PlainLines().show
        return
    spinner = Spinner("dots", style="cyan")
    with Live(console=stderr, transient=True, refresh_per_second=8) as live:
        yield lambda view: live.update(_picture(view, spinner))


def _picture(view: RunView, spinner: Spinner) -> Group:
    below = [*map(agent_line, view.agents), *curve(view)]
    delays = list(map(delay_line, view.delays))
    room = max(stderr.height - len(below) - 2 * len(delays) - 5, 3)
    lines = [*map(step_line, view.steps[-room:]), *below]
    for line in lines:
        line.truncate(stderr.width - 1, overflow="ellipsis")
    spinner.update(text=Text(f"{spending(view)}  (Ctrl-C detaches)", "dim"))
    return Group(Text(), *lines, *(piece for line in delays for piece in line.wrap(stderr, stderr.width)), spinner)


class _PlainLines:
    def __init__(self) -> None:
        self._said: set[str] = set()

    def show(self, view: RunView) -> None:
        for line in [*map(step_line, view.steps), *map(delay_line, view.delays)]:
            if line.plain not in self._said:
                self._said.add(line.plain)
                stderr.print(line)


INTERRUPTED = 130


def follow_from_the_start(started: Started, *, detach: bool, as_json: bool) -> NoReturn:
    announce(started.facts)
    follow(started.store, detach=detach, as_json=as_json)


def follow(store: RunStore, *, detach: bool, as_json: bool, may_ask: bool = True) -> NoReturn:
    if detach:
        show_run(glance(store), as_json=as_json)
        raise Exit
    follower = Follower(store)
    try:
        view = _until_it_needs_the_user(follower)
        if (
            view.status is Status.WAITING
            and may_ask
            and not as_json
            and can_ask()
            and (answers := ask_questions(steering.open_questions(store).questions))
        ):
            steering.answer(store, AnswerSignal(answers=answers), may_install=True)
            view = _until_it_needs_the_user(follower)
    except KeyboardInterrupt:
        say(f'Detached. The run goes on; "burnish attach {store.id}" follows it again.')
        if as_json and follower.view:
            show_run(follower.view, as_json=True)
        raise Exit(INTERRUPTED) from None
    show_run(view, as_json=as_json)
    raise Exit(view.status.exit_code)


def _until_it_needs_the_user(follower: Follower) -> RunView:
    with progress_display() as show:
        return follower.until_it_needs_the_user(show)
