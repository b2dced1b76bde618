"""Markdown: reading its structure, and putting untrusted text into it so that it stays text."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from burnish.content.text import one_line, printable

CODE_SPAN = re.compile(r"((?<![`\\])`[^`]+`(?!`))")
_MARKUP = re.compile(r"[\\`*~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|&(?=#?\w+;)|^[#>+=-]")
_MARKUP_OR_TAG = re.compile(rf"{_MARKUP.pattern}|<(?=[A-Za-z/!?]|$|\S*@)")
_TYPESET = re.compile(rf"{_MARKUP.pattern}|[$<]|-(?=[- ])|(?<=-)-|\.(?= ?\.)|\((?=(?i:c|r|tm)\))")


def inline(text: object) -> str:
    """One line that renders as it reads. Code spans are kept: they are text already."""
    return _escaped(text, lambda words: _MARKUP_OR_TAG.sub(r"\\\g<0>", words))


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
    return f"{fence_for(text)}text\n{text}\n{fence_for(text)}"


def fence_for(text: str) -> str:
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])


class Section(NamedTuple):
    level: int
    title: str
    text: str
    lines: slice


def sections(document: str) -> list[Section]:
    """Every heading, with the text up to the next heading of its level or above."""
    lines = document.split("\n")
    tokens = MarkdownIt().disable("inline").parse(document.replace("\xa0", " ").replace("\r", " "))
    headings = [
        (int(token.tag[1]), title.content, token.map[0])
        for token, title in pairwise(tokens)
        if token.type == "heading_open" and token.map
    ]
    found: list[Section] = []
    next_start = dict.fromkeys(range(1, 7), len(lines))
    for level, title, start in reversed(headings):
        own = slice(start, next_start[level])
        found.append(Section(level, title, "\n".join(lines[own]).rstrip(), own))
        next_start.update(dict.fromkeys(range(level, 7), start))
    return found[::-1]


_BULLET = re.compile(r"( *(?:[-*]|\d{1,3}\.) )(.*)")
_HEADING = re.compile(r"#+ +(\S.*)")
_MENTION = re.compile(r"(?<![^\W_])@(?=\w)")
_CLOSING = re.compile(r"(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?)\b[\s:]*?(?=([\w.-]+/[\w.-]+)?#\d|GH-\d|http\S+/\d)")


def _closing_nothing(text: str) -> str:
    """GitHub takes "fixes #12" as an order, and "fixes issue #12" as words."""
    return _CLOSING.sub(lambda found: f"{found[0].rstrip()} issue ", text)


def harmless(text: str) -> str:
    """For a title or a commit's message, which GitHub reads although it is no Markdown."""
    return _MENTION.sub("@\u200b", _closing_nothing(text))


def for_github(text: str, limit: int) -> str:
    """Lists and code keep their shape. All else stays text, which notifies no one and closes no issue."""
    text = _closing_nothing(printable(text[:limit] + "…" * (len(text) > limit)).strip())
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
    pieces[::2] = [_MENTION.sub("@&#8203;", piece) for piece in pieces[::2]]
    return "".join(pieces)
