"""The lists of runs and of workflows, and what `apply` and `clean` say that they did."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text
from typer import confirm

from burnish.cli.display.console import labelled, print_json, say, stdout
from burnish.cli.display.screens import colour_of
from burnish.content.text import count, listing, one_line, storable
from burnish.core.progress import Status
from burnish.core.view import RunView
from burnish.runs.results import AppliedBranch, Cleaned, GoneRepository
from burnish.runs.spending import Spend, Sum
from burnish.runs.workflow_files import Listed
from burnish.workflows.markdown.graph import Graph, mermaid, outline
from burnish.workflows.review_loop.record import ReviewResult

if TYPE_CHECKING:  # It loads the sandbox, for which `list` has no use.
    from burnish.runs.applying import Applied

_UNLIMITED = 10_000


def show_list(
    views: Sequence[RunView], *, as_json: bool, with_repo: bool, if_empty: str = "There are no runs yet."
) -> None:
    if as_json:
        print_json([view.as_json() for view in views])
        return
    if not views:
        stdout.print(if_empty)
        return
    headings = ["RUN", "STATUS", "STARTED", "COST", "STEP", *["REPOSITORY"] * with_repo]
    table = Table(*headings, box=None, pad_edge=False, header_style="dim")
    for view in views:
        status, started = (
            Text(view.status, colour_of(view.status)),
            f"{view.started.astimezone():%Y-%m-%d %H:%M}",
        )
        cells = (view.run, status, started, view.usage.cost, one_line(view.step, 30), one_line(view.repo))
        table.add_row(*cells[: len(headings)])
    # At its own width and not the terminal's, so that no id or path is cut.
    table.width = stdout.measure(table, options=stdout.options.update_width(_UNLIMITED)).maximum
    stdout.print(table)


def show_spend(spend: Spend, *, as_json: bool) -> None:
    if as_json:
        print_json(spend.model_dump(mode="json"))
        return
    since = f" since {spend.since.astimezone():%Y-%m-%d %H:%M}" if spend.since else ""
    stdout.print(f"{spend.cost} in {count(spend.calls, 'call')}{since}", style="bold")
    if spend.unpriced_calls:
        stdout.print(f"That leaves out {count(spend.unpriced_calls, 'call')} whose price is unknown.")
    for by in ("day", "repository", "workflow", "model") if spend.calls else ():
        sums: dict[str, Sum] = getattr(spend, f"by_{by}")
        most, width = max(one.cost_usd or 0 for one in sums.values()) or 1, max(map(len, sums))
        stdout.print(f"\n{by.upper()}", style="dim")
        for name, one in sums.items():
            bar = "█" * round((one.cost_usd or 0) / most * 24)
            cost = "unknown" if one.unpriced_calls == one.calls else one.cost
            stdout.print(Text.assemble(f"{one_line(name):{width}} {cost:>9} ", (bar, "cyan")))


def show_graph(graph: Graph, file: Path, *, as_json: bool) -> None:
    diagram = "\n".join(mermaid(graph))
    if as_json:
        facts = graph.model_dump(mode="json", exclude={"scripts"}) | {"entry_step": graph.entry.name}
        print_json(facts | {"file": storable(str(file)), "mermaid": diagram, "warnings": list(graph.warnings())})
        return
    facts = {"Workflow": f"{graph.name} ({file})", "Task": one_line(graph.task, 200), "Workdir": graph.cwd}
    stdout.print(Text("\n").join(labelled(label, text) for label, text in facts.items() if text))
    for warning in graph.warnings():
        stdout.print(labelled("Warning", warning))
    stdout.print("\n".join(["", *outline(graph), "", "```mermaid", diagram, "```"]))


def show_workflows(groups: Mapping[str, Sequence[Listed]], *, as_json: bool) -> None:
    if as_json:
        print_json({kind: [entry.model_dump() for entry in entries] for kind, entries in groups.items()})
        return
    for kind, entries in groups.items():
        stdout.print(kind.upper(), style="dim")
        for entry in entries:
            usage = [f"-e {one.name}=" if one.default is None else f"[-e {one.name}=]" for one in entry.parameters]
            stdout.print(Text.assemble((one_line(entry.name), "bold"), " ".join(["", *usage])))
            stdout.print(f"    {one_line(entry.fault or entry.description)}", style="red" if entry.fault else "")
            stdout.print(f"    {one_line(entry.file)}", style="dim")
        stdout.print()


def show_applied(applied: "Applied") -> None:
    view, root, paths = applied.view, applied.root, applied.paths
    if applied.is_empty:
        stdout.print(f"Nothing to apply: {view.run} changed no files.")
    elif applied.commit:
        stdout.print(
            one_line(f"Committed {count(len(paths), 'file')} of {view.run} as {applied.commit[:10]}: {listing(paths)}")
        )
    elif paths:
        state = "HEAD has the change already" if applied.was_to_commit else "uncommitted"
        stdout.print(
            one_line(f"Applied {count(len(paths), 'file')} of {view.run} to {root}, {state}: {listing(paths)}")
        )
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
    if not applied.was_to_commit and (review := ReviewResult.of(view)) and review.before_applying:
        say(f"These are only this run's changes. They go on top of: {' && '.join(review.before_applying)}")
    if paths and view.status is not Status.PASSED:
        say(f"This work did not pass: the run is {view.status}.")
    elif paths and applied.is_unchecked:
        how = "" if applied.was_to_commit else '; "burnish apply --commit" runs verify on what it commits'
        say(f"It passed on other files than you have now, and has not passed together with yours{how}.")


def show_cleaned(cleaned: Cleaned) -> None:
    freed = f"Freed {cleaned.freed_bytes / 1024 / 1024:.1f} MB from {count(len(cleaned.closed), 'closed run')}."
    left = f" Left alone, still open: {listing(cleaned.still_open)}." if cleaned.still_open else ""
    stdout.print(f"{freed} Reports and results are kept.{left}")


def offer_to_remove(branches: Sequence[AppliedBranch], gone: Sequence[GoneRepository], *, is_agreed: bool) -> None:
    offers: list[tuple[str, Sequence[AppliedBranch | GoneRepository]]] = [
        (f"{count(one.runs, 'run')} and {one.size / 1024 / 1024:.1f} MB of {one.root}, which is gone", [one])
        for one in gone
    ]
    if branches:
        names = listing([one.name for one in branches])
        offers.append((f"{count(len(branches), 'applied branch', 'applied branches')}: {names}", branches))
    if gone and not is_agreed:
        say('If a repository has only moved, run "burnish list" there, and it keeps its runs.')
    for what, things in offers:
        if is_agreed or (sys.stdin.isatty() and confirm(one_line(f"Remove {what}?"), err=True)):
            for thing in things:
                thing.remove()
            stdout.print(one_line(f"Removed {what}."))
        elif not sys.stdin.isatty():
            stdout.print(one_line(f"With --yes it also removes {what}."))
