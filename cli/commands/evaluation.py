"""The commands that measure reviews."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from burnish.cli.commands.options import Json, Repo, Sandbox, example

commands = Typer(
    name="eval",
    help="Measure how many known faults a review finds.",
    epilog=example("burnish eval mine > cases.jsonl", "burnish eval run cases.jsonl --budget 20"),
    no_args_is_help=True,
)


class Benchmark(StrEnum):
    MARTIAN = "martian"
    AACR = "aacr"


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    SVG = "svg"


@commands.command(epilog=example('burnish eval mine --test "python -m pytest {tests}" > cases.jsonl'))
def mine(
    test: Annotated[
        str | None, Option(metavar="CMD", help="Shows a fault at its commit, with the fix's tests. Default: verify.")
    ] = None,
    check: Annotated[bool, Option(help="Keep only the faults that a test shows.")] = True,
    sandbox: Sandbox = None,
    repo: Repo = Path(),
) -> None:
    """Print cases from this repository's history, with no model."""
    from burnish.cli.display.evaluation import print_cases, show_yield
    from burnish.evals.mining import Miner

    miner = Miner(repo, test, sandbox, checks=check)
    print_cases(miner.cases())
    show_yield(miner.counts, tested=miner.test is not None)


@commands.command("import", epilog=example("burnish eval import martian ../code-review-benchmark > cases.jsonl"))
def import_(
    benchmark: Annotated[Benchmark, Argument(metavar="BENCHMARK", help="martian or aacr.")],
    path: Annotated[Path, Argument(metavar="PATH", help="A clone of it, or one of its files.")],
) -> None:
    """Print a public benchmark's cases, pinned to commits.

    If any had to be left out, they are named and the exit code is 3.
    """
    from burnish.cli.display.evaluation import print_cases
    from burnish.evals.cases import imported_cases

    left_out: list[str] = []
    print_cases(imported_cases(benchmark, path, left_out.append), left_out)
    raise Exit(3 if left_out else 0)


@commands.command(epilog=example("burnish eval run cases.jsonl --budget 20 --config quick.toml --config opus.toml"))
def run(
    cases: Annotated[Path, Argument(metavar="CASES", help='A file from "eval mine" or "eval import".')],
    budget: Annotated[float, Option(metavar="USD", help="For all reviews and the judge, over all restarts.")],
    config: Annotated[list[Path] | None, Option(metavar="FILE", help="Settings to try. Repeat it to compare.")] = None,
    baseline: Annotated[
        bool, Option("--baseline", help="Also try one agent with a shell and a one-line prompt.")
    ] = False,
    repeat: Annotated[int, Option(metavar="N", min=1, max=100, help="Reviews of each case.")] = 1,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Only the first N cases.")] = None,
    judge: Annotated[str | None, Option(metavar="ID", help="The model that matches findings to faults.")] = None,
    judge_provider: Annotated[str | None, Option(metavar="NAME", help="Default: the provider setting.")] = None,
    as_json: Json = False,
) -> None:
    """Review each case, and score what was found.

    Run it again to go on where it stopped. Nothing is paid for twice.
    """
    from burnish.cli.display.evaluation import run_with_progress, show_report
    from burnish.evals.running import Evaluation

    result = run_with_progress(Evaluation(cases, budget, config or (), repeat, limit, judge, judge_provider, baseline))
    show_report(result, as_json=as_json)
    raise Exit(3 if any(score.no_verdict for score in result.scores) else 0)


@commands.command(epilog=example("burnish eval report --format svg > scores.svg"))
def report(
    cases: Annotated[Path | None, Argument(metavar="CASES", help="Default: the cases that were run last.")] = None,
    form: Annotated[Format, Option("--format", help="The SVG plots precision against recall.")] = Format.TABLE,
) -> None:
    """Print an evaluation's figures, or its figures so far."""
    from burnish.cli.display.evaluation import plot, show_report
    from burnish.evals.running import evaluation_report

    result = evaluation_report(cases)
    if form is Format.SVG:
        print(plot(result))
    else:
        show_report(result, as_json=form is Format.JSON)
