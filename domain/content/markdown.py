"""Putting untrusted text into Markdown so that it stays text."""

import re

from domain.content.text import one_line, printable

_CODE_SPAN = re.compile(r"((?<![`\\])`[^`]+`(?!`))")
_MARKUP = re.compile(r"[\\`*~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|&(?=#?\w+;)|^[#>+=-]")


def inline(text: object) -> str:
    """One line that renders as it reads. Code spans are kept: they are text already."""
    pieces = _CODE_SPAN.split(one_line(str(text)))
    pieces[::2] = [_MARKUP.sub(r"\\\g<0>", piece).replace("<", "&lt;") for piece in pieces[::2]]
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", "".join(pieces))


def for_web_ui(text: object) -> str:
    """Temporal's Web UI reads Markdown, and escapes entities and HTML itself."""
    return inline(text).replace("&lt;", r"\<")


def cell(text: object) -> str:
    return inline(text).replace("|", r"\|")


def block(text: str) -> str:
    """A fenced block that its content cannot close."""
    text = printable(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
