"""Write docs/cli.md from `--help`: python -m tests.cli.reference"""

from pathlib import Path

from typer.main import get_command
from typer.testing import CliRunner

from burnish.cli.app import app

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"


def _names(group):
    for name, command in getattr(group, "commands", {}).items():
        if not command.hidden:
            yield name
            yield from (f"{name} {below}" for below in _names(command))


COMMANDS = list(_names(get_command(app)))


def help_of(command=""):
    return CliRunner().invoke(app, [*command.split(), "--help"], terminal_width=100).output


def reference():
    sections = [("burnish", help_of()), *((f"burnish {name}", help_of(name)) for name in COMMANDS)]
    introduction = (
        "Generated from `--help` by `python -m tests.cli.reference`. Exit codes and JSON are in [Runs](runs.md)."
    )
    return f"# Command reference\n\n{introduction}\n" + "".join(
        f"\n## {name}\n\n```text\n{text}```\n" for name, text in sections
    )


if __name__ == "__main__":
    PAGE.write_text(reference())
