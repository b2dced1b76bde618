"""Putting untrusted text into Markdown so that it stays text."""

import re

from domain.content.text import one_line, printable

_CODE_SPAN = re.compile(r"((?<![`\\])`[^`]+`(?!`))")
_MARKUP = re.compile(r"[\\`*~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|&(?=#?\w+;)|^[#>+=-]")
_TYPESET = re.compile(r"""["'$]|^-|-(?=[- ])|(?<=-)-|\.(?= ?\.)|(?<=\d)/(?=\d)|(?<!\\)\((?=(?i:c|r|tm)\))""")


def inline(text: object) -> str:
    """One line that renders as it reads. Code spans are kept: they are text already."""
    pieces = _CODE_SPAN.split(one_line(str(text)))
    pieces[::2] = [_MARKUP.sub(r"\\\g<0>", piece).replace("<", "&lt;") for piece in pieces[::2]]
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", "".join(pieces))


def for_web_ui(text: object) -> str:
    """Temporal's Web UI escapes HTML itself, sets what is between dollars as maths, and improves punctuation."""
    pieces = _CODE_SPAN.split(inline(text))
    pieces[::2] = [
        _TYPESET.sub(lambda found: f"&#{ord(found[0])};", piece.replace("&lt;", r"\<").replace(r"\-", "-"))
        for piece in pieces[::2]
    ]
    return "".join(pieces)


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
