"""The commands that look after the server and the workers, and that try Burnish out."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from cli.commands import options as o

commands = Typer()


class Demo(StrEnum):
    REVIEWED_EDIT = "reviewed-edit"
    REFINE_PLAN = "refine-plan"
    REVIEW_LOOP = "review-loop"


@commands.command(epilog=o.example("burnish demo", "burnish demo review-loop --live"))
def demo(
    workflow: Annotated[Demo | None, Argument(help="Default: all three.")] = None,
    live: Annotated[bool, Option("--live", help="Use the real model, with a budget of $2 for each workflow.")] = False,
) -> None:
    """Try the workflows on a sample repository, with no key.

    The workflows, the worker and Temporal are real. The model's replies are scripted.
    """
    from cli.demo.tour import run_demo

    raise Exit(run_demo([workflow] if workflow else list(Demo), live=live))


@commands.command(epilog=o.example("burnish doctor"))
def doctor(repo: o.Repo = Path()) -> None:
    """Check git, Temporal, the sandbox, the settings and the key.

    Checking the key and a model makes one tiny call to it. Exits with 1 if anything needs mending.
    """
    from cli.doctor import examine

    raise Exit(0 if examine(repo) else 1)


@commands.command(epilog=o.example("burnish up"))
def up() -> None:
    """Start the embedded Temporal server and its Web UI."""
    from cli.services import bring_up

    bring_up()


@commands.command(epilog=o.example("burnish down"))
def down() -> None:
    """Stop the embedded server and the runs' own workers.

    Open runs are kept, and "burnish resume" brings them back.
    """
    from cli.services import bring_down

    bring_down()


@commands.command(epilog=o.example("burnish worker --task-queue team"))
def worker(
    task_queue: Annotated[str, Option(metavar="NAME", help="The queue to take work from.")],
    drain: Annotated[float, Option(metavar="SECONDS", min=0, help="How long to let work finish on SIGTERM.")] = 60,
    for_run: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Work for a pool until stopped."""
    from cli.services import run_worker

    run_worker(task_queue, drain, for_run)
