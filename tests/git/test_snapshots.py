import shutil

from burnish.core.progress import Commit
from burnish.git.checkout import Checkout
from burnish.git.delivery import create_branch
from burnish.git.snapshot import take_snapshot
from tests.support.repository import Repository


def test_a_clean_checkout_gives_heads_tree_whatever_its_configuration(repo, desk):
    for setting in ("core.autocrlf=true", "core.splitIndex=true", "core.fileMode=false", "filter.up.clean=tr a-z A-Z"):
        repo.git("config", *setting.split("="))
    repo.commit({"dos.txt": "a\r\nb\r\n", ".gitattributes": "*.up filter=up\n", "x.up": "quiet\n", "far/away.txt": "x"})
    repo.git("sparse-checkout", "set", "--sparse-index", "near")
    for name in ("dos.txt", "x.up"):
        (repo.path / name).touch()
    (repo.path / "app.py").chmod(0o755)
    before = repo.fingerprint()
    assert desk().origin.tree == repo.git("rev-parse", "HEAD^{tree}") and repo.fingerprint() == before


def test_a_lock_of_the_users_is_not_in_the_way_and_what_is_left_out_is_named(repo, desk):
    Repository.create(repo.path / "nested", {"a": "a"})
    repo.write(
        {
            ".git/index.lock": "",
            "key.PEM": "k",
            ".env.example": "e",
            "venv/pyvenv.cfg": "",
            "venv/lib/x.py": "",
            "credentials/api.py": "",
        }
    )
    agent = desk()
    assert agent.origin.left_out == ["key.PEM (named like a secret)", "nested/ (a repository of its own)"]
    assert agent.origin.dependencies == ["venv"] and {".env.example", "credentials/api.py"} <= set(agent.files)


def test_the_clone_owns_objects_that_the_checkout_only_borrows(repo, tmp_path):
    repo.git("clone", "-q", "--shared", ".", tmp_path / "borrower")
    checkout = Checkout.containing(tmp_path / "borrower")
    origin = take_snapshot(checkout, ())
    shutil.rmtree(repo.path)
    assert checkout.clone.git.text("cat-file", "blob", f"{origin.tree}:ticket.md") == "THE TICKET"


def test_delivery_passes_a_stale_lock_and_a_retry_leaves_the_users_commits_alone(repo, desk):
    agent = desk()
    agent("write_file", path="new.txt", content="new")
    record, commits = agent.store.record, [Commit(tree=agent.state.tree, message="Add")]
    repo.write({f".git/refs/heads/{record.branch}.lock": ""})
    create_branch(record, commits)
    repo.git("switch", "-q", record.branch)
    repo.commit(message="Theirs")
    create_branch(record, commits)
    assert repo.subjects(f"main..{record.branch}") == ["Add", "Theirs"]
