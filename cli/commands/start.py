"""The commands that start a run. A flag with the name of a setting sets it: Launch reads them from the context."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from cli.commands import options as o

commands = Typer()


@commands.command(
    short_help="Implement a task, review it twice, fix it, verify it.",
    epilog=o.example('burnish reviewed-edit "Add --json to export" --criteria "Valid JSON" --verify "pytest -q"'),
)
@o.starts_a_run
@o.setting_flags(o.COMMANDS, o.EDITING, o.SPENDING)
def reviewed_edit(
    context: Context,
    task: Annotated[str | None, Argument(metavar="TASK", help="What to do.")] = None,
    criteria: Annotated[
        str | None, Option(metavar="TEXT", help="What must be true afterwards. Default: the task.")
    ] = None,
    task_file: Annotated[Path | None, Option(metavar="FILE", help="Read the task from a file.")] = None,
    criteria_file: Annotated[Path | None, Option(metavar="FILE", help="Read the criteria from a file.")] = None,
    plan: Annotated[Path | None, Option(metavar="FILE", help="A plan to follow, as the task.")] = None,
    ticket: Annotated[str | None, Option(metavar="FILE|URL", help="A ticket, as the criteria.")] = None,
    repo: o.Repo = Path(),
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Implement a task, get it past a spec review and a quality review, then verify it. The result is a branch."""
    from cli.following import follow_from_the_start
    from client.starting.edit import read_criteria, read_task, start_edit

    texts = read_task(task, task_file, plan), read_criteria(criteria, criteria_file, ticket)
    started = start_edit(repo, *texts, context.params, from_plan=plan is not None)
    follow_from_the_start(started, detach=detach, as_json=json)


@commands.command(
    short_help="Review a plan, ask what only you can decide, write plan-v2.",
    epilog=o.example("burnish refine-plan docs/plan.md https://github.com/OWNER/REPO/issues/12"),
)
@o.starts_a_run
@o.setting_flags(o.SPENDING)
def refine_plan(
    context: Context,
    plan: o.Plan,
    ticket: o.Ticket,
    out: o.Out = None,
    repo: o.Repo = Path(),
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Review a plan against its ticket and the code, wait for your answers, and write plan-v2 beside it."""
    from cli.following import follow_from_the_start
    from client.starting.plan import start_plan

    follow_from_the_start(start_plan(repo, plan, ticket, context.params, out=out), detach=detach, as_json=json)


@commands.command(
    short_help="Review a change blind, refute, fix, until reviews stay quiet.",
    epilog=o.example('burnish review-loop --verify "pytest -q"', "burnish review-loop 128 --no-fix"),
)
@o.starts_a_run
@o.setting_flags(o.COMMANDS, o.REVIEWING, o.SPENDING)
def review_loop(
    context: Context,
    target: Annotated[
        str | None,
        Argument(metavar="TARGET", help="A branch, or a pull request's number or URL. Default: the checkout as it is."),
    ] = None,
    base: Annotated[
        str | None, Option(metavar="REF", help="What to compare with. Default: the default branch.")
    ] = None,
    no_fix: Annotated[bool, Option("--no-fix", help="One round that only reports.")] = False,
    after: Annotated[str | None, Option(metavar="RUN", help="Go on from that run's branch and ledger.")] = None,
    intent: Annotated[str | None, Option(metavar="TEXT", help="What the change is for.")] = None,
    ticket: Annotated[str | None, Option(metavar="FILE|URL", help="A ticket that says what it is for.")] = None,
    repo: o.Repo = Path(),
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Have fresh reviewers read a change, skeptics test their findings and a fixer mend them, until rounds are dry."""
    from cli.following import follow_from_the_start
    from client.starting.intent import stated_intent
    from client.starting.review import start_review

    started = start_review(
        repo, target, context.params, after=after, fix=not no_fix, intent=stated_intent(intent, ticket)
    )
    follow_from_the_start(started, detach=detach, as_json=json)


@commands.command(
    short_help="All three in one run: from a plan to a reviewed branch.",
    epilog=o.example('burnish deliver docs/plan.md ticket.md --verify "pytest -q" --budget 25'),
)
@o.starts_a_run
@o.setting_flags(o.COMMANDS, o.EDITING, o.REVIEWING, o.SPENDING)
def deliver(
    context: Context,
    plan: o.Plan,
    ticket: o.Ticket,
    out: o.Out = None,
    repo: o.Repo = Path(),
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Run refine-plan, reviewed-edit and review-loop with one budget, one branch and one report. Nothing is pushed."""
    from cli.following import follow_from_the_start
    from client.starting.deliver import start_deliver

    follow_from_the_start(start_deliver(repo, plan, ticket, context.params, out=out), detach=detach, as_json=json)
