"""The only commands that publish anything."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from burnish.cli.commands.options import Json, OptionalRun, Repo, example

if TYPE_CHECKING:
    from rich.console import Console

    from burnish.runs.commenting import Commented
    from burnish.store.runs import RunStore

commands = Typer()
DryRun = Annotated[bool, Option("--dry-run", help="Show what would be published, and publish nothing.")]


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
