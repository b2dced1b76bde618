"""The commands that take a run further than its task: continue, tell and decide."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from cli.commands import options as o

commands = Typer()


@commands.command(
    "continue",
    short_help="Start a run from where a closed one ended.",
    epilog=o.example("burnish continue edit-add-json", 'burnish continue edit-add-json "Also sort the keys"'),
)
@o.starts_a_run
@o.setting_flags(o.COMMANDS, o.EDITING, o.REVIEWING, o.SPENDING)
def continue_(
    context: Context,
    run: o.Run,
    text: Annotated[
        str | None, Argument(metavar="TEXT", help="More to do. It joins the task and the criteria.")
    ] = None,
    repo: o.Repo = Path(),
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Start a run from where a closed one ended, with its task, commands, settings and findings, and a new budget."""
    from cli.following import follow_from_the_start
    from client.lookup import find_run
    from client.starting.continuing import continue_run
    from client.starting.earlier import Earlier

    started = continue_run(Earlier(find_run(run, repo)), repo, text, context.params)
    follow_from_the_start(started, detach=detach, as_json=json)


@commands.command(epilog=o.example('burnish tell edit-add-json "Use the json module, and no new dependency"'))
def tell(
    run: o.Run,
    text: Annotated[str, Argument(metavar="TEXT", help="It joins the task and the criteria.")],
    json: o.Json = False,
) -> None:
    """Add to the task of an open run."""
    from cli.display.console import print_json, stdout
    from client.lookup import find_run
    from client.telling import send_note

    view = send_note(find_run(run), text)
    if json:
        print_json(view.as_json())
    else:
        when = f'once the run goes on ("{view.next}")' if view.status.needs_user else "at its next turn"
        stdout.print(f'An agent reads it {when}; "burnish status {view.run}" shows when one has.', markup=False)


@commands.command(
    short_help="Dismiss a closed run's findings, or have them fixed.",
    epilog=o.example('burnish decide review-feature F1=dismiss F2=fix --why "As agreed"', "burnish decide --list"),
)
@o.setting_flags(o.COMMANDS, o.REVIEWING, o.SPENDING)
def decide(
    context: Context,
    run: o.OptionalRun = None,
    pairs: Annotated[
        list[str] | None, Argument(metavar="ID=CHOICE...", help="dismiss or fix. Without any, a terminal asks.")
    ] = None,
    why: Annotated[str, Option(metavar="TEXT", help="Your reason.", show_default=False)] = "",
    list_them: Annotated[bool, Option("--list", help="List this repository's dismissals.")] = False,
    undo: Annotated[list[str] | None, Option(metavar="ID", help="Forget a dismissal. It can be repeated.")] = None,
    repo: o.Repo = Path(),
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Dismiss a closed run's findings, or have them fixed.

    A dismissal is remembered for the repository. A fix continues the run, and the other flags are for that.
    """
    from cli.deciding import decisions_for, show_dismissals
    from cli.following import follow_from_the_start
    from client import deciding
    from client.lookup import find_run
    from domain.errors import BurnishError

    if list_them or undo:
        if run or (list_them and undo):
            raise BurnishError("--list and --undo are for the whole repository; give one of them, and no run")
        found = deciding.undo_dismissals(repo, undo) if undo else deciding.dismissals_in(repo)
        show_dismissals(found, "undone" if undo else "remembered", as_json=json)
        return
    if run and "=" in run:
        pairs = [run, *(pairs or [])]
        run = None
    findings = deciding.Deciding(find_run(run, repo), repo)
    decisions = decisions_for(findings, pairs or [], why, may_ask=not json)
    findings.record(decisions)
    if any(one.choice is deciding.Choice.FIX for one in decisions):
        follow_from_the_start(findings.go_on(context.params), detach=detach, as_json=json)
    show_dismissals(findings.dismissed, "recorded", as_json=json)
