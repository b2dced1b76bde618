"""The commands for workflows that are written in Markdown."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from cli.commands import options as o

commands = Typer()
workflows = Typer()
commands.add_typer(workflows, name="workflows")


@commands.command(
    short_help="Run a workflow that is written in Markdown.",
    epilog=o.example(
        'burnish run bug-fix -e bug="export drops the last row" -e verify="pytest -q"',
        "burnish run ./release.md -e @values.json --dry-run",
    ),
)
@o.starts_a_run
@o.setting_flags(o.COMMANDS, o.SPENDING)
def run(
    context: Context,
    name: Annotated[str, Argument(metavar="NAME|FILE", help='One of "burnish workflows", or a file.')],
    value: Annotated[
        list[str] | None,
        Option("-e", "--value", metavar="NAME=VALUE|@FILE", help="A parameter's value, or a JSON file of them."),
    ] = None,
    actors_dir: Annotated[Path | None, Option(metavar="DIR", help="Look for actors here first.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check it and print its graph. It needs no key.")] = False,
    repo: o.Repo = Path(),
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Run a workflow file, with checkpoints, the sandbox and a budget. The result is a branch and a report."""
    from client.recipes import load_recipe, read_values

    loaded = load_recipe(name, repo, read_values(value or []), context.params, actors_dir)
    if dry_run:
        from cli.display.recipes import show_graph

        show_graph(loaded.recipe, loaded.file, as_json=json)
        return
    from cli.following import follow_from_the_start
    from client.starting.recipe import start_recipe

    follow_from_the_start(start_recipe(repo, loaded, context.params), detach=detach, as_json=json)


@workflows.callback(invoke_without_command=True, epilog=o.example("burnish workflows", "burnish workflows new release"))
def list_workflows(context: Context, repo: o.Repo = Path(), json: o.Json = False) -> None:
    """List the workflows and actors that "burnish run" finds."""
    if context.invoked_subcommand is None:
        from cli.display.recipes import show_workflows
        from client import recipes

        show_workflows(recipes.list_workflows(repo), as_json=json)


@workflows.command(epilog=o.example("burnish workflows new release"))
def new(name: Annotated[str, Argument(metavar="NAME", help="What to call it.")], repo: o.Repo = Path()) -> None:
    """Write a starter into .burnish/workflows/."""
    from cli.display.console import labelled, stdout
    from client.recipes import new_workflow

    stdout.print(labelled("Wrote", str(new_workflow(repo, name))))
    stdout.print(labelled("Next", f'burnish run {name} -e task="..." -e verify="..." --dry-run', "bold"))
