"""Telling tests that were only added to from tests that were altered."""

import re

_IMPORT = re.compile(r"\s*(from \S+ import|import|use|using) |.*\brequire\(")
_SWITCHES_OFF = re.compile(
    r"""(?x)
    \b(skip\w*|Skip\w*|xfail|expectedFailure|importorskip|pytestmark|autouse|__test__|markTestSkipped)\b
    | \.(only|todo|failing)\b | \b[xf](it|describe|test)\b | @(Ignore|Disabled)\b | [\[(]\s*[iI]gnore\b
    | \b_?exit\( | ^\s*/\*(?!.*\*/) | go:build
    """
)
_CUTS_SHORT = re.compile(r"\s+(if\b.*)?\breturn\b")


def only_adds(hunks: str) -> bool:
    """Whether every line is still there, and nothing new could keep an existing test from running."""
    lines = hunks.split("\n")
    added = [line[1:] for line in lines if line.startswith("+")]
    imported = {word for line in added if _IMPORT.match(line) for word in re.findall(r"\w+", line)}
    # A last line that gains its line end is shown as removed and added.
    lines = re.sub(r"(?m)^-(.*)\n\\.*\n\+\1$", r" \1", hunks).split("\n")
    for line in (line[1:] for line in lines if line.startswith("-")):
        if line.strip() and not (_IMPORT.match(line) and imported.issuperset(re.findall(r"\w+", line))):
            return False
    openings = re.findall(r"(?m)^[ @].*\n(?:\+[ \t]*\n)*\+(.*)", hunks)
    return bool(added) and not any(map(_SWITCHES_OFF.search, added)) and not any(map(_CUTS_SHORT.match, openings))
