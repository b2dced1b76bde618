"""The commands that show, use and publish what a run produced."""

import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from burnish.cli.commands.options import Json, OptionalRun, Repo, example

if TYPE_CHECKING:
    from rich.console import Console

    from burnish.runs.commenting import Commented
    from burnish.store.runs import RunStore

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
    from burnish.runs.lookup import find_run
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
    from burnish.cli.display.console import say
    from burnish.cli.display.lists import show_applied
    from burnish.errors import BurnishError
    from burnish.runs.applying import Committing, apply_run
    from burnish.runs.lookup import find_run

    if (message or edit or force) and not commit:
        raise BurnishError("-m, --edit and --force are about the commit; pass --commit too")
    if message and not ("".join(message).strip() or edit):
        raise BurnishError("the commit's message is empty; say what changed, or leave -m out")
    committing = Committing("\n\n".join(message) if message else None, edit, force) if commit else None
    show_applied(apply_run(find_run(run, repo), repo, committing, say))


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
    from burnish.runs.lookup import find_run
    from burnish.runs.results import finished_view, report_text

    store = find_run(run, repo)
    view = finished_view(store)
    if form is Format.MARKDOWN:
        sys.stdout.write(report_text(view))
    elif form is Format.PR:
        from burnish.runs.describing import pull_request_parts

        sys.stdout.write("".join(pull_request_parts(store, view)[1:]))
        if view.branch_warning:
            say(view.branch_warning)
    elif form is Format.JSON:
        print_json(view.as_json())
    else:
        from burnish.cli.display.sarif import as_sarif

        print_json(as_sarif(store, view))


@commands.command(epilog=example("burnish transcript edit-add-json spec-review-1"))
def transcript(
    run: OptionalRun = None,
    agent: Annotated[str | None, Argument(metavar="AGENT", help="Part of an agent's name. Default: all.")] = None,
    repo: Repo = Path(),
) -> None:
    """Print what a run's agents were told, said and did."""
    from burnish.cli.display.transcript import print_transcripts
    from burnish.runs.lookup import find_run

    print_transcripts(find_run(run, repo), agent)


@commands.command(epilog=example("burnish ui edit-add-json"))
def ui(run: OptionalRun = None, repo: Repo = Path()) -> None:
    """Open a run in the Temporal Web UI."""
    import webbrowser

    from burnish.cli.display.console import say
    from burnish.errors import BurnishError
    from burnish.runs.following import web_ui_url
    from burnish.runs.lookup import find_run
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
    from burnish.cli.display.lists import offer_to_remove, show_cleaned
    from burnish.runs.lookup import find_run, is_in_a_repository, runs_in
    from burnish.runs.results import applied_branches, clean_runs, gone_repositories

    if every and is_in_a_repository(repo):
        runs_in(repo)  # If it has moved, this is where that is noticed.
    stores = [find_run(run, repo)] if run else runs_in(None if every else repo)
    show_cleaned(clean_runs(stores))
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
        bool, Option("--include-uncommitted", help="Also publish the uncommitted work that the run started from.")
    ] = False,
    dry_run: DryRun = False,
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """Push a run's branch and open a pull request, or add to the one that it has. A draft, unless the run passed."""
    from burnish.cli.display.console import labelled, print_json, say, stdout
    from burnish.runs.lookup import find_run
    from burnish.runs.publishing import publish

    done = publish(find_run(run, repo), repo, base=base, with_uncommitted=include_uncommitted, dry_run=dry_run)
    for warning in done.warnings:
        say(warning)
    if json:
        return print_json(done.model_dump())
    push, open_, update = ("Would push", "Would open", "Would edit") if dry_run else ("Pushed", "Opened", "Updated")
    for commit in done.commits:
        stdout.print(labelled(push, commit))
    kind = "a draft" if done.draft else "a pull request"
    stdout.print(labelled(open_ if done.is_new else update, f"{kind}, {done.remote}/{done.branch} into {done.base}"))
    stdout.print(f"\n{done.title}\n\n{done.body}" if dry_run else done.url)
    return None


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
    from burnish.cli.display.console import print_json, stdout
    from burnish.runs import commenting
    from burnish.runs.lookup import find_run

    done = commenting.comment(find_run(run, repo), repo, pull, dry_run=dry_run)
    if json:
        print_json(done.model_dump())
    else:
        _show(done, stdout)


def comment_after(store: "RunStore", repo: Path, *, dry_run: bool, as_json: bool) -> None:
    """The review's verdict stays its exit code, whatever becomes of this."""
    from burnish.cli.display.console import say, stderr, stdout
    from burnish.errors import BurnishError
    from burnish.runs import commenting

    try:
        _show(commenting.comment(store, repo, dry_run=dry_run), stderr if as_json else stdout)
    except BurnishError as error:
        say(f'The findings were not posted: {error}. "burnish comment {store.id}" tries again.')


def _show(done: "Commented", console: "Console") -> None:
    from burnish.cli.display.console import labelled, say
    from burnish.content.text import count

    if done.dry_run:
        for text in (done.summary, *(f"{one['path']}:{one['line']}\n{one['body']}" for one in done.comments)):
            console.print(f"\n{text}")
    posted = f"the summary and {count(len(done.comments), 'new comment')} on {done.commit[:10]} of {done.url}"
    earlier = f"; {done.already_posted} posted before" * bool(done.already_posted)
    console.print(labelled("Would post" if done.dry_run else "Posted", posted + earlier))
    for url in done.resolved:
        console.print(labelled("Mended", f"{url} (its thread {'would be' if done.dry_run else 'is'} resolved)"))
    for warning in done.warnings:
        say(warning)
