"""A commit message for the user, written from a task."""

import re
import textwrap

from domain.content.text import one_line, printable

_WIDTH = 72
_LONGEST_SUBJECT = 100
_LONGEST_BODY = 2000
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?](?=\s|$)|。")
_CLAUSE_END = re.compile(r"[,;:] | \(| [-–—] | (?:so that|so|because|which|such that|in order to|while|without|and) ")


def commit_message(task: str) -> str:
    """The subject is a whole sentence or clause. The body is the task, if that says more, or its first paragraphs."""
    text = re.sub(r"(?s)\A---\n.*?\n---\n", "", printable(task).strip())
    paragraphs = [one.strip("\n") for one in re.split(r"\n\s*\n", text) if any(map(str.isalnum, one))]
    if not paragraphs:
        return "Apply the changes of a run\n"
    # A sentence may be wrapped, and then its next line starts in lower case.
    first, *others = re.split(r"\n(?![a-z])", paragraphs[0].lstrip("# \t"), maxsplit=1)
    subject = _subject(one_line(first) or one_line(paragraphs[0]))
    if one_line(first).rstrip(".:") == subject:
        paragraphs[:1] = others
    body = ""
    for paragraph in map(_wrapped, paragraphs):
        if len(body) + len(paragraph) > _LONGEST_BODY:
            break
        body += f"\n{paragraph}\n"
    return f"{subject}\n{body}"


def _subject(line: str) -> str:
    sentence = _SENTENCE_END.split(line)[0].rstrip(":") or line
    if len(sentence) <= _WIDTH:
        return sentence
    clauses = [sentence[: end.start()] for end in _CLAUSE_END.finditer(sentence, 20, _LONGEST_SUBJECT)]
    whole = [one for one in clauses if one.count("`") % 2 == 0 and one.count("(") == one.count(")")]
    if fitting := [one for one in whole if len(one) <= _WIDTH]:
        return fitting[-1]
    if len(sentence) <= _LONGEST_SUBJECT:
        return sentence
    return whole[0] if whole else textwrap.wrap(sentence, _WIDTH, break_on_hyphens=False)[0]


def _wrapped(paragraph: str) -> str:
    if "\n" in paragraph or paragraph.startswith((" ", "\t")):
        return paragraph
    return textwrap.fill(paragraph, _WIDTH, break_long_words=False, break_on_hyphens=False)
