"""Cases from the public review benchmarks, read from a clone."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from burnish.documents import read_document
from burnish.errors import BurnishError, explain
from burnish.evals.cases import CASES_BYTES, MAX_FAULTS, Case, CommitId, Fault
from burnish.github.api import item_at
from burnish.github.pulls import Pull

Row = TypeVar("Row")
PullUrl = Annotated[str, StringConstraints(pattern=r"^https?://[^/]+/[\w.-]+/[\w.-]+/pull/\d+(/.*)?$")]


class BenchmarkPull(NamedTuple):
    url: str
    faults: list[Fault]
    commits: tuple[str, str] | None = None
    """The base and the head, where the benchmark gives them."""

    def pinned(self) -> Case:
        repo, _, rest = self.url.rpartition("/pull/")
        base, head = self.commits or _commits_of(self.url)
        name = f"{'/'.join(repo.split('/')[-2:])}#{rest.partition('/')[0]}@{head[:7]}"
        return Case(id=name, repo=f"{repo}.git", base=base, head=head, expected=self.faults)


def _commits_of(url: str) -> tuple[str, str]:
    if not (item := item_at(url)):
        raise BurnishError("it is not on GitHub; for a server of your own, set GITHUB_API_URL")
    facts = Pull(item.project, item.number).facts
    return facts.base.sha, facts.head.sha


class _MartianComment(BaseModel):
    comment: str


class _MartianPull(BaseModel):
    url: PullUrl
    """Its `original_url` is the upstream change, which is not always what the comments were written about."""
    comments: list[_MartianComment] = Field(max_length=MAX_FAULTS)


def martian_pulls(clone: Path) -> list[BenchmarkPull]:
    return [
        BenchmarkPull(pull.url, [Fault(text=one.comment) for one in pull.comments if one.comment.strip()])
        for pull in _rows(clone, "offline/golden_comments/*.json", TypeAdapter(list[_MartianPull]))
    ]


class _AacrComment(BaseModel):
    note: str
    path: str | None = None
    from_line: int | None = None


class _AacrPull(BaseModel):
    url: PullUrl = Field(alias="githubPrUrl")
    source_commit: CommitId
    target_commit: CommitId
    comments: list[_AacrComment] = Field(max_length=MAX_FAULTS)


def aacr_pulls(clone: Path) -> list[BenchmarkPull]:
    """Its source is the commit that the change starts from, and its target the one that was reviewed."""
    return [
        BenchmarkPull(
            pull.url,
            [Fault(text=one.note, path=one.path, line=one.from_line) for one in pull.comments if one.note.strip()],
            (pull.source_commit, pull.target_commit),
        )
        for pull in _rows(clone, "dataset/positive_samples.json", TypeAdapter(list[_AacrPull]))
    ]


def _rows(path: Path, pattern: str, form: TypeAdapter[list[Row]]) -> list[Row]:
    if not (files := [path] if path.is_file() else sorted(path.glob(pattern))):
        raise BurnishError(f"{path} has no {pattern}; give the root of a clone of the benchmark, or one of its files")
    rows = []
    for file in files:
        try:
            rows += form.validate_json(read_document(file, "benchmark file", limit=CASES_BYTES))
        except ValidationError as error:
            raise BurnishError(f"{file} is not in this benchmark's format ({explain(error)})") from error
    return rows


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
