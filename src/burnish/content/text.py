"""Making untrusted text safe to store, show and name things by."""

import re
import unicodedata
from collections.abc import Sequence

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def storable(text: str) -> str:
    """Spell out lone surrogates, which file names and arguments can hold and UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def printable(text: str) -> str:
    """Drop what a terminal would obey instead of showing."""
    return _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", storable(text)))


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(printable(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def headline(text: str, limit: int = 72) -> str:
    """The first line that says anything, as a title."""
    lines = (line.strip("# \t") for line in text.splitlines())
    return one_line(next((line for line in lines if any(map(str.isalnum, line))), ""), limit)


def slugify(text: str, limit: int) -> str:
    unaccented = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", unaccented))
    return "-".join(re.findall(r"[^\W_]+", spaced.lower()))[:limit].strip("-")


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(names: Sequence[str], limit: int = 8) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
