"""`apply` and `clean`, after the user has gone on working."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from burnish.git.checkout import Checkout
from burnish.runs.applying import Committing, apply_run
from burnish.runs.lookup import find_run
from tests.support.cast import notes, plan_review, question, turns, write
from tests.support.recipes import OK, command, workflow_text
from tests.workflows.test_each_test import BENT, BROKEN, CODE, TESTS, UNITTEST, ruling_on_losses, writes

pytestmark = pytest.mark.usefixtures("unconfined")


@pytest.fixture(autouse=True)
def _signed_in(repo):
    repo.git("config", "user.name", "The User")
    repo.git("config", "user.email", "user@localhost")


def edit(burnish, path, text, **options):
    burnish.cast(notes=turns(write(path, text), notes()))
    return burnish.edit(**options)["run"]


@pytest.fixture
def at_odds(burnish, repo):
    """One run renames `f`, and is committed. The other, which is returned, calls it."""
    repo.commit({"lib.py": "f = 1\n", "use.py": ""})
    verify = "python3 -B -c 'import use'"
    renames = edit(burnish, "lib.py", "g = 1\n", verify=verify)
    calls = edit(burnish, "use.py", "from lib import f\n", verify=verify)
    first = burnish("apply", renames, "--commit")
    assert renames in first.out and "verify" not in first.err
    return calls


def test_a_merged_tree_that_fails_is_committed_only_if_the_user_insists(burnish, repo, at_odds):
    cast, before = burnish.cast(), repo.fingerprint()
    refused = burnish("apply", "--commit")
    assert refused.code == 1 and "ImportError" in refused.err and repo.fingerprint() == before and not cast.requests
    assert "has not passed" in burnish("apply", "--commit", "--force").err and repo.show("HEAD", "use.py")
    text = burnish("report", "--format", "pr").out
    assert "does not pass" in text and "passes" not in text and "Nothing that" not in text


def test_the_remedy_for_a_merged_tree_that_fails_works(burnish, repo, at_odds):
    assert f"burnish apply {at_odds} && burnish continue {at_odds} " in burnish("apply", "--commit").err
    burnish("apply", at_odds)
    burnish.cast(notes=turns(write("use.py", "from lib import g\n"), notes()))
    assert burnish("continue", at_odds, "Make verify pass").code == burnish("apply", "--commit").code == 0
    assert repo.show("HEAD", "use.py") == b"from lib import g\n" and not repo.git("status", "--porcelain")


def test_a_merged_tree_may_not_lose_a_test_that_the_user_has_added(burnish, repo):
    repo.commit({"calc.py": CODE, "tests/__init__.py": "", "tests/test_calc.py": TESTS})
    edit(burnish, "slow", "", verify=UNITTEST)
    repo.commit({"tests/test_mine.py": TESTS.replace("class", "@unittest.skipIf(os.path.exists('slow'), '')\nclass")})
    refused = burnish("apply", "--commit")
    assert refused.code == 1 and "it loses" in refused.err and "test_mine" in refused.err


def test_a_conflict_on_a_clean_tree_names_a_branch_that_is_there(burnish, repo):
    branch = f"burnish/{edit(burnish, 'app.py', 'theirs')}"
    repo.commit({"app.py": "mine"})
    repo.git("branch", "-D", branch)
    refused = burnish("apply", "--commit")
    assert refused.code == 1 and f'changed; run "git merge {branch}"' in refused.err
    assert repo.show(branch, "app.py") == b"theirs"


def test_what_the_user_took_back_is_not_applied_again_and_is_named(burnish, repo):
    repo.commit({"a.txt": "", "b.txt": ""})
    burnish.cast(notes=turns([write("a.txt", "theirs"), write("b.txt", "theirs")], notes()))
    first = burnish.edit()["run"]
    burnish.cast(notes=turns(write("more.txt", "more"), notes()))
    second = burnish.json("continue", first, "More")["run"]
    burnish("apply", first)
    repo.git("checkout", "a.txt")
    assert "You took back an earlier run's changes to a.txt" in burnish("apply", second).err
    assert [(repo.path / name).read_text() for name in ("a.txt", "more.txt")] == ["", "more"]


def test_the_latest_run_is_this_worktrees(burnish, repo, tmp_path):
    repo.git("worktree", "add", other := tmp_path / "other")
    here, there = edit(burnish, "here.txt", "x"), edit(burnish, "there.txt", "x", cwd=other)
    repo.git("worktree", "move", other, other := tmp_path / "moved")
    assert here in burnish("apply", "--commit").out and there in burnish("apply", "--commit", cwd=other).out


def test_a_worktree_that_moves_is_still_known_to_have_a_result(burnish, repo, tmp_path):
    repo.git("worktree", "add", other := tmp_path / "other")
    burnish("apply", run := edit(burnish, "a.txt", "theirs", cwd=other), cwd=other)
    (other / "a.txt").write_text("mine")
    repo.git("worktree", "move", other, other := tmp_path / "moved")
    burnish.cast()
    assert repo.show(burnish.json("continue", run, "More", cwd=other)["branch"], "a.txt") == b"mine"


def test_a_workflow_that_passed_on_commands_of_its_own_is_not_committed_unchecked(burnish, repo, tmp_path):
    (file := tmp_path / "own.md").write_text(workflow_text(command("make", "touch made.txt"), OK))
    assert burnish("run", file).code == 0
    repo.commit({"mine.txt": "x"})
    assert "--force" in burnish("apply", "--commit").err and not repo.git("status", "--porcelain")
    repo.commit({"burnish.toml": 'verify = "test -e made.txt"'})
    assert "verify runs" in burnish("apply", "--commit").err and "made.txt" in repo.files("HEAD")


def test_applies_at_once_take_turns(burnish, repo):
    runs = [find_run(edit(burnish, name, "x")) for name in "abc"]
    with ThreadPoolExecutor(3) as three:
        assert all(one.commit for one in three.map(lambda run: apply_run(run, repo.path, Committing()), runs))
    assert {*"abc"} <= set(repo.files("HEAD")) and not repo.git("status", "--porcelain")


def test_clean_offers_the_branches_that_have_been_applied_and_hold_nothing_else(burnish, repo):
    applied, built_on, uncommitted, unused = (edit(burnish, name, name) for name in "abcd")
    assert [burnish("apply", run, "--commit").code for run in (applied, built_on)] == [0, 0]
    repo.git("switch", f"burnish/{built_on}")
    repo.commit({"mine": "x"})
    repo.git("switch", "main")
    repo.commit({"a": "reworded"})
    burnish("apply", uncommitted)
    assert f"With --yes it also removes 1 applied branch: burnish/{applied}." in burnish("clean").out
    assert repo.git("branch", "--list", f"burnish/{applied}") and burnish("clean", "--yes").code == 0
    left = repo.git("branch", "--list", "--format=%(refname:strip=3)", "burnish/*").split()
    assert set(left) == {built_on, uncommitted, unused}
    assert burnish("review-loop", f"burnish/{applied}", "--no-fix").code == 0


def test_clean_keeps_one_copy_and_offers_what_is_left_of_a_repository_that_is_gone(burnish, repo, tmp_path):
    repo.commit({"large": os.urandom(1_000_000)})
    repo.git("gc", "-q")
    burnish.edit()
    repo.commit({"more": "x"})
    repo.git("gc", "-q", "--prune=now")
    burnish.cwd = repo.path = repo.path.rename(tmp_path / "moved")
    assert "gone" not in burnish("clean", "--all", "--yes").out and "+new" in burnish("diff").out
    [clone] = [path for path in burnish.home.glob("clones/*.git") if not path.is_symlink()]
    assert sum(file.stat().st_size for file in clone.glob("objects/pack/*")) < 1_100_000

    shutil.rmtree(repo.path)
    assert "which is gone" in burnish("clean", "--all", cwd=tmp_path).out and clone.exists()
    assert "Removed 1 run" in burnish("clean", "--all", "--yes", cwd=tmp_path).out and not clone.exists()
    assert burnish.json("list", "--all", cwd=tmp_path).json == []


@pytest.fixture
def pool(burnish, bucket, tmp_path):
    """Its worker has a clone of its own, which is emptied before each command."""

    def on_the_pool(*words):
        own = burnish.home / "clones" / Checkout.containing(burnish.cwd).clone.folder.name
        for clone in set(burnish.home.glob("clones/*.git")) - {own}:
            shutil.rmtree(clone)
        return burnish(*words)

    return on_the_pool


def test_on_a_pool_lost_tests_are_judged_through_a_chain_and_after_clean(burnish, pool, repo):
    repo.commit({"calc.py": CODE, "tests/__init__.py": "", "tests/test_calc.py": TESTS})
    added = TESTS + "\n    def test_zero(self):\n        assert calc.half(0) == 0\n"
    burnish.cast(notes=writes(None, added))
    assert pool("reviewed-edit", "Test zero", "--verify", UNITTEST, "--max-fixes", 1).code == 0
    cast = burnish.cast(notes=writes(BROKEN, BENT), test_rulings=ruling_on_losses(False))
    assert pool("continue", "Tidy up").code == 1
    assert all(name in cast.of("test_rulings")[0].prompt for name in ("test_zero", "test_double"))

    assert pool("clean").code == 0
    assert [name.endswith("-rulings.json") for name in find_run(None, repo.path).names("lost-tests")] == [True]
    cast = burnish.cast(notes=notes(), test_rulings=ruling_on_losses(True))
    assert pool("continue").code == 1 and "THE REASON" in cast.of("notes")[0].prompt and not cast.of("test_rulings")

    burnish("apply", "--commit")
    repo.commit({"mine.txt": "x"})
    burnish.cast(notes=writes(CODE, added), test_rulings=ruling_on_losses(True))
    assert pool("continue", "Put it back").code == 0
    repo.commit({"mine.txt": "y"})
    assert "verify runs" in pool("apply", "--commit").err and repo.show("HEAD", "calc.py").decode() == CODE


def test_on_a_pool_the_answer_takes_the_edited_plan_along(burnish, pool, repo):
    burnish.cast(plan_review=plan_review(question("layout")))
    run = pool("refine-plan", "plan.md", "ticket.md", "--json")["run"]
    repo.write({"plan.md": "1. Greet.\n2. MY STEP\n"})
    assert "MY STEP" in Path(pool("answer", run, "C1=Left", "--json")["revised"]).read_text()
