"""Putting untrusted text into Markdown so that it stays text."""

import re
from collections.abc import Callable

from domain.content.text import one_line, printable

CODE_SPAN = re.compile(r"((?<![`\\])`[^`]+`(?!`))")
_MARKUP = re.compile(r"[\\`*~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|&(?=#?\w+;)|^[#>+=-]")
_TYPESET = re.compile(rf"{_MARKUP.pattern}|[$<]|-(?=[- ])|(?<=-)-|\.(?= ?\.)|\((?=(?i:c|r|tm)\))")


def inline(text: object) -> str:
    """One line that renders as it reads. Code spans are kept: they are text already."""
    return _escaped(text, lambda words: _MARKUP.sub(r"\\\g<0>", words).replace("<", "&lt;"))


def for_web_ui(text: object) -> str:
    """Temporal's Web UI also sets maths, dashes and fractions. Only a code span keeps its quotes straight."""
    return _escaped(text, lambda words: re.sub(r"(?<=\d)/(?=\d)", "&#47;", _TYPESET.sub(r"\\\g<0>", words)))


def _escaped(text: object, escape: Callable[[str], str]) -> str:
    pieces = CODE_SPAN.split(one_line(str(text)))
    pieces[::2] = map(escape, pieces[::2])
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", "".join(pieces))


def cell(text: object) -> str:
    return inline(text).replace("|", r"\|")


def block(text: str) -> str:
    """A fenced block that its content cannot close."""
    text = printable(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
