"""The commands that show, use and publish what a run produced."""

import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from burnish.cli.commands.options import Json, OptionalRun, Repo, example, find_run
from burnish.errors import BurnishError

commands = Typer()
DryRun = Annotated[bool, Option("--dry-run", help="Show what would be published, and publish nothing.")]


class Format(StrEnum):
    MARKDOWN = "markdown"
    JSON = "json"
    SARIF = "sarif"
    PR = "pr"


@commands.command(epilog=example("burnish diff --stat"))
def diff(
    run: OptionalRun = None,
    stat: Annotated[bool, Option("--stat", help="Only the files and the size of each change.")] = False,
    repo: Repo = Path(),
) -> None:
    """Show a run's own changes, or its changes so far."""
    from burnish.cli.display.console import say, show_patch
    from burnish.runs.results import diff_of

    store = find_run(run, repo)
    if not (patch := diff_of(store, stat=stat, binary=not sys.stdout.isatty())):
        say(f"{store.id} has changed nothing.")
    show_patch(patch)


@commands.command(epilog=example("burnish apply edit-add-json", "burnish apply --commit"))
def apply(
    run: OptionalRun = None,
    commit: Annotated[
        bool, Option("--commit", help="Also commit them and nothing else, as you, with your hooks and signing.")
    ] = False,
    message: Annotated[
        list[str] | None, Option("-m", "--message", metavar="TEXT", help="The commit's message. Default: the agent's.")
    ] = None,
    edit: Annotated[bool, Option("-e", "--edit", help="Edit the commit's message first, in git's editor.")] = False,
    force: Annotated[bool, Option("--force", help="Commit without running verify on the merged tree.")] = False,
    repo: Repo = Path(),
) -> None:
    """Put a run's own changes into your working tree.

    Without --commit they are left uncommitted and unstaged. With it, a tree other than the one that passed must pass
    verify first. A conflict or a failure changes nothing, and exits with 1.
    """
    from burnish.cli.display.console import say, stdout
    from burnish.runs.applying import Committing, apply_run

    if (message or edit or force) and not commit:
        raise BurnishError("-m, --edit and --force are about the commit; pass --commit too")
    if message and not ("".join(message).strip() or edit):
        raise BurnishError("the commit's message is empty; say what changed, or leave -m out")
    committing = Committing("\n\n".join(message) if message else None, edit, force) if commit else None
    applied = apply_run(find_run(run, repo), repo, committing, say)
    stdout.print(applied.summary)
    for warning in applied.warnings:
        say(warning)


@commands.command(epilog=example("burnish report --format sarif > review.sarif", "burnish report --format pr"))
def report(
    run: OptionalRun = None,
    form: Annotated[
        Format, Option("--format", help="SARIF is for a run with a review loop; pr is a pull request's text.")
    ] = Format.MARKDOWN,
    repo: Repo = Path(),
) -> None:
    """Print a finished run's report."""
    from burnish.cli.display.console import print_json, say
    from burnish.cli.display.results import as_sarif
    from burnish.runs.describing import pull_request_parts
    from burnish.runs.results import finished_view, report_text

    store = find_run(run, repo)
    view = finished_view(store)
    if form is Format.MARKDOWN:
        sys.stdout.write(report_text(view))
    elif form is Format.PR:
        sys.stdout.write("".join(pull_request_parts(store, view)[1:]))
        if view.branch_warning:
            say(view.branch_warning)
    else:
        print_json(view.as_json() if form is Format.JSON else as_sarif(store, view))


@commands.command(epilog=example("burnish transcript edit-add-json spec-review-1"))
def transcript(
    run: OptionalRun = None,
    agent: Annotated[str | None, Argument(metavar="AGENT", help="Part of an agent's name. Default: all.")] = None,
    repo: Repo = Path(),
) -> None:
    """Print what a run's agents were told, said and did."""
    from burnish.cli.display.results import print_transcripts

    print_transcripts(find_run(run, repo), agent)


@commands.command(epilog=example("burnish ui edit-add-json"))
def ui(run: OptionalRun = None, repo: Repo = Path()) -> None:
    """Open a run in the Temporal Web UI."""
    import webbrowser

    from burnish.cli.display.console import say
    from burnish.runs.steering import web_ui_url
    from burnish.worker.web_ui import HOW_TO_SEE_VERDICTS

    store = find_run(run) if run else None
    with suppress(BurnishError):  # With no run here, the list of all runs will do.
        store = store or find_run(None, repo)
    url = web_ui_url(store)
    print(url, flush=True)
    say(f"Its User Metadata tab links to all runs. {HOW_TO_SEE_VERDICTS}" if store else HOW_TO_SEE_VERDICTS)
    webbrowser.open(url)


@commands.command(epilog=example("burnish clean --all"))
def clean(
    run: Annotated[str | None, Argument(metavar="RUN", help="Default: all of this repository's closed runs.")] = None,
    every: Annotated[bool, Option("--all", help="Every repository's closed runs.")] = False,
    yes: Annotated[bool, Option("--yes", help="Remove what it offers to, without asking.")] = False,
    repo: Repo = Path(),
) -> None:
    """Free the workspaces and messages of closed runs.

    Reports and results are kept, and an open run is never touched. It offers to remove branches that have been
    applied and, with --all, everything of repositories that are gone.
    """
    from burnish.cli.display.results import offer_to_remove, show_cleaned
    from burnish.runs.lookup import is_in_a_repository, runs_in
    from burnish.runs.results import applied_branches, clean_runs, gone_repositories

    if every and is_in_a_repository(repo):
        runs_in(repo)  # If it has moved, this is where that is noticed.
    stores = [find_run(run, repo)] if run else runs_in(None if every else repo)
    show_cleaned(stores, clean_runs(stores))
    offer_to_remove(applied_branches(stores), gone_repositories(stores) if every and not run else [], is_agreed=yes)


@commands.command(
    short_help="Push a run's branch, and open or update its pull request.",
    epilog=example("burnish pr --dry-run", "burnish pr edit-add-json --base develop"),
)
def pr(
    run: OptionalRun = None,
    base: Annotated[
        str | None, Option(metavar="BRANCH", help="To merge into. Default: where the run started, or the default one.")
    ] = None,
    include_uncommitted: Annotated[
        bool, Option("--include-uncommitted", help="Also publish work that it started from and no branch of yours has.")
    ] = False,
    dry_run: DryRun = False,
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """Push a run's branch and open a pull request, or add to the one that it has. A draft, unless the run passed."""
    from burnish.cli.display.results import show_published
    from burnish.runs.publishing import publish

    done = publish(find_run(run, repo), repo, base=base, with_uncommitted=include_uncommitted, dry_run=dry_run)
    show_published(done, as_json=json)


@commands.command(
    short_help="Post a run's confirmed findings as a review.",
    epilog=example("burnish comment --dry-run", "burnish comment review-feature --pr 128"),
)
def comment(
    run: OptionalRun = None,
    pull: Annotated[
        str | None, Option("--pr", metavar="NUMBER|URL", help="Default: the run's pull request, or its branch's.")
    ] = None,
    dry_run: DryRun = False,
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """Post a run's confirmed findings on its pull request, as one review. Posting again repeats nothing."""
    from burnish.cli.display.results import show_commented
    from burnish.runs import commenting

    show_commented(commenting.comment(find_run(run, repo), repo, pull, dry_run=dry_run), as_json=json)
