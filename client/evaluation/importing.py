"""Cases from a public benchmark."""

from collections.abc import Callable, Iterator
from pathlib import Path

from adapters.sources.benchmarks import aacr_pulls, martian_pulls
from domain.errors import BurnishError
from domain.evaluation.cases import Case

_READERS = {"martian": martian_pulls, "aacr": aacr_pulls}


def imported_cases(benchmark: str, clone: Path, left_out: Callable[[str], None]) -> Iterator[Case]:
    """One pull request that has vanished must not cost the rest."""
    ids = set()
    for pull in _READERS[benchmark](clone):
        try:
            case = pull.pinned()
        except BurnishError as error:
            left_out(f"{pull.url}: {error}")
            continue
        if case.id in ids:
            left_out(f"{pull.url}: it is listed twice, at the same commit")
        else:
            ids.add(case.id)
            yield case
