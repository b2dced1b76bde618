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
    from cli import control
    from cli.answering import given_answers
    from cli.lookup import find_run

    signal = given_answers(answers or [], text, file, accept_recommended)
    control.answer(find_run(run), signal, detach=detach, as_json=json)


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
    from cli.inspection import views_of
    from cli.lookup import is_in_a_repository, runs_in

    every = every or (repo == Path() and not is_in_a_repository(repo))
    show_list(views_of(runs_in(None if every else repo)), as_json=json, with_repo=every)


@commands.command(epilog=o.example("burnish status edit-add-json --json"))
def status(run: o.OptionalRun = None, repo: o.Repo = Path(), json: o.Json = False) -> None:
    """Show where a run is, and why if it is not moving."""
    from cli.display.screens import show_run
    from cli.inspection import view_of
    from cli.lookup import find_run

    show_run(view_of(find_run(run, repo)), as_json=json)


@commands.command(epilog=o.example("burnish attach edit-add-json"))
def attach(run: o.OptionalRun = None, repo: o.Repo = Path(), detach: o.Detach = False, json: o.Json = False) -> None:
    """Follow a run until it ends or needs you.

    Ctrl-C detaches again, and the run goes on.
    """
    from cli.following import follow
    from cli.lookup import find_run

    follow(find_run(run, repo), detach=detach, as_json=json)


@commands.command(epilog=o.example("burnish cancel edit-add-json"))
def cancel(run: o.Run, json: o.Json = False) -> None:
    """Stop a run, and deliver its work so far."""
    from cli import control
    from cli.lookup import find_run

    control.cancel(find_run(run), as_json=json)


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
    from cli import control
    from cli.lookup import find_run

    limits = control.raised_limits(budget, max_tokens)
    if run is None:
        control.resume_all(limits, as_json=json)
    else:
        control.resume(find_run(run), limits, detach=detach, as_json=json)
