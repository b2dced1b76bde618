"""What the `eval` commands show."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import StrictUndefined, Template
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from burnish.cli.display.console import announce, print_json, say, stderr, stdout
from burnish.cli.display.lists import print_table
from burnish.content.text import count, one_line
from burnish.core.spend import dollars
from burnish.evals.cases import Case
from burnish.evals.scoring import Estimate, Report, Score

if TYPE_CHECKING:
    from burnish.evals.mining import MiningCounts
    from burnish.evals.running import EvalProgress, Evaluation

_NO_VERDICTS_SHOWN = 10


def print_cases(cases: Iterable[Case], left_out: Sequence[str] = ()) -> None:
    kinds = []
    for case in cases:
        print(case.as_line(), flush=True)
        kinds.append(case.is_control)
    say(f"{count(kinds.count(False), 'case')} and {count(kinds.count(True), 'control')}.")
    for why in left_out:
        say(f"Left out {why}")


_UNCHECKED = ". No test has checked them, and blame is a guess: set verify, or pass --test."


def show_yield(counts: "MiningCounts", *, tested: bool) -> None:
    say(
        f"Of {count(counts.commits, 'commit')}, small fixes with a test: {counts.fixes}; blamed on one small commit: "
        f"{counts.blamed}" + (f"; with a test that fails there: {counts.kept}." if tested else _UNCHECKED)
    )
    if counts.failing_at_fix:
        say(
            f"The command failed at {count(counts.failing_at_fix, 'fix', 'fixes')}, where it should pass. "
            f"It last said: {counts.last_failure[-300:]}"
        )


def run_with_progress(evaluation: "Evaluation") -> Report:
    """Where there is no terminal, a line for each review."""
    budget = dollars(evaluation.budget)
    announce(list(evaluation.facts()))
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    bar = Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal)
    task, has_estimate = bar.add_task(""), False

    def show(progress: "EvalProgress") -> None:
        nonlocal has_estimate
        if progress.estimate is not None and not has_estimate and progress.done < progress.total:
            has_estimate, is_over = True, progress.estimate > evaluation.budget
            warning = f", so the budget of {budget} will stop it early" if is_over else ""
            announce([("Estimate", f"about {dollars(progress.estimate)} in all{warning}")])
        words = f"{dollars(progress.spent)} of {budget}  {one_line(progress.case, 60)}".strip()
        bar.update(task, completed=progress.done, total=progress.total, description=words)
        if bar.disable:
            say(f"{progress.done}/{progress.total} {words}")

    with bar:
        # Each fact once, since most cases have the same commands.
        return evaluation.run(show, cache(lambda label, text: announce([(label, text)])))


def show_report(report: Report, *, as_json: bool) -> None:
    if as_json:
        print_json(report.model_dump())
        return
    stdout.print(f"{count(report.cases, 'case')} and {count(report.controls, 'control')}; in %, with 95% intervals")
    _table(
        ["CONFIGURATION", "FINDINGS", "RECALL", "PRECISION", "F1", "FALSE ALARMS"],
        [
            [
                score.configuration,
                f"{stage.findings} {name}",
                *map(_share, (stage.recall, stage.precision, stage.f1)),
                f"{stage.false_alarms} of {stage.control_faults}" if stage.control_faults else "-",
            ]
            for score in report.scores
            for name, stage in (("raised", score.raised), ("confirmed", score.confirmed))
        ],
    )
    _table(
        ["CONFIGURATION", "RUNS", "NO VERDICT", "NOT RUN", "REVIEWS", "JUDGE", "PER BUG"], [*map(_runs, report.scores)]
    )
    _table(
        ["CONFIGURATION", "LENS", "FOUND", "FOUND ALONE"],
        [
            [one.configuration, name, lens.found, lens.alone]
            for one in report.scores
            for name, lens in one.lenses.items()
        ],
    )
    _table(
        ["CONFIGURATION", "AGAINST", "WINS", "LOSSES", "TIES", "P"],
        [[one.first, one.second, one.wins, one.losses, one.ties, f"{one.p_value:.2g}"] for one in report.comparisons],
    )
    stdout.print()
    failures = [(score.configuration, one) for score in report.scores for one in score.no_verdict]
    for name, one in failures[:_NO_VERDICTS_SHOWN]:
        stdout.print(one_line(f"No verdict on {one.case} with {name}: {one.why}", 400))
    for note in report.notes:
        stdout.print(one_line(note))


def _runs(score: Score) -> list[object]:
    per_bug = "-" if score.usd_per_bug is None else dollars(score.usd_per_bug)
    costs = (dollars(score.review_usd), dollars(score.judge_usd), per_bug)
    return [score.configuration, score.runs, len(score.no_verdict), score.not_run, *costs]


def _share(estimate: Estimate | None) -> str:
    return f"{estimate.value * 100:.0f} ({estimate.low * 100:.0f}–{estimate.high * 100:.0f})" if estimate else "-"


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        stdout.print()
        print_table(headings, rows)


def plot(report: Report) -> str:
    text = Path(__file__).with_name("scores.svg.jinja").read_text()
    template: Template = Template(
        text, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return template.render(report=report, one_line=one_line)
