"""Cases, each a change with the faults that are known to be in it: reading, importing and checking them out."""

import hashlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from burnish.core.settings import Text
from burnish.documents import read_document
from burnish.errors import BurnishError, explain
from burnish.git.clone import Clone
from burnish.git.command import Git, GitError
from burnish.github.api import item_at
from burnish.github.pulls import Pull
from burnish.store.home import home_path, remove_folder

MAX_CASES = 10_000
MAX_FAULTS = 200
CASES_BYTES = 32 * 1024 * 1024
"""A file of cases, or one of a benchmark's files."""

CommitId = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]


class Fault(BaseModel, frozen=True, extra="forbid"):
    text: Text
    path: str | None = None
    line: int | None = None
    fix: CommitId | None = None
    """The commit that it was mined from."""


class Case(BaseModel, frozen=True, extra="forbid"):
    id: Text
    repo: Annotated[Text, StringConstraints(pattern=r"^[^\x00]*$")]
    """A folder, or a URL that git can fetch."""
    base: CommitId
    head: CommitId
    expected: list[Fault] = Field(max_length=MAX_FAULTS)
    patch: str | None = None
    """Makes it a control: this is applied to `head` and mends what is `expected`, which must then not be found."""

    @property
    def is_control(self) -> bool:
        return self.patch is not None

    @property
    def change_key(self) -> str:
        """What a review depends on. Moving the repository or rewording a fault is no reason to pay for another."""
        return digest(self.id, self.base, self.head, self.patch)

    def as_line(self) -> str:
        return json.dumps(self.model_dump(exclude_none=True))


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def parse_cases(text: str, name: str) -> list[Case]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip()]
    if len(lines) > MAX_CASES:
        raise BurnishError(f"{name} has over {MAX_CASES:,} cases; split it")
    cases: dict[str, Case] = {}
    for number, line in lines:
        try:
            case = Case.model_validate_json(line)
        except ValidationError as error:
            raise BurnishError(f"line {number} of {name} is not a case ({explain(error)}); mend that line") from error
        if cases.setdefault(case.id, case) is not case:
            raise BurnishError(f'line {number} of {name} repeats the id "{case.id}"; give each case its own')
    return list(cases.values())


def read_cases(file: Path) -> list[Case]:
    cases = parse_cases(read_document(file, "file of cases", limit=CASES_BYTES), str(file))
    return [
        case.model_copy(update={"repo": str(beside.resolve())})
        if (beside := file.parent / case.repo).is_dir()
        else case
        for case in cases
    ]


BASE_BRANCH = "main"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow", "--")
_SIGNED = {"NAME": "n", "EMAIL": "e", "DATE": "I"}


def make_case_repository(case: Case, folder: Path) -> None:
    """A fetch sends only what the commit reaches, where a local clone would share every object."""
    source = _source_of(case)
    if not (base := source.maybe("merge-base", case.base, case.head)):
        raise BurnishError(f"{case.base[:12]} and {case.head[:12]} share no history in {case.repo}")
    remove_case_repository(folder)
    git = _new_repository(folder, case, "--initial-branch=change")
    git(*_FETCH, source.folder, case.head)
    git("branch", BASE_BRANCH, base)
    git("reset", "--quiet", "--hard", case.head)
    if case.patch is not None:
        git("apply", "--index", stdin=case.patch.encode())
        _amend_unseen(git)


def remove_case_repository(folder: Path) -> None:
    clone = Clone(folder / ".git").folder
    remove_folder(clone)
    clone.with_suffix(".lock").unlink(missing_ok=True)
    remove_folder(folder)


def _source_of(case: Case) -> Git:
    """The case's own folder, or a copy of what was fetched from its URL, which its other cases add to."""
    if Path(case.repo).is_dir():
        return Git(Path(case.repo).resolve(), as_user=True)
    folder = home_path() / "evaluations" / "fetched" / f"{digest(case.repo)}.git"
    git = Git.in_git_folder(_new_repository(folder, case, "--bare").folder, as_user=True)
    wanted = [one for one in (case.base, case.head) if not git.present([f"refs/cases/{one}"])]
    try:
        if wanted:
            git(*_FETCH, case.repo, *(f"{commit}:refs/cases/{commit}" for commit in wanted))
    except GitError as error:
        raise BurnishError(f"cannot fetch the case from {case.repo}: {error}") from error
    return git


def _new_repository(folder: Path, case: Case, option: str) -> Git:
    folder.mkdir(parents=True, exist_ok=True)
    git = Git(folder)
    git("init", "--quiet", "--template=", f"--object-format={'sha1' if len(case.head) == 40 else 'sha256'}", option)
    return git


def _amend_unseen(git: Git) -> None:
    """A control must look like the commit as its author might have written it, with no trace of the faulty one."""
    said = {
        f"GIT_COMMITTER_{part}": git.text("show", "--no-patch", f"--format=%c{code}") for part, code in _SIGNED.items()
    }
    git.using(**said)("commit", "--quiet", "--amend", "--no-edit", "--allow-empty", "--allow-empty-message")
    remove_folder(git.folder / ".git" / "logs")
    (git.folder / ".git" / "ORIG_HEAD").unlink(missing_ok=True)
    git("gc", "--quiet", "--prune=now")


PullUrl = Annotated[str, StringConstraints(pattern=r"^https?://[^/]+/[\w.-]+/[\w.-]+/pull/\d+(/.*)?$")]


class _Comment(BaseModel):
    text: str = Field(validation_alias=AliasChoices("comment", "note"))
    path: str | None = None
    from_line: int | None = None


class _MartianPull(BaseModel):
    url: PullUrl
    """Its `original_url` is the upstream change, which is not always what the comments were written about."""
    comments: list[_Comment] = Field(max_length=MAX_FAULTS)

    def base_and_head(self) -> tuple[str, str]:
        if not (item := item_at(self.url)):
            raise BurnishError("it is not on GitHub; for a server of your own, set GITHUB_API_URL")
        facts = Pull(item.project, item.number).facts
        return facts.base.sha, facts.head.sha

    def as_case(self) -> Case:
        (repo, _, rest), (base, head) = self.url.rpartition("/pull/"), self.base_and_head()
        name = f"{'/'.join(repo.split('/')[-2:])}#{rest.partition('/')[0]}@{head[:7]}"
        faults = [Fault(text=one.text, path=one.path, line=one.from_line) for one in self.comments if one.text.strip()]
        return Case(id=name, repo=f"{repo}.git", base=base, head=head, expected=faults)


class _AacrPull(_MartianPull):
    url: PullUrl = Field(alias="githubPrUrl")
    source_commit: CommitId
    target_commit: CommitId

    def base_and_head(self) -> tuple[str, str]:
        return self.source_commit, self.target_commit


_BENCHMARKS: dict[str, tuple[str, TypeAdapter[Any]]] = {
    "martian": ("offline/golden_comments/*.json", TypeAdapter(list[_MartianPull])),
    "aacr": ("dataset/positive_samples.json", TypeAdapter(list[_AacrPull])),
}


def imported_cases(benchmark: str, path: Path, left_out: Callable[[str], None]) -> Iterator[Case]:
    (pattern, form), pulls, ids = _BENCHMARKS[benchmark], list[_MartianPull](), set[str]()
    if not (files := [path] if path.is_file() else sorted(path.glob(pattern))):
        raise BurnishError(f"{path} has no {pattern}; give the root of a clone of the benchmark, or one of its files")
    for file in files:
        try:
            pulls += form.validate_json(read_document(file, "benchmark file", limit=CASES_BYTES))
        except ValidationError as error:
            raise BurnishError(f"{file} is not in this benchmark's format ({explain(error)})") from error
    for pull in pulls:
        try:
            if (case := pull.as_case()).id in ids:
                raise BurnishError("it is listed twice, at the same commit")
        except BurnishError as error:  # One pull request that has vanished must not cost the rest.
            left_out(f"{pull.url}: {error}")
        else:
            ids.add(case.id)
            yield case
