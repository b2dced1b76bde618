"""Editing a file's bytes so that nothing outside the edit changes, and telling whether an edit is still there."""

import codecs
import difflib
import re
from collections import Counter
from itertools import takewhile

from burnish.errors import ToolError

_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def _codec(content: bytes) -> tuple[str, str]:
    """A codec and an error handler under which any content decodes, and encodes back to the same bytes."""
    if content[:2] in _UTF16 and len(content) % 2 == 0:
        return _UTF16[content[:2]], "surrogatepass"
    return "utf-8", "surrogateescape"


def source_text(content: bytes) -> str:
    """A file as the model is shown it, which is also the form in which `old` is looked for."""
    return _as_shown(content.decode(*_codec(content))).removeprefix("\ufeff")


def _as_shown(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text.replace("\r\n", "\n"))


def replace_once(content: bytes, old: str, new: str) -> bytes:
    codec = _codec(content)
    raw = content.decode(*codec)
    shown, old, new = _as_shown(raw), _as_shown(old), _as_shown(new)
    start = _only_match(shown, old)
    if old == new:
        raise ToolError("`old` and `new` are the same, so there is nothing to change")

    # What the two share is context, and keeps its bytes: line endings may be mixed, and some may not be UTF-8.
    lead = _shared_length(old, new)
    trail = _shared_length(old[lead:][::-1], new[lead:][::-1])
    first, last = _raw_offset(raw, start + lead), _raw_offset(raw, start + len(old) - trail)
    inserted = new[lead : len(new) - trail].replace("\n", _line_ending_at(raw, first))
    _require_encodable(raw, inserted, codec[0])
    return (raw[:first] + inserted + raw[last:]).encode(*codec)


def rewrite(content: bytes, text: str) -> bytes:
    """New contents for an existing file, in its encoding, with its byte order mark and its line endings."""
    codec = _codec(content)
    raw = content.decode(*codec)
    _require_encodable(raw, text, codec[0])
    if "\r" not in text and raw.count("\r\n") * 2 > raw.count("\n"):
        text = text.replace("\n", "\r\n")
    if raw.startswith("\ufeff"):
        text = "\ufeff" + text.removeprefix("\ufeff")
    return text.encode(*codec)


def _require_encodable(raw: str, text: str, encoding: str) -> None:
    """A file does not say whether it is Windows-1252, Shift-JIS or another, and only ASCII is the same in all."""
    if encoding != "utf-8" or text.isascii() or not re.search("[\udc80-\udcff]", raw):
        return
    if "\ufffd" in text or not raw.startswith("\ufeff"):
        raise ToolError(
            "this file is not UTF-8, so only ASCII can be written into it, and what is shown as \ufffd cannot be "
            "written back; edit on each side of such characters, or run a command that uses the file's encoding"
        )


def _only_match(text: str, old: str) -> int:
    if not old:
        raise ToolError("`old` is empty; give the text to replace")
    start = text.find(old)
    if start < 0:
        raise ToolError(f"`old` was not found. {_nearest_match(text, old)}")
    if text.find(old, start + 1) >= 0:
        raise ToolError(f"`old` matches {max(text.count(old), 2)} times; add lines around it until it matches once")
    return start


def _nearest_match(text: str, old: str) -> str:
    wanted, lines = old.strip("\n").split("\n"), text.split("\n")
    anchor = max(wanted, key=lambda line: len(line.strip()))
    stripped = [line.strip()[:200] for line in lines]
    close = difflib.get_close_matches(anchor.strip()[:200], list(dict.fromkeys(stripped))[:20_000], n=1, cutoff=0.5)
    if not close:
        return "Nothing resembles it; read the file again."
    first = max(stripped.index(close[0]) - wanted.index(anchor), 0)
    nearest = "\n".join(lines[first : first + len(wanted)])[:2000]
    hint = " It differs only in white space (tabs or spaces)." if nearest.split() == old.split() else ""
    return f"The nearest match starts at line {first + 1}.{hint}\n{nearest}"


def _shared_length(left: str, right: str) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False)))


def _raw_offset(raw: str, offset: int) -> int:
    for pair in re.finditer("\r\n", raw):
        if pair.start() >= offset:
            break
        offset += 1
    return offset


def _line_ending_at(raw: str, offset: int) -> str:
    end = raw.find("\n", offset)
    end = raw.rfind("\n") if end < 0 else end
    return "\r\n" if end > 0 and raw[end - 1] == "\r" else "\n"


def keeps_edit(before: bytes, after: bytes, now: bytes) -> bool:
    """Whether a file still has the lines that an edit added, and lacks those that it removed."""
    if now in (before, after):
        return now == after
    old, new, present = (Counter(text.splitlines()) for text in (before, after, now))
    return (
        old != new
        and all(present[line] >= new[line] for line in new - old)
        and all(present[line] <= new[line] for line in old - new)
    )
