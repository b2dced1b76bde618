"""The command tree, and the one place where an error becomes a line and an exit code."""

import json
import shutil
import sys
from io import TextIOWrapper
from itertools import pairwise, takewhile
from typing import Annotated

import typer

from burnish.cli.commands import evaluation, results, runs, setup, start
from burnish.content.text import one_line
from burnish.errors import BurnishError

app = typer.Typer(
    name="burnish",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for group in (start, runs, results, evaluation, setup):
    app.add_typer(group.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"burnish {version('burnish')}")
        raise typer.Exit


@app.callback(epilog="\b\nExample:\n  burnish demo")
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Review workflows for model-written code that cannot be skipped, contaminated or lost in a crash."""


def run() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal that lacks a character is no reason to lose a verdict.
    try:
        app(prog_name="burnish")
    except SystemExit as ending:
        if isinstance(usage := ending.__context__, typer.TyperException):
            _tell_a_program(usage.format_message())
        raise
    except Exception as error:
        sys.exit(_tell(error))


def _tell(error: Exception) -> int:
    if isinstance(error, ImportError) and not shutil.which("git"):  # GitPython looks for it when it is imported.
        error = BurnishError("git is not on PATH; install it")
    if isinstance(error, BurnishError):
        print(f"burnish: {one_line(str(error))}", file=sys.stderr)
        _tell_a_program(one_line(str(error)))
        return error.exit_code
    sys.excepthook(type(error), error, error.__traceback__)
    _tell_a_program(repr(error))
    return 3  # Python's own 1 would say that the work was judged, and failed.


def _tell_a_program(error: str) -> None:
    """By the words themselves, since a command that cannot be parsed has no flags."""
    words = list(takewhile(lambda word: word != "--", sys.argv[1:]))
    if {"--json", "--format=json"} & set(words) or ("--format", "json") in pairwise(words):
        print(json.dumps({"error": error}, indent=2))
