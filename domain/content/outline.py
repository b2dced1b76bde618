"""The structure of a Markdown document."""

from itertools import pairwise
from typing import NamedTuple


class Section(NamedTuple):
    level: int
    title: str
    text: str
    lines: slice


def sections(document: str) -> list[Section]:
    """Every heading, with the text up to the next heading of its level or above."""
    from markdown_it import MarkdownIt  # Slow to load, and most commands read no document.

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
