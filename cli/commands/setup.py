"""The commands that look after the server and the workers, and that try Burnish out."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Exit, Option, Typer

from burnish.cli.commands.options import COMMANDS, Repo, example, with_flags
from burnish.content.text import count

commands = Typer()


class Demo(StrEnum):
    REVIEWED_EDIT = "reviewed-edit"
    REFINE_PLAN = "refine-plan"
    REVIEW_LOOP = "review-loop"


@commands.command(epilog=example("burnish demo", "burnish demo review-loop --live"))
def demo(
    workflow: Annotated[Demo | None, Argument(help="Default: all three.")] = None,
    live: Annotated[bool, Option("--live", help="Use the real model, with a budget of $2 for each workflow.")] = False,
) -> None:
    """Try the workflows on a sample repository, with no key.

    The workflows, the worker and Temporal are real. The model's replies are scripted.
    """
    from burnish.cli.demo import run_demo

    raise Exit(run_demo([workflow] if workflow else list(Demo), live=live))


@commands.command(epilog=example("burnish init", 'burnish init --verify "make check"'))
@with_flags("verify", "setup", "build")
def init(context: Context, repo: Repo = Path()) -> None:
    """Propose a burnish.toml from the project's files, try it, and write it.

    It needs no key, and overwrites nothing. Exits with 1 if verify does not pass.
    """
    from burnish.cli.doctor import initialize

    raise Exit(0 if initialize(repo, context.params) else 1)


@commands.command(epilog=example("burnish doctor", 'burnish doctor --verify "pytest -q"'))
@with_flags("setup", "build", "workdir", "sandbox", "provider", "model")
def doctor(
    context: Context,
    command: Annotated[str | None, Argument(metavar="CMD", help="For --verify. Default: the setting.")] = None,
    verify: Annotated[bool, Option("--verify", help="Instead, run setup, build and verify as a run would.")] = False,
    repo: Repo = Path(),
) -> None:
    """Check git, Temporal, the sandbox, the settings and the key.

    Checking the key and a model makes one tiny call to it; --verify needs neither. Exits with 1 if anything needs
    mending.
    """
    from burnish.cli.doctor import examine, try_commands

    flags = context.params | {"verify": command}
    if not verify and any(map(flags.get, COMMANDS)):
        raise BadParameter("a command and its flags need --verify")
    is_well = try_commands(repo, flags).passed if verify else examine(repo, flags)
    raise Exit(0 if is_well else 1)


@commands.command(epilog=example("burnish trust", "burnish trust --base origin/main"))
def trust(
    base: Annotated[str | None, Option(metavar="REF", help="Trust the file as that commit has it.")] = None,
    repo: Repo = Path(),
) -> None:
    """Let this repository's burnish.toml set setup, copy and a higher budget.

    It holds for the values that the file has now.
    """
    from burnish.runs.trust import trust

    print("\n".join(f"Trusted: {line}" for line in trust(repo, base).lines) or "Nothing here needs your trust.")


@commands.command(epilog=example("burnish up"))
def up() -> None:
    """Start the embedded Temporal server and its Web UI."""
    from burnish.runs.steering import bring_up

    temporal = bring_up(lends_key=True)
    if temporal.embedded:
        print(f"Temporal is running at {temporal.address}\nWeb UI: {temporal.ui_url(None, None)}")
    else:
        print(f"Using the Temporal server at {temporal.address}; there is nothing to start.")


@commands.command(epilog=example("burnish down"))
def down() -> None:
    """Stop the embedded server and the runs' own workers.

    Open runs are kept, and "burnish resume" brings them back.
    """
    from burnish.runs.steering import bring_down

    server, workers = bring_down()
    stopped = [*(["the Temporal server"] if server else []), *([count(workers, "worker")] if workers else [])]
    again = '"burnish resume" brings back any open run.'
    print(f"Stopped {' and '.join(stopped)}. {again}" if stopped else "Nothing was running.")


@commands.command(epilog=example("burnish worker --task-queue team"))
def worker(
    task_queue: Annotated[str, Option(metavar="NAME", help="The queue to take work from.")],
    drain: Annotated[float, Option(metavar="SECONDS", min=0, help="How long to let work finish on SIGTERM.")] = 60,
) -> None:
    """Work for a pool until stopped.

    When Burnish is upgraded under it, it finishes what it has begun and exits with 75.
    """
    from burnish.worker.daemon import installed_build

    build = installed_build()

    from burnish.providers.routing import require_some_provider
    from burnish.settings import load_settings
    from burnish.worker.serving import run_worker

    require_some_provider(settings := load_settings({}, None))
    run_worker(task_queue, drain, settings.heartbeat, build)


@commands.command(hidden=True)
def keeper() -> None:
    """Look after the embedded server's runs that have no worker."""
    import asyncio

    from burnish.worker.own import keep_runs

    asyncio.run(keep_runs())


@commands.command(epilog=example("burnish mcp"))
def mcp() -> None:
    """Serve Burnish to a coding agent, over MCP on stdin and stdout.

    Your agent starts this itself, after a line such as: claude mcp add burnish -- burnish mcp
    """
    from burnish.cli.mcp import server

    server().run()
