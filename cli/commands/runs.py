"""The commands that watch and steer runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cli.commands import options as o

commands = Typer()


@commands.command(epilog=o.example('burnish answer plan-export C1="Newest first" C2=2'))
def answer(
    run: o.Run,
    answers: Annotated[
        list[str] | None, Argument(metavar="ID=TEXT", help="An answer, or the number of an option.")
    ] = None,
    text: Annotated[str | None, Option("--text", metavar="TEXT", help="Free text. It ends the wait.")] = None,
    file: Annotated[Path | None, Option("--file", metavar="FILE", help="Lines of ID=TEXT, JSON, or free text.")] = None,
    accept_recommended: Annotated[
        bool, Option("--accept-recommended", help="Take the recommendation for the rest, marked as assumptions.")
    ] = False,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Answer a waiting run's questions.

    With no answers given, it asks them one by one.
    """
    from cli.answering import ask_questions, can_ask, given_answers
    from cli.following import follow
    from client import steering
    from client.lookup import find_run
    from domain.errors import BurnishError
    from domain.plan.answers import AnswerSignal

    signal, store = given_answers(answers or [], text, file, accept_recommended), find_run(run)
    if signal is None:
        questions = steering.open_questions(store).questions
        if not can_ask():
            ways = f'{questions[0].id}="...", --text, --file or --accept-recommended'
            raise BurnishError(f"no answers were given; pass {ways}")
        signal = AnswerSignal(answers=ask_questions(questions))
    steering.answer(store, signal)
    follow(store, detach=detach, as_json=json, may_ask=False)


@commands.command("list", epilog=o.example("burnish list --all"))
def list_runs(
    every: Annotated[bool, Option("--all", help="Every repository's runs.")] = False,
    repo: o.Repo = Path(),
    json: o.Json = False,
) -> None:
    """List this repository's runs, newest first.

    Outside a repository it lists them all.
    """
    from cli.display.run_list import show_list
    from client.inspection import views_of
    from client.lookup import is_in_a_repository, runs_in

    every = every or (repo == Path() and not is_in_a_repository(repo))
    show_list(views_of(runs_in(None if every else repo, everyones=every)), as_json=json, with_repo=every)


@commands.command(epilog=o.example("burnish status edit-add-json --json"))
def status(run: o.OptionalRun = None, repo: o.Repo = Path(), json: o.Json = False) -> None:
    """Show where a run is, and why if it is not moving."""
    from cli.display.screens import show_run
    from client.inspection import view_of
    from client.lookup import find_run

    show_run(view_of(find_run(run, repo)), as_json=json)


@commands.command(epilog=o.example("burnish attach edit-add-json"))
def attach(run: o.OptionalRun = None, repo: o.Repo = Path(), detach: o.Detach = False, json: o.Json = False) -> None:
    """Follow a run until it ends or needs you.

    Ctrl-C detaches again, and the run goes on.
    """
    from cli.following import follow
    from client.lookup import find_run

    follow(find_run(run, repo), detach=detach, as_json=json)


@commands.command(epilog=o.example("burnish cancel edit-add-json"))
def cancel(
    run: o.Run,
    force: Annotated[
        bool, Option("--force", help="End a run that no worker can move, at its last checkpoint.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Stop a run, and deliver its work so far."""
    from cli.display.console import say
    from cli.display.screens import show_run
    from client import steering
    from client.lookup import find_run

    view, had_ended = steering.cancel(find_run(run), force=force)
    if had_ended:
        say(f"{view.run} had ended already.")
    elif view.status.is_open:
        say("The cancellation is recorded, and takes effect as soon as a worker takes the run.")
        say(f'"burnish cancel {view.run} --force" ends it without one.')
    show_run(view, as_json=json)


@commands.command(epilog=o.example("burnish resume edit-add-json --budget 20", "burnish resume"))
def resume(
    run: Annotated[str | None, Argument(metavar="RUN", help="Default: every open run, without following.")] = None,
    budget: Annotated[float | None, Option(metavar="USD", help="The run's new total budget.")] = None,
    max_tokens: o.MaxTokens = None,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Go on after a pause, a crash or a reboot.

    A paused run goes on with this shell's API key, and redoes nothing.
    """
    from cli.display.console import say
    from cli.display.run_list import show_list
    from cli.following import follow
    from client import steering
    from client.lookup import find_run
    from domain.errors import BurnishError

    if run is not None:
        store = find_run(run)
        steering.resume(store, budget=budget, max_tokens=max_tokens)
        follow(store, detach=detach, as_json=json)
    if budget is not None or max_tokens is not None:
        raise BurnishError("a new limit is for one run; name the run")
    views, faults, elsewhere = steering.resume_all()
    if elsewhere:
        say(f"{elsewhere} more may be open on another Temporal server.")
    if views or not faults:
        show_list(views, as_json=json, with_repo=True, if_empty="There are no open runs.")
    if faults:
        raise BurnishError("; ".join(f"{name} was not resumed: {error}" for name, error in faults.items()))
