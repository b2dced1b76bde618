"""The commands that watch runs, steer them and take them further."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option, Typer

from burnish.cli.commands.options import (
    COMMANDS,
    EDITING,
    REVIEWING,
    SPENDING,
    Detach,
    Json,
    MaxTokens,
    OptionalRun,
    Repo,
    Run,
    example,
    find_run,
    starts_a_run,
)
from burnish.errors import BurnishError

if TYPE_CHECKING:
    from burnish.runs.start.launch import Started

commands = Typer()
_SHARED = "in .burnish/dismissals.json; commit that, and merge it into the base branch"


@commands.command(epilog=example('burnish answer plan-export C1="Newest first" C2=2'))
def answer(
    run: Run,
    answers: Annotated[
        list[str] | None, Argument(metavar="ID=TEXT", help="An answer, or the number of an option.")
    ] = None,
    text: Annotated[str | None, Option("--text", metavar="TEXT", help="Free text. It ends the wait.")] = None,
    file: Annotated[Path | None, Option("--file", metavar="FILE", help="Lines of ID=TEXT, JSON, or free text.")] = None,
    accept_recommended: Annotated[
        bool, Option("--accept-recommended", help="Take the recommendation for the rest, marked as assumptions.")
    ] = False,
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Answer a waiting run's questions.

    With no answers given, it asks them one by one.
    """
    from burnish.cli.interaction import ask_for_answers, follow, given_answers
    from burnish.runs import steering

    signal, store = given_answers(answers or [], text, file, accept_recommended), find_run(run)
    steering.answer(store, signal or ask_for_answers(store), may_install=True)
    follow(store, detach=detach, as_json=json, may_ask=False)


@commands.command("list", epilog=example("burnish list --all"))
def list_runs(
    every: Annotated[bool, Option("--all", help="Every repository's runs.")] = False,
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """List this repository's runs, newest first.

    Outside a repository it lists them all.
    """
    from burnish.cli.display.lists import show_list
    from burnish.runs.lookup import is_in_a_repository, runs_in
    from burnish.runs.status import views_of

    every = every or (repo == Path() and not is_in_a_repository(repo))
    show_list(views_of(runs_in(None if every else repo, everyones=every)), as_json=json, with_repo=every)


@commands.command(epilog=example("burnish spend --since 7d"))
def spend(
    since: Annotated[str | None, Option(metavar="WHEN", help="Such as 24h, 7d or a date. Default: all time.")] = None,
    json: Json = False,
) -> None:
    """Show what runs have cost, by day, repository, workflow and model."""
    from burnish.cli.display.lists import show_spend
    from burnish.runs.results import spend_since

    show_spend(spend_since(since), as_json=json)


@commands.command(epilog=example("burnish status edit-add-json --json"))
def status(run: OptionalRun = None, repo: Repo = Path(), json: Json = False) -> None:
    """Show where a run is, and why if it is not moving."""
    from burnish.cli.display.console import show_run
    from burnish.runs.status import view_of

    show_run(view_of(find_run(run, repo)), as_json=json)


@commands.command(epilog=example("burnish attach edit-add-json"))
def attach(run: OptionalRun = None, repo: Repo = Path(), detach: Detach = False, json: Json = False) -> None:
    """Follow a run until it ends or needs you.

    Ctrl-C detaches again, and the run goes on.
    """
    from burnish.cli.interaction import follow

    follow(find_run(run, repo), detach=detach, as_json=json)


@commands.command(epilog=example("burnish cancel edit-add-json"))
def cancel(
    run: Run,
    force: Annotated[
        bool, Option("--force", help="End a run that no worker can move, at its last checkpoint.")
    ] = False,
    json: Json = False,
) -> None:
    """Stop a run, and deliver its work so far."""
    from burnish.cli.display.console import say, show_run
    from burnish.runs import steering

    view, had_ended = steering.cancel(find_run(run), force=force)
    if had_ended:
        say(f"{view.run} had ended already.")
    elif view.status.is_open:
        say("The cancellation is recorded, and takes effect as soon as a worker takes the run.")
        say(f'"burnish cancel {view.run} --force" ends it without one.')
    show_run(view, as_json=json)


@commands.command(epilog=example("burnish resume edit-add-json --budget 20", "burnish resume"))
def resume(
    run: Annotated[str | None, Argument(metavar="RUN", help="Default: every open run, without following.")] = None,
    budget: Annotated[float | None, Option(metavar="USD", help="The run's new total budget.")] = None,
    max_tokens: MaxTokens = None,
    detach: Detach = False,
    json: Json = False,
) -> None:
    """Go on after a pause, a crash or a reboot.

    A paused run goes on with this shell's API key, and redoes nothing.
    """
    from burnish.cli.display.console import say
    from burnish.cli.display.lists import show_list
    from burnish.cli.interaction import follow
    from burnish.runs import steering

    if run is not None:
        store = find_run(run)
        steering.resume(store, budget=budget, max_tokens=max_tokens)
        follow(store, detach=detach, as_json=json)
    if budget is not None or max_tokens is not None:
        raise BurnishError("a new limit is for one run; name the run")
    views, faults, elsewhere = steering.resume_all()
    if elsewhere:
        say(f"{elsewhere} more may be open on another Temporal server.")
    refusal = "; ".join(f"{name} was not resumed: {error}" for name, error in faults.items())
    if refusal and not views:
        raise BurnishError(refusal)
    show_list(views, as_json=json, with_repo=True, if_empty="There are no open runs.")
    if refusal:
        say(f"burnish: {refusal}")
        raise Exit(BurnishError.exit_code)


@commands.command(
    "continue",
    short_help="Start a run from where a closed one ended.",
    epilog=example("burnish continue edit-add-json", 'burnish continue "Also sort the keys"'),
)
@starts_a_run(*COMMANDS, *EDITING, *REVIEWING, *SPENDING)
def continue_(
    context: Context,
    run: OptionalRun = None,
    text: Annotated[
        str | None, Argument(metavar="TEXT", help="More to do. It joins the task and the criteria.")
    ] = None,
    comments: Annotated[
        bool, Option("--comments", help="Go on from its pull request's head, and do what teammates ask for there.")
    ] = False,
    repo: Repo = Path(),
) -> "Started":
    """Start a run from where a closed one ended, with its task, commands, settings and findings, and a new budget.

    It takes in what you have built on that work since. Given alone, a single word in lower case is RUN, and anything
    else is TEXT.
    """
    from burnish.runs.publishing import continue_with_comments
    from burnish.runs.start.continuing import continue_run, run_and_text
    from burnish.runs.start.previous_run import PreviousRun

    run, text = run_and_text(run, text)
    earlier = PreviousRun(find_run(run, repo), repo)
    return (continue_with_comments if comments else continue_run)(earlier, text, context.params)


@commands.command(epilog=example('burnish tell edit-add-json "Use the json module, and no new dependency"'))
def tell(
    run: Run,
    text: Annotated[str, Argument(metavar="TEXT", help="It joins the task and the criteria.")],
    json: Json = False,
) -> None:
    """Add to the task of an open run."""
    from burnish.cli.display.console import print_json, stdout
    from burnish.runs.steering import send_note

    view = send_note(find_run(run), text)
    if json:
        print_json(view.as_json())
    else:
        when = f'once the run goes on ("{view.next}")' if view.status.needs_user else "at its next turn"
        stdout.print(f'An agent reads it {when}; "burnish status {view.run}" shows when one has.')


@commands.command(
    short_help="Dismiss a closed run's findings, or have them fixed.",
    epilog=example('burnish decide review-feature F1=dismiss F2=fix --why "As agreed"', "burnish decide --list"),
)
@starts_a_run(*COMMANDS, *REVIEWING, *SPENDING)
def decide(
    context: Context,
    run: OptionalRun = None,
    pairs: Annotated[
        list[str] | None, Argument(metavar="ID=CHOICE...", help="dismiss or fix. Without any, a terminal asks.")
    ] = None,
    why: Annotated[str, Option(metavar="TEXT", help="Your reason.", show_default=False)] = "",
    list_them: Annotated[bool, Option("--list", help="List this repository's dismissals.")] = False,
    undo: Annotated[list[str] | None, Option(metavar="ID", help="Forget a dismissal. It can be repeated.")] = None,
    share: Annotated[
        bool, Option("--share", help="Also write them to .burnish/dismissals.json, to commit. Alone: all so far.")
    ] = False,
    repo: Repo = Path(),
) -> "Started | None":
    """Dismiss a closed run's findings, or have them fixed.

    A dismissal is remembered for the repository. A fix continues the run, and the other flags are for that.
    """
    from burnish.cli.display.lists import show_dismissals
    from burnish.cli.interaction import decisions_for
    from burnish.runs import deciding

    json, state, started = context.params["json"], _SHARED if share else "recorded", None
    if list_them or undo:
        if run or (list_them and undo):
            raise BurnishError("--list and --undo are for the whole repository; give one of them, and no run")
        dismissals = deciding.undo_dismissals(repo, undo) if undo else deciding.dismissals_in(repo)
        state = "undone" if undo else "remembered"
    elif share and not run:
        dismissals = deciding.share_dismissals(repo)
    else:
        if run and "=" in run:
            pairs = [run, *(pairs or [])]
            run = None
        findings = deciding.Deciding(find_run(run, repo), repo)
        started = findings.decide(decisions_for(findings, pairs or [], why, may_ask=not json), context.params, share)
        dismissals = findings.dismissed
    if not started:
        show_dismissals(dismissals, state, as_json=json)
    return started
