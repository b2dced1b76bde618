"""Showing a diff."""

import sys

from rich.text import Text

from cli.display.console import stdout
from domain.content.text import printable

_STYLES = {"diff ": "bold", "+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}


def show_patch(patch: bytes) -> None:
    """Byte for byte into a pipe, so that `git apply` takes it; coloured and harmless in a terminal."""
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(patch)
        return
    for line in printable(patch.decode(errors="replace")).splitlines():
        stdout.print(Text(line, next((style for start, style in _STYLES.items() if line.startswith(start)), "")))
