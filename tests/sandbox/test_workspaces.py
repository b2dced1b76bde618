import json
import subprocess
import sys

import pytest
from temporalio.exceptions import ApplicationError

from burnish.activities.checks import run_setup
from burnish.errors import BurnishError
from tests.support.repository import Repository


def install_editable(repo, path_file):
    repo.commit(
        {
            ".gitignore": ".venv\n_version.py\n",
            "src/pkg/__init__.py": "from pkg import _version\nOK = True\n",
            "src/single.py": "",
        }
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    site = next(repo.path.glob(".venv/lib/*/site-packages"))
    source = json.dumps({"url": repo.path.as_uri(), "dir_info": {"editable": True}})
    script = f"#!{repo.path}/.venv/bin/python\nimport pkg, single\nassert pkg.OK\n"
    repo.write(
        {
            site / "pkg.pth": path_file,
            site / "pkg-1.dist-info/direct_url.json": source,
            ".venv/bin/check": script,
            "src/pkg/_version.py": "",
        }
    )
    (repo.path / ".venv/bin/check").chmod(0o755)


@pytest.mark.parametrize("sandbox", ["auto", "landlock", "off"])
def test_an_editable_install_imports_the_edited_code(repo, desk, sandbox):
    install_editable(repo, f"{repo.path}/src\n")
    before, broken, gone = repo.fingerprint(), desk(sandbox=sandbox), desk(sandbox=sandbox)
    assert broken.verify("check && touch .venv/new").passed
    broken("edit_file", path="src/pkg/__init__.py", old="True", new="False")
    gone("delete_file", path="src/single.py")
    for command in ("check", f"cd {repo.path} && .venv/bin/check", "python -I -c 'import pkg; assert pkg.OK'"):
        assert "AssertionError" in broken.verify(command).tail
    assert "No module named 'single'" in gone.verify("check").tail
    assert repo.fingerprint() == before


def test_an_editable_install_that_cannot_be_redirected_is_refused_without_the_sandbox(repo, desk):
    install_editable(repo, "import some_build_hook\n")
    with pytest.raises(BurnishError, match=r"pkg-1 is installed editable.*reinstall it"):
        desk(sandbox="off").verify("true")


def test_a_linked_node_package_is_the_edited_one(repo, desk, sandbox):
    repo.commit({"packages/a/index.js": "old\n"})
    repo.write({"node_modules/dep/index.js": "dep\n", "packages/a/node_modules/inner/index.js": "inner\n"})
    (repo.path / "node_modules/@mine").mkdir()
    (repo.path / "node_modules/@mine/a").symlink_to("../../packages/a")
    agent = desk(sandbox=sandbox)
    agent("write_file", path="packages/a/index.js", content="new\n")
    told = agent.run("cat node_modules/{dep,@mine/a,@mine/a/node_modules/inner}/index.js")
    assert told == "dep\nnew\ninner\n[exit code 0]" and not any("node_modules" in path for path in agent.files)


def test_submodules_lfs_files_and_copies_are_there_and_never_committed(repo, desk, sandbox, tmp_path, monkeypatch):
    library = Repository.create(tmp_path / "library", {"lib.txt": "from the submodule\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "vendor/lib")
    repo.git("config", "filter.lfs.clean", "cat >/dev/null; echo pointer")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")  # An installed git-lfs would outrank this stand-in.
    repo.commit({".gitattributes": "*.bin filter=lfs\n", "data.bin": "from LFS\n", ".gitignore": ".env*\n"})
    repo.write({".env.test": "from the copy\n", ".env": "private\n"})
    repo.write({"vendor/lib/lib.txt": "not committed\n", "vendor/lib/private.txt": "private\n"})
    agent = desk(sandbox=sandbox, copy=[".env.test"])
    assert agent.origin.tree == repo.git("rev-parse", "HEAD^{tree}")

    agent("write_file", path=".gitignore", content="!.env.test\n")
    edited = agent.state.tree
    for _ in range(2):
        assert (
            agent.run("cat vendor/lib/*.txt data.bin .env*")
            == "from the submodule\nfrom LFS\nfrom the copy\n[exit code 0]"
        )
    assert agent.state.tree == edited and agent.content("data.bin") == b"pointer\n"
    assert agent.origin.left_out == ["vendor/lib (uncommitted work in a submodule)"]
    assert "Not kept: data.bin (in a submodule or in LFS), vendor/lib/lib.txt" in agent.run(
        "echo x | tee data.bin vendor/lib/lib.txt"
    )
    assert "Changed: data.bin" in agent.run("rm data.bin") and "data.bin" not in agent.files


@pytest.mark.parametrize("sandbox", ["auto", "landlock", "off"])
def test_later_commands_see_what_setup_installed_and_the_checkout_does_not(repo, desk, sandbox):
    repo.commit({".gitignore": "node_modules\n.venv\ngenerated\n"})
    repo.write({"node_modules/old/a": "old\n", "node_modules/stale/a": "stale\n"})
    setup = (
        "mkdir .venv generated; echo 1 > node_modules/old/b; echo 2 > .venv/c; echo 3 > generated/d;"
        "rm -r node_modules/stale"
    )
    before, agent = repo.fingerprint(), desk(sandbox=sandbox, setup=setup)
    agent.activity(run_setup, setup)
    assert agent.verify("cat node_modules/*/* .venv/c generated/d").tail == "old\n1\n2\n3"
    agent.run("true")
    assert agent.state.tree == agent.origin.tree and repo.fingerprint() == before
    with pytest.raises(ApplicationError, match="exited with 4: no network"):
        desk(sandbox=sandbox, setup=(failing := "echo no network; exit 4")).activity(run_setup, failing)


@pytest.mark.parametrize("hook", [False, True])
def test_an_environment_that_no_one_named_imports_the_edited_code_without_the_sandbox(repo, desk, tmp_path, hook):
    repo.commit({"src/pkg/__init__.py": "OK = True\n", "src/single.py": ""})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "elsewhere"], check=True)
    site = next(tmp_path.glob("elsewhere/lib/*/site-packages"))
    finder = f"""
import sys, importlib.machinery as m
class Finder:
    find_spec = lambda name, *_: m.PathFinder.find_spec(name, ["{repo.path}/src"])
sys.meta_path.append(Finder)
"""
    repo.write({site / "finder.py": finder, site / "pkg.pth": "import finder" if hook else f"{repo.path}/src"})
    agent, python = desk(sandbox="off"), tmp_path / "elsewhere/bin/python"
    assert agent.verify(f"{python} -c 'import pkg, single; assert pkg.OK'").passed
    agent.run("echo 'OK = False' > src/pkg/__init__.py; rm src/single.py")
    assert "AssertionError" in agent.verify(f"{python} -c 'import pkg; assert pkg.OK'").tail
    assert "No module named 'single'" in agent.verify(f"{python} -c 'import single'").tail


def test_what_setup_made_is_delivered_only_once_an_agent_changes_it(desk):
    agent = desk(setup="mkdir made; echo 1 > made/a; echo 1 > b")
    agent.activity(run_setup, agent.settings.setup)
    agent.run("echo 2 >> b")
    assert "made/a" not in agent.files and agent.content("b") == b"1\n2\n"


def test_a_project_installed_as_a_copy_is_tested_in_its_edited_form(repo, desk, sandbox):
    repo.commit({"src/pkg/__init__.py": "OK = True\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    site = next(repo.path.glob(".venv/lib/*/site-packages"))
    metadata = {
        "direct_url.json": json.dumps({"url": repo.path.as_uri(), "dir_info": {}}),
        "RECORD": "pkg/__init__.py,,",
    }
    repo.write(
        {site / "pkg/__init__.py": "OK = True\n"}
        | {site / "pkg-1.dist-info" / name: text for name, text in metadata.items()}
    )
    before, agent = repo.fingerprint(), desk(sandbox=sandbox)
    agent.run("echo 'OK = False' > src/pkg/__init__.py; rm .venv/lib/*/site-packages/pkg/*")
    assert "AssertionError" in agent.verify("python -c 'import pkg; assert pkg.OK'").tail
    agent.run("rm -r src/pkg")
    assert "No module named 'pkg'" in agent.verify("python -c 'import pkg'").tail
    assert repo.fingerprint() == before


def test_a_worktree_that_shares_the_main_checkouts_environment_imports_its_own_code(repo, desk, sandbox, tmp_path):
    install_editable(repo, f"{repo.path}/src\n")
    repo.git("worktree", "add", "-q", tmp_path / "linked")
    (tmp_path / "linked/.venv").symlink_to(repo.path / ".venv")
    repo.path = tmp_path / "linked"
    repo.write({"src/pkg/_version.py": ""})
    agent = desk(sandbox=sandbox)
    assert agent.verify("check").passed
    agent("edit_file", path="src/pkg/__init__.py", old="True", new="False")
    assert "AssertionError" in agent.verify("check").tail


def test_an_agent_is_told_once_of_source_that_git_ignores(repo, desk):
    repo.commit({".gitignore": "build/\n", "data.json": "{}"})
    agent = desk()
    told = agent.run("mkdir build; mv data.json build; touch build/new.py build/new.o")
    assert "[Not kept: build/data.json (git ignores it), build/new.py (git ignores it)]" in told
    assert "Not kept" not in agent.run("true")
