"""The commands that take a run further than its task: continue and tell."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Typer

from cli.commands import options as o

commands = Typer()


@commands.command(
    "continue",
    short_help="Start a run from where a closed one ended.",
    epilog=o.example("burnish continue edit-add-json", 'burnish continue edit-add-json "Also sort the keys"'),
)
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
