"""A repository that holds one case's change and its ancestors, and nothing that came later."""

from pathlib import Path

from adapters.git.clone import Clone
from adapters.git.command import Git, GitError
from adapters.storage.files import remove_folder
from adapters.storage.home import home_path
from domain.errors import BurnishError
from domain.evaluation.cases import Case, digest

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
    git = Git(_new_repository(folder, case, "--bare").folder, as_user=True).using(GIT_DIR=folder)
    wanted = [
        one for one in (case.base, case.head) if not git.maybe("rev-parse", "-q", "--verify", f"refs/cases/{one}")
    ]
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
