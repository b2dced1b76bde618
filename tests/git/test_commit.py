import re
import shlex
import shutil
import subprocess

import pytest

from burnish.git.apply import Conflict, apply_changes, chain_in
from burnish.git.checkout import Checkout
from burnish.git.commit import NotCommitted, commit_changes, missing_reviewed_change, plan_commit, still_uncommitted
from burnish.git.snapshot import scratch_index
from tests.git.test_apply import after, apply
from tests.support.repository import Repository

LINES = "".join(f"line {number}\n" for number in range(20))


def sign_in(repo):
    repo.git("config", "user.name", "The User")
    repo.git("config", "user.email", "user@localhost")


def commit(repo, agent, *earlier_trees):
    what = Checkout.containing(repo.path), after(agent, earlier_trees), agent.state.tree
    return commit_changes(*what, plan_commit(*what), "Do it\n\nWhy.\n")


def hook(repo, name, script):
    repo.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (repo.path / ".git/hooks" / name).chmod(0o755)


def own_work(repo):
    """Lines and status, since line numbers and hashes move with the commit."""
    diffs = [repo.git("diff", "-U0", *options).split("\n") for options in ((), ("--cached",))]
    return [[line for line in diff if line[:1] in "+-"] for diff in diffs], repo.git("status", "--porcelain")


@pytest.fixture
def agent(repo, desk):
    """It edits a file in which the user has a staged and an unstaged line."""
    sign_in(repo)
    repo.commit({"long.txt": LINES})
    repo.write({"long.txt": LINES.replace("line 10", "STAGED"), "staged.txt": "s\n", "intended.txt": "i\n"})
    repo.git("add", "long.txt", "staged.txt")
    repo.git("add", "--intent-to-add", "intended.txt")
    repo.write({"long.txt": LINES.replace("line 10", "STAGED") + "UNSTAGED\n", "notes.txt": "mine\n"})
    agent = desk()
    agent.run("sed -i 's/line 0/THEIRS/' long.txt; rm app.py; mkdir app.py; echo new > app.py/new")
    return agent


@pytest.mark.parametrize("applied_before", [False, True])
def test_only_the_runs_change_is_committed_and_the_users_work_stays_as_it_was(repo, agent, applied_before):
    before = own_work(repo)
    if applied_before:
        apply_changes(Checkout.containing(repo.path), agent.store.record, agent.state.tree)
    assert commit(repo, agent) == (["app.py", "app.py/new", "long.txt"], repo.git("rev-parse", "HEAD"))
    assert repo.show("HEAD", "long.txt").decode() == LINES.replace("line 0", "THEIRS") and own_work(repo) == before
    assert repo.git("log", "-1", "--format=%an %cn %B") == "The User The User Do it\n\nWhy.\n"
    assert commit(repo, agent) == ([], None)
    repo.git("fsck")


@pytest.mark.parametrize("applied_before", [False, True])
def test_a_chain_is_committed_whole_but_for_what_the_user_took_back(repo, desk, applied_before):
    sign_in(repo)
    repo.commit({"long.txt": LINES})
    agent = desk()
    agent.run("echo > app.py; sed -i 's/line 0/TOP/; s/line 19/END/' long.txt")
    earlier = agent.state.tree
    apply(repo, agent)
    repo.git("checkout", "app.py")
    agent.run("sed -i 's/END/line 19/' long.txt")
    if applied_before:
        apply(repo, agent, earlier)
    assert commit(repo, agent, earlier).paths == ["long.txt"]
    assert repo.show("HEAD", "long.txt").decode() == LINES.replace("line 0", "TOP") and not repo.git("status", "-s")
    with scratch_index(checkout := Checkout.containing(repo.path)) as git:
        assert chain_in(git, checkout, after(agent, [earlier]), agent.state.tree).declined() == ["app.py"]


def test_the_users_hooks_and_signing_apply(repo, agent, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    for setting in ("commit.gpgsign=true", "gpg.format=ssh", f"user.signingkey={tmp_path / 'key'}"):
        repo.git("config", *setting.split("="))
    hook(repo, "pre-commit", "echo formatted > app.py/new; git add app.py/new")
    hook(repo, "commit-msg", 'echo "Ticket: 7" >> "$1"')
    before = own_work(repo)
    commit(repo, agent)
    assert all(words in repo.git("cat-file", "commit", "HEAD") for words in ("SSH SIGNATURE", "Ticket: 7"))
    assert repo.show("HEAD", "app.py/new") == b"formatted\n" and own_work(repo) == before


def test_a_hook_that_refuses_loses_nothing(repo, agent):
    hook(repo, "pre-commit", "echo THE REASON; exit 1")
    before = repo.git("rev-parse", "HEAD"), repo.git("ls-files", "--stage")
    with pytest.raises(NotCommitted, match=r"(?s)in your working tree.*THE REASON"):
        commit(repo, agent)
    assert (repo.git("rev-parse", "HEAD"), repo.git("ls-files", "--stage")) == before
    assert all(word in (repo.path / "long.txt").read_text() for word in ("THEIRS", "STAGED", "UNSTAGED"))
    hook(repo, "pre-commit", "exit 0")
    assert commit(repo, agent).commit


def test_after_a_hook_that_formats_and_refuses_the_printed_command_commits_with_the_message(repo, agent):
    hook(repo, "pre-commit", "grep -q formatted app.py/new || { echo formatted > app.py/new; exit 1; }")
    with pytest.raises(NotCommitted) as refusal:
        commit(repo, agent)
    repo.git("add", "app.py")
    repo.git(*shlex.split(re.search('"git (commit .*?)"', str(refusal.value))[1]))
    assert repo.subjects("HEAD")[-1] == "Do it" and repo.show("HEAD", "app.py/new") == b"formatted\n"


@pytest.mark.parametrize("what", ["", "mine.py"], ids=["all that is staged", "one file"])
@pytest.mark.parametrize("moment", ["checkout-index", "commit", "pre-commit", "commit-msg", "post-commit"])
def test_a_commit_that_the_user_makes_meanwhile_is_kept(repo, desk, tmp_path, put_on_path, moment, what):
    sign_in(repo)
    agent, git = desk(), shutil.which("git")
    agent("write_file", path="new.txt", content="new\n")
    user = f"echo mine > mine.py; {git} add mine.py; {git} commit -qm Mine {what}"
    once = f"mkdir {tmp_path}/done 2>/dev/null && (cd {repo.path}; env -i PATH=$PATH sh -c '{user}' </dev/null)"
    if moment in ("checkout-index", "commit"):  # Just before that command of git's.
        hook(repo, "git", f'case " $* " in *" {moment} "*) {once};; esac; exec {git} "$@"')
        put_on_path(repo.path / ".git/hooks")
    else:
        hook(repo, moment, f"{once}; true")

    if moment == "post-commit":
        assert commit(repo, agent) == (["new.txt"], repo.git("rev-parse", "HEAD^"))
    else:
        with pytest.raises(NotCommitted, match="HEAD moved"):
            commit(repo, agent)
        assert repo.subjects("HEAD")[-1] == "Mine" and not repo.git("diff", "--cached")
        commit(repo, agent)
    assert {"mine.py", "new.txt"} <= set(repo.files("HEAD")) and not repo.git("status", "--porcelain")


def test_a_change_to_uncommitted_work_cannot_be_committed_alone(repo, agent):
    agent("write_file", path="notes.txt", content="mine, improved\n")
    before = repo.fingerprint()
    with pytest.raises(Conflict, match=r"apart from yours in notes\.txt"):
        commit(repo, agent)
    assert repo.fingerprint() == before


def test_the_first_commit_of_a_repository(desk, repo):
    repo.path = Repository.create(repo.path.with_name("new")).path
    sign_in(repo)
    repo.write({"mine.txt": "mine\n"})
    agent = desk()
    agent("write_file", path="new.txt", content="new\n")
    commit(repo, agent)
    assert repo.files("HEAD") == ["new.txt"] and repo.git("status", "--porcelain") == "?? mine.txt"


def test_the_uncommitted_work_that_a_commit_may_rest_on_is_named(repo, agent):
    repo.git("commit", "-m", "Mine", "staged.txt")
    commit(repo, agent)
    left = still_uncommitted(Checkout.containing(repo.path), agent.store.record, agent.state.tree)
    assert left == ["intended.txt", "long.txt", "notes.txt"]


@pytest.mark.parametrize(
    ("on_main", "is_elsewhere", "missing"),
    [
        ({}, True, ["app.py", "new.txt"]),
        ({}, False, ["app.py", "new.txt"]),
        ({"app.py": "reviewed\n", "new.txt": "new\n"}, True, []),
        ({"app.py": "other\n", "new.txt": "new\n"}, True, ["app.py"]),
        ({"app.py": "amended\n", "new.txt": "new\n"}, False, []),
    ],
)
def test_fixes_need_the_change_that_was_reviewed(repo, desk, on_main, is_elsewhere, missing):
    checkout, base = Checkout.containing(repo.path), repo.git("rev-parse", "HEAD^{tree}")
    repo.branch({"app.py": "reviewed\n", "new.txt": "new\n"})
    fixer = desk()
    fixer("write_file", path="fix.txt", content="fix\n")
    assert not missing_reviewed_change(checkout, fixer.store.record, base, fixer.state.tree, is_elsewhere=is_elsewhere)
    repo.git("switch", "main")
    repo.commit(on_main, "On main")
    assert (
        missing_reviewed_change(checkout, fixer.store.record, base, fixer.state.tree, is_elsewhere=is_elsewhere)
        == missing
    )
