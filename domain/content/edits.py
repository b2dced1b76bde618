"""Telling whether an edit is still there."""

from collections import Counter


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
