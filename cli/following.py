"""Showing a run until it ends or needs the user, and exiting with its status."""

from typing import NoReturn

from typer import Exit

from adapters.storage.runs import RunStore
from cli.answering import ask_questions, can_ask
from cli.display.console import announce, say
from cli.display.live import progress_display
from cli.display.screens import show_run
from client import steering
from client.following import Follower, glance
from client.starting.started import Started
from domain.plan.answers import AnswerSignal
from domain.run import Status
from domain.run.view import RunView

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
            steering.answer(store, AnswerSignal(answers=answers))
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
