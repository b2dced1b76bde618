"""Globs as editors write them."""

import re
from collections.abc import Iterator
from itertools import islice

MOST_GLOBS = 200
LONGEST_GLOB = 500


def without_braces(glob: str) -> list[str]:
    """`*.{js,ts}` as two globs, since git knows no braces."""
    return list(islice(_choices(glob[:LONGEST_GLOB]), MOST_GLOBS))


def _choices(glob: str) -> Iterator[str]:
    if braces := re.search(r"\{([^{}]*)\}", glob):
        for choice in braces[1].split(","):
            yield from _choices(glob[: braces.start()] + choice + glob[braces.end() :])
    else:
        yield glob
