"""The commands that start a run. A flag with the name of a setting sets it: Launch reads them from the context."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option, Typer

from burnish.cli.commands.options import COMMANDS, EDITING, REVIEWING, SPENDING, Json, Repo, example, starts_a_run
from burnish.errors import BurnishError

if TYPE_CHECKING:
    from burnish.runs.start.launch import Started

commands = Typer()
Plan = Annotated[Path, Argument(metavar="PLAN", help="A Markdown file.")]
Ticket = Annotated[
    str, Argument(metavar="TICKET", help="Its text, a file, or the URL of a GitHub issue, a Jira issue or a page.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="Where the review and plan-v2 go. Default: beside the plan.")]


@commands.command(
    short_help="Implement a task, review it twice, fix it, verify it.",
    epilog=example('burnish reviewed-edit "Add --json to export" --criteria "Valid JSON" --verify "pytest -q"'),
)
@starts_a_run(*COMMANDS, *EDITING, *SPENDING)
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
    repo: Repo = Path(),
) -> "Started":
    """Implement a task, get it past a spec review and a quality review, then verify it. The result is a branch."""
    from burnish.runs.start.tasks import read_criteria, read_task, start_edit

    texts = read_task(task, task_file, plan), read_criteria(criteria, criteria_file, ticket)
    return start_edit(repo, *texts, context.params, from_plan=plan is not None)


@commands.command(
    short_help="Review a plan, ask what only you can decide, write plan-v2.",
    epilog=example("burnish refine-plan docs/plan.md https://github.com/OWNER/REPO/issues/12"),
)
@starts_a_run(*SPENDING)
def refine_plan(context: Context, plan: Plan, ticket: Ticket, out: Out = None, repo: Repo = Path()) -> "Started":
    """Review a plan against its ticket and the code, wait for your answers, and write plan-v2 beside it."""
    from burnish.runs.start.tasks import start_plan

    return start_plan(repo, plan, ticket, context.params, out=out)


@commands.command(
    short_help="Review a change blind, refute, fix, until reviews stay quiet.",
    epilog=example('burnish review-loop --verify "pytest -q"', "burnish review-loop 128 --no-fix --comment"),
)
@starts_a_run(*COMMANDS, *REVIEWING, *SPENDING)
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
    after: Annotated[str | None, Option(metavar="RUN", help="Go on from that run's branch and findings.")] = None,
    intent: Annotated[str | None, Option(metavar="TEXT", help="What the change is for.")] = None,
    ticket: Annotated[str | None, Option(metavar="FILE|URL", help="A ticket that says what it is for.")] = None,
    allow_empty: Annotated[bool, Option("--allow-empty", help="Succeed if there is nothing to review.")] = False,
    comment: Annotated[bool, Option("--comment", help="Then post the confirmed findings on the pull request.")] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="With --comment: review, but only show what it would post.")
    ] = False,
    repo: Repo = Path(),
) -> None:
    """Have fresh reviewers read a change, skeptics test their findings and a fixer mend them, until nothing is new."""
    from burnish.cli.display.console import print_json, say, stdout
    from burnish.cli.interaction import follow
    from burnish.runs.start.review import NothingToReview, start_review
    from burnish.runs.start.target import stated_intent

    detach, json = context.params["detach"], context.params["json"]
    if (comment and detach) or (dry_run and not comment):
        raise BurnishError("--comment cannot go with --detach, nor --dry-run without --comment")
    try:
        started = start_review(
            repo, target, context.params, after=after, fix=not no_fix, intent=stated_intent(intent, ticket)
        )
    except NothingToReview as nothing:
        if not allow_empty:
            raise
        return print_json({"run": None, "summary": nothing.fact}) if json else stdout.print(nothing.fact)
    try:
        follow(*started, detach=detach, as_json=json)
    except Exit as ending:
        if comment and ending.exit_code not in (0, 1):
            say('Nothing was posted, since there is no verdict. Once there is one, run "burnish comment".')
        elif comment:
            from burnish.cli.display.results import comment_after

            comment_after(started.store, repo, dry_run=dry_run, as_json=json)
        raise


@commands.command(
    short_help="All three in one run: from a plan to a reviewed branch.",
    epilog=example('burnish deliver docs/plan.md ticket.md --verify "pytest -q" --budget 25'),
)
@starts_a_run(*COMMANDS, *EDITING, *REVIEWING, *SPENDING)
def deliver(context: Context, plan: Plan, ticket: Ticket, out: Out = None, repo: Repo = Path()) -> "Started":
    """Run refine-plan, reviewed-edit and review-loop with one budget, one branch and one report. Nothing is pushed."""
    from burnish.runs.start.tasks import start_deliver

    return start_deliver(repo, plan, ticket, context.params, out=out)


workflows = Typer()
commands.add_typer(workflows, name="workflows")


@commands.command(
    short_help="Run a workflow that is written in Markdown.",
    epilog=example(
        'burnish run bug-fix -e bug="export drops the last row" -e verify="pytest -q"',
        "burnish run ./release.md -e @values.json --dry-run",
    ),
)
@starts_a_run(*COMMANDS, *SPENDING)
def run(
    context: Context,
    name: Annotated[str, Argument(metavar="NAME|FILE", help='One of "burnish workflows", or a file.')],
    value: Annotated[
        list[str] | None,
        Option("-e", "--value", metavar="NAME=VALUE|@FILE", help="A parameter's value, or a JSON file of them."),
    ] = None,
    actors_dir: Annotated[Path | None, Option(metavar="DIR", help="Look for actors here first.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check it and print its graph. It needs no key.")] = False,
    repo: Repo = Path(),
) -> "Started":
    """Run a workflow file, with checkpoints, the sandbox and a budget. The result is a branch and a report."""
    from burnish.cli.display.lists import show_graph
    from burnish.runs.start.markdown import load_workflow, read_values, start_markdown

    loaded = load_workflow(name, repo, read_values(value or []), context.params, actors_dir)
    if dry_run:
        show_graph(loaded.graph, loaded.file, as_json=context.params["json"])
        raise Exit
    return start_markdown(repo, loaded, context.params)


@workflows.callback(invoke_without_command=True, epilog=example("burnish workflows", "burnish workflows new release"))
def list_workflows(context: Context, repo: Repo = Path(), json: Json = False) -> None:
    """List the workflows and actors that "burnish run" finds."""
    if context.invoked_subcommand is None:
        from burnish.cli.display.lists import show_workflows
        from burnish.runs.start.markdown import list_workflows

        show_workflows(list_workflows(repo), as_json=json)


@workflows.command(epilog=example("burnish workflows new release"))
def new(name: Annotated[str, Argument(metavar="NAME", help="What to call it.")], repo: Repo = Path()) -> None:
    """Write a starter into .burnish/workflows/."""
    from burnish.cli.display.console import labelled, stdout
    from burnish.runs.start.markdown import new_workflow

    stdout.print(labelled("Wrote", str(new_workflow(repo, name))))
    stdout.print(labelled("Next", f'burnish run {name} -e task="..." -e verify="..." --dry-run', "bold"))
