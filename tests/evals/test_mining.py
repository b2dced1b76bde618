import sys

import pytest

from burnish.errors import BurnishError
from burnish.evals.cases import make_case_repository
from burnish.evals.mining import Miner
from tests.support.repository import Repository

RUN_TESTS = f"PYTHONPATH=. {sys.executable} {{tests}}"
TEST = {"tests/test paging.py": "from paging import pages\n\nassert pages(5, 2) == 3\n"}


def paging(body, rest=""):
    return {"paging.py": f'def pages(items, size):\n    """How many."""\n    {body}\n\n\nFIRST = 1\n{rest}'}


FAULTY, MENDED = "return items // size", "return -(-items // size)"


@pytest.fixture
def fault(repo):
    return repo.commit(paging(FAULTY), "Count pages")


def mined(repo, test=None):
    return list(Miner(repo.path, test).cases())


def test_a_tested_fix_is_blamed_on_the_commit_that_wrote_the_line(repo, fault):
    repo.commit(paging(FAULTY, "LAST = -1\n"), "Name the last page")
    fix = repo.commit(paging(MENDED, "LAST = -1\n") | TEST, "Fix the count of pages")
    case, _ = mined(repo)
    assert (case.base, case.head) == (repo.git("rev-parse", f"{fault}^"), fault)
    assert [(one.fix, one.path, one.line) for one in case.expected] == [(fix, "paging.py", 3)]


def test_mining_leaves_the_repository_as_it_was(repo, fault):
    repo.commit(paging(MENDED) | TEST, "Fix the count")
    before = repo.fingerprint(), repo.git("count-objects")
    assert mined(repo, RUN_TESTS) and (repo.fingerprint(), repo.git("count-objects")) == before


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (paging(MENDED), "Fix the count"),
        (paging(MENDED) | TEST, "Round up"),
        (paging(MENDED) | TEST, 'Revert "Fix the count"'),
        (paging(MENDED, "x = 1\n" * 100) | TEST, "Fix the count, and much else"),
        ({"app.py": "def main():\n    return 2\n"} | TEST, "Fix what the first commit wrote"),
    ],
)
def test_what_is_not_a_small_tested_fix_of_a_change_gives_no_case(repo, fault, files, message):
    repo.commit(files, message)
    assert mined(repo) == []


def test_blame_sees_through_comments_spacing_and_renames(repo, fault):
    repo.commit({"paging.py": paging(FAULTY)["paging.py"].replace("    ", "\t") + "# one\n# two\n"}, "Use tabs")
    repo.git("mv", "paging.py", "pagé [1].py")
    repo.commit({"logo.png": b"\0\1"})
    repo.git("commit", "--allow-empty", "--allow-empty-message", "-m", "")
    repo.commit({"pagé [1].py": paging(MENDED)["paging.py"].replace("    ", "\t")} | TEST, "Fix the count")
    assert [(case.head, case.expected[0].path) for case in mined(repo)][:1] == [(fault, "paging.py")]


def test_two_fixes_of_one_commit_are_one_case(repo, fault):
    repo.commit(paging(MENDED) | TEST, "Fix the count")
    repo.commit({"paging.py": paging(MENDED)["paging.py"].replace("= 1", "= 0"), "test_first.py": "x"}, "Fix FIRST")
    assert [(case.is_control, len(case.expected)) for case in mined(repo)] == [(False, 2), (True, 2)]


@pytest.mark.parametrize(
    ("test", "command", "kept"),
    [(TEST, RUN_TESTS, True), ({"tests/test_it.py": "import paging\n"}, RUN_TESTS, False), (TEST, "no-such", False)],
    ids=["fails there", "passes there", "fails anywhere"],
)
def test_a_command_keeps_only_faults_that_the_test_shows(repo, fault, test, command, kept):
    repo.commit(paging(MENDED) | test, "Fix the count")
    assert bool(mined(repo, command)) == kept


def test_historic_code_runs_in_the_sandbox(repo, fault, tmp_path):
    repo.commit(paging(MENDED) | TEST, "Fix the count")
    repo.write({tmp_path / "cases.jsonl": "the answers"})
    assert mined(repo, f"touch {tmp_path}/escaped; ! cat {tmp_path}/cases.jsonl 2>&- && {RUN_TESTS}")
    assert not (tmp_path / "escaped").exists()


def test_a_fix_that_only_adds_lines_counts_where_a_test_bears_it_out(repo, fault):
    repo.commit(paging(f"items += size - 1\n    {FAULTY}") | TEST, "Fix the count")
    assert (mined(repo), mined(repo, RUN_TESTS)[0].head) == ([], fault)


def test_a_fault_is_told_without_secrets_or_binary_files(repo, fault):
    repo.commit(paging(MENDED) | TEST | {"deploy.pem": "SECRET", "logo.png": b"\0" * 99}, "Fix the count")
    told = mined(repo)[0].expected[0].text
    assert [word in told for word in (MENDED, "SECRET", "GIT binary patch")] == [True, False, False]


def test_a_fix_that_was_made_on_two_branches_is_one_fault(repo, fault):
    repo.commit(paging(MENDED) | TEST, "Fix the count")
    repo.git("switch", "-q", "-c", "stable", fault)
    repo.commit(paging(MENDED) | TEST, "Fix the count, backported")
    repo.git("merge", "-q", "main")
    assert len(mined(repo)[0].expected) == 1


@pytest.mark.parametrize(
    ("written", "checks", "is_kept"), [(FAULTY, True, True), ("return 3", True, False), ("return 3", False, True)]
)
def test_where_a_verify_is_known_it_must_show_the_fault(repo, written, checks, is_kept):
    """Another test is red at the blamed commit, which shows nothing about this fault."""
    case = "import unittest, paging\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert paging.{}\n"
    first = {"test_last.py": case.format("LAST"), "burnish.toml": f'verify = "{sys.executable} -m unittest"'}
    repo.commit(paging(written) | first, "Count pages")
    repo.commit(paging(written, "LAST = -1\n"), "Name the last page")
    repo.commit(paging(MENDED, "LAST = -1\n") | {"test_pages.py": case.format("pages(5, 2) == 3")}, "Fix the count")
    assert bool(list(Miner(repo.path, checks=checks).cases())) == is_kept


def test_an_empty_repository_is_refused(tmp_path):
    with pytest.raises(BurnishError, match="no commits"):
        mined(Repository.create(tmp_path / "empty"))


def everything_in(repository):
    files = [path.read_bytes() for path in repository.path.rglob("*") if path.is_file()]
    return repository.git("cat-file", "--batch-all-objects", "--batch") + repr(files)


@pytest.mark.parametrize("place", ["{}", "file://{}"])
def test_a_cases_repository_has_nothing_that_came_later(repo, fault, tmp_path, place):
    repo.git("notes", "add", "-m", "LATER note", fault)
    repo.git("tag", "-m", "LATER tag", "v1")
    later = repo.commit(paging(MENDED) | TEST | {"AGENTS.md": "LATER rule"}, "Fix the count, LATER")
    repo.git("gc", "-q")
    case = mined(repo)[0].model_copy(update={"repo": place.format(repo.path)})
    make_case_repository(case, tmp_path / "case")
    made = Repository(tmp_path / "case")
    assert made.git("rev-list", "main..") == fault
    assert [word for word in ("LATER", later, str(repo.path)) if word in everything_in(made)] == []


def test_a_base_that_moved_on_is_taken_back_to_where_the_change_left_it(repo, fault, tmp_path):
    repo.commit(paging(MENDED) | TEST, "Fix the count")
    case = mined(repo)[0]
    repo.git("switch", "-q", "--detach", case.base)
    make_case_repository(case.model_copy(update={"base": repo.commit({"new": "LATER"})}), tmp_path / "case")
    assert Repository(tmp_path / "case").git("rev-parse", "main") == case.base


def test_a_control_is_the_same_change_without_the_fault_or_a_trace_of_it(repo, fault, tmp_path):
    repo.commit(paging(MENDED) | TEST, "Fix the count")
    make_case_repository(mined(repo)[1], tmp_path / "control")
    made, signed = Repository(tmp_path / "control"), ("log", "-1", "--format=%P %an %aI %cn %ce %cI %B")
    assert made.show("HEAD", "paging.py").decode() == paging(MENDED)["paging.py"]
    assert made.git(*signed) == repo.git(*signed, fault)
    assert [word for word in (FAULTY, fault, "Fix the") if word in everything_in(made)] == []
