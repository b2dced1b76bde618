"""Putting untrusted text into Markdown so that it stays text."""

import re
from collections.abc import Callable

from domain.content.text import one_line, printable

_CODE_SPAN = re.compile(r"((?<![`\\])`[^`]+`(?!`))")
_MARKUP = re.compile(r"[\\`*~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|&(?=#?\w+;)|^[#>+=-]")
_TYPESET = re.compile(rf"{_MARKUP.pattern}|[$<]|-(?=[- ])|(?<=-)-|\.(?= ?\.)|\((?=(?i:c|r|tm)\))")


def inline(text: object) -> str:
    """One line that renders as it reads. Code spans are kept: they are text already."""
    return _escaped(text, lambda words: _MARKUP.sub(r"\\\g<0>", words).replace("<", "&lt;"))


def for_web_ui(text: object) -> str:
    """Temporal's Web UI also sets maths, dashes and fractions. Only a code span keeps its quotes straight."""
    return _escaped(text, lambda words: re.sub(r"(?<=\d)/(?=\d)", "&#47;", _TYPESET.sub(r"\\\g<0>", words)))


def _escaped(text: object, escape: Callable[[str], str]) -> str:
    pieces = _CODE_SPAN.split(one_line(str(text)))
    pieces[::2] = map(escape, pieces[::2])
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", "".join(pieces))


def for_github(text: str, limit: int) -> str:
    """Line for line, with its bullets, and with no mention that would notify someone."""
    lines = []
    for line in (text[:limit] + "…" * (len(text) > limit)).strip().split("\n"):
        bullet = re.match(r"\s*(?:[-*]|\d{1,3}\.) ", line)
        rest = line[bullet.end() :] if bullet else re.sub("^#+ ", "", line)
        pieces = _CODE_SPAN.split(inline(rest))
        pieces[::2] = [re.sub(r"(?<!\w)@(?=\w)", "@&#8203;", piece) for piece in pieces[::2]]
        lines.append((f"{bullet[0].strip()} " if bullet else "") + "".join(pieces))
    return "\n".join(lines)


def cell(text: object) -> str:
    return inline(text).replace("|", r"\|")


def block(text: str) -> str:
    """A fenced block that its content cannot close."""
    text = printable(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
