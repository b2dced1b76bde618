"""Putting a task or an agent's notes into a pull request."""

import re

from markdown_it import MarkdownIt

from domain.content.markdown import CODE_SPAN, block, inline
from domain.content.text import printable

_BULLET = re.compile(r"( *(?:[-*]|\d{1,3}\.) )(.*)")
_HEADING = re.compile(r"#+ +(\S.*)")


def for_github(text: str, limit: int) -> str:
    """Lists and code keep their shape. All else stays text, with no mention that would notify someone."""
    text = printable(text[:limit] + "…" * (len(text) > limit)).strip()
    lines = list(map(_line, text.split("\n")))
    for token in reversed(MarkdownIt().disable(["inline", "html_block"]).parse(text)):
        if token.type in ("fence", "code_block") and token.map:
            lines[slice(*token.map)] = [block(token.content)]
    return "\n".join(lines)


def _line(line: str) -> str:
    if bullet := _BULLET.fullmatch(line):
        return bullet[1] + _words(bullet[2])
    return f"**{_words(heading[1])}**" if (heading := _HEADING.fullmatch(line)) else _words(line)


def _words(text: str) -> str:
    pieces = CODE_SPAN.split(inline(text))
    pieces[::2] = [re.sub(r"(?<!\w)@(?=\w)", "@&#8203;", piece) for piece in pieces[::2]]
    return "".join(pieces)
