import pytest

from burnish.git.apply import apply_changes
from burnish.git.checkout import Checkout
from burnish.store.home import find_program
from tests.support.install import GIT_LFS


@pytest.mark.parametrize("rules", [".gitattributes", "vault/.gitattributes", ".git/info/attributes"])
def test_nothing_is_written_past_a_required_filter(repo, desk, rules):
    for setting in ("clean=tr a-z n-za-m", "smudge=tr a-z n-za-m", "required=true"):
        repo.git("config", *f"filter.cipher.{setting}".split("="))
    repo.commit({rules: "*.enc filter=cipher\n*.py filter=optional\n", "vault/old.enc": "old\n"})
    agent = desk()
    for path in ("vault/new.enc", "vault/old.enc"):
        assert "cipher filter" in agent("write_file", path=path, content="plain")
    told = agent.run("echo plain > vault/new.enc; echo kept > vault/a.py")
    assert "Not kept: vault/new.enc (git stores it through the user's cipher filter)" in told
    agent.run("mv vault/old.enc vault/moved.enc")
    agent.run("rm -f .gitattributes vault/.gitattributes; echo plain > vault/other.enc")
    assert [path for path in agent.files if path.endswith(("enc", "a.py"))] == ["vault/a.py", "vault/old.enc"]
    assert agent.content("vault/old.enc") == b"byq\n"
    agent.run("rm vault/old.enc")
    assert "vault/old.enc" not in agent.files


def test_a_new_file_is_not_stored_past_lfs_and_the_rest_is_applied(repo, desk, put_on_path):
    put_on_path(find_program(*GIT_LFS).parent)
    repo.git("lfs", "install", "--local")
    repo.commit({".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "weights"})
    agent = desk()
    assert "lfs filter" in agent("write_file", path="new.bin", content="x")
    assert "Not kept: new.bin" in agent.run("cp model.bin new.bin; cp model.bin copy.txt")
    assert apply_changes(Checkout.containing(repo.path), agent.store.record, agent.state.tree) == ["copy.txt"]
    assert {(repo.path / name).read_text() for name in ("copy.txt", "model.bin")} == {"weights"}
