"""What `apply` and `clean` say that they did."""

from cli.display.console import say, stdout
from client.results import Applied, Cleaned
from domain.content.text import count, listing, one_line
from domain.review.details import ReviewResult
from domain.run import Status


def show_applied(applied: Applied) -> None:
    view, root, paths = applied.view, applied.root, applied.paths
    if applied.commit:
        stdout.print(one_line(f"Committed {count(len(paths), 'file')} as {applied.commit[:10]}: {listing(paths)}"))
    elif paths:
        state = "HEAD has the change already" if applied.was_to_commit else "uncommitted"
        stdout.print(one_line(f"Applied {count(len(paths), 'file')} to {root}, {state}: {listing(paths)}"))
    else:
        verb, where = ("commit", "HEAD") if applied.was_to_commit else ("apply", "the working tree")
        changes = "other changes" if applied.declined else "changes"
        stdout.print(f"Nothing to {verb}: {where} has all of the {changes} of {view.run}.")
    if applied.declined:
        say(
            f"You took back an earlier run's changes to {listing(applied.declined)}, so they were not applied again. "
            f"This run was checked with them, and {view.branch} has them."
        )
        if applied.commit:
            say("If you kept some of those changes and have not committed them, that is left to you.")
    if lacking := " and ".join(applied.lacking):
        say(f"The run was checked with its starter's {lacking}, which HEAD lacks; its branch has all that it ran on.")
    if left := applied.left_uncommitted:
        say(f"The run was checked with your uncommitted work in {listing(left)}; commit that too if this needs it.")
    if not applied.was_to_commit and (review := ReviewResult.within(view.details)) and review.before_applying:
        say(f"These are only this run's changes. They go on top of: {' && '.join(review.before_applying)}")
    if paths and view.status is not Status.PASSED:
        say(f"This work did not pass: the run is {view.status}.")


def show_cleaned(cleaned: Cleaned) -> None:
    freed = f"Freed {cleaned.freed_bytes / 1024 / 1024:.1f} MB from {count(len(cleaned.closed), 'closed run')}."
    left = f" Left alone, still open: {listing(cleaned.still_open)}." if cleaned.still_open else ""
    stdout.print(f"{freed} Reports and branches are kept.{left}")
