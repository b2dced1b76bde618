"""The two streams: results go to stdout, and progress to stderr."""

import json
import os
import sys
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from burnish.content.text import one_line, printable

_LABEL_WIDTH = 11


def _console(*, stderr: bool) -> Console:
    # Never wrapped, so that a path or a command can be copied whole.
    colours = None if os.environ.get("NO_COLOR") else "auto"
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True, color_system=colours)  # type: ignore[arg-type]


stdout = _console(stderr=False)
stderr = _console(stderr=True)


def say(text: str) -> None:
    stderr.print(one_line(text))


def labelled(label: str, text: str, style: str = "") -> Text:
    return Text.assemble((label.ljust(_LABEL_WIDTH), "dim"), (one_line(text), style))


def announce(facts: Iterable[tuple[str, str]]) -> None:
    for label, text in facts:
        stderr.print(labelled(label, text, {"Run": "bold", "Warning": "yellow", "Left out": "yellow"}.get(label, "")))


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


_STYLES = {"diff ": "bold", "+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}


def show_patch(patch: bytes) -> None:
    """Byte for byte into a pipe, so that `git apply` takes it; coloured and harmless in a terminal."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(patch)
        return
    for line in patch_lines(patch.decode(errors="replace")):
        stdout.print(line)


def patch_lines(patch: str) -> Iterator[Text]:
    for line in printable(patch).splitlines():
        yield Text(line, next((style for start, style in _STYLES.items() if line.startswith(start)), ""))
