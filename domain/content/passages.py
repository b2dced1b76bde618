"""The parts of a file that a finding is about, so that an edit elsewhere in the file can be told from one to them."""

import re
from itertools import accumulate

_HEADING = re.compile(r"(?m)^(?=#+ )")
_UNINDENTED_AFTER_A_GAP = re.compile(r"(?<=\n\n)(?=[^\s)\]}])")


def passages(path: str, text: str) -> list[str]:
    """Markdown's sections, or else the blocks at the top level, such as a function or a class."""
    boundary = _HEADING if path.lower().endswith((".md", ".markdown")) else _UNINDENTED_AFTER_A_GAP
    return boundary.split(text.replace("\r\n", "\n").removeprefix("\ufeff"))


def passages_about(path: str, text: str, symbol: str, line: int | None) -> list[str] | None:
    """Those that name the symbol or hold the line. None if none names it, since a line alone may have moved."""
    found, names = passages(path, text), set(re.findall(r"\w+", symbol))
    naming = [one for one in found if names and names <= set(re.findall(r"\w+", one))]
    last_lines = accumulate(one.count("\n") for one in found)
    holding = [one for one, last in zip(found, last_lines, strict=True) if line and line <= last][:1]
    return [*naming, *holding] if naming else None
