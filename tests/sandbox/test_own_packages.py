import json
import os
import subprocess
import sys

import pytest

from burnish.core.commands import Preparation
from burnish.runs.start.preflight import command_facts

STORE = "node_modules/.pnpm/@mine+lib@file+packages+lib/node_modules"


@pytest.fixture(autouse=True)
def _ignoring(repo):
    repo.commit({".gitignore": "node_modules\n.venv\n.tox\n.nox\ndist\n"})


def node_project(repo, version, copy):
    files = {"package.json": '{\n  "name": "@mine/lib"\n}', "index.js": "old\n", "gone.js": ""}
    app = json.dumps({"dependencies": {"@mine/lib": version}})
    repo.commit({"package.json": app, "broken/package.json": "{"} | {f"packages/lib/{k}": v for k, v in files.items()})
    repo.write({f"{copy}/{name}": text for name, text in (files | {"dist/index.js": "old\n"}).items()})
    repo.write({f"{copy}/node_modules/inner/index.js": "inner\n"})


def python_install(repo, environment, url, files):
    site = repo.path / environment / "lib/python3.12/site-packages"
    metadata = {"direct_url.json": json.dumps(url), "RECORD": "".join(f"{name},,\n" for name in files)}
    repo.write({repo.path / environment / "pyvenv.cfg": ""} | {site / name: "old\n" for name in files})
    repo.write({site / "pkg-1.dist-info" / name: text for name, text in metadata.items()})
    return site


@pytest.mark.parametrize(
    ("version", "copy"), [("workspace:*", f"{STORE}/@mine/lib"), ("file:packages/lib", "node_modules/@mine/lib")]
)
def test_a_copied_node_package_follows_the_edit(repo, desk, sandbox, version, copy):
    node_project(repo, version, copy)
    before, agent = repo.fingerprint(), desk(sandbox=sandbox)
    agent("write_file", path="packages/lib/index.js", content="new\n")
    agent("delete_file", path="packages/lib/gone.js")
    assert agent.verify(f"cd {copy}; cat index.js node_modules/inner/index.js; cat gone.js dist/* 2>&-").tail == (
        "new\ninner"
    )
    build = "mkdir packages/lib/dist; cp packages/lib/index.js packages/lib/dist"
    assert agent.verify(f"{build}; cat {copy}/dist/index.js").tail == "new"
    assert agent.run(f"cat {copy}/index.js").startswith("new") and repo.fingerprint() == before


def test_a_package_from_the_registry_is_left_alone_though_it_has_the_name_of_ours(repo, desk):
    node_project(repo, "^1.0.0", "node_modules/@mine/lib")
    agent = desk()
    agent("write_file", path="packages/lib/index.js", content="new\n")
    assert agent.verify("cat node_modules/@mine/lib/index.js").tail == "old"


def test_a_copy_that_cannot_follow_is_named_at_the_start_and_gone_once_its_package_changes(repo, desk, sandbox):
    node_project(repo, "file:lib-1.0.0.tgz", "node_modules/@mine/lib")
    before, agent, test = repo.fingerprint(), desk(sandbox=sandbox), "cat node_modules/@mine/lib/index.js"
    assert "cannot follow an edit" in dict(command_facts(agent.origin, agent.settings, repo.path))["Warning"]
    agent("write_file", path="elsewhere.txt", content="")
    assert agent.verify(test).passed
    agent("write_file", path="packages/lib/index.js", content="new\n")
    result = agent.verify(test)
    assert not result.passed and result.old_copies == ["node_modules/@mine/lib"] and repo.fingerprint() == before


def test_a_compiled_python_module_is_gone_after_an_edit_unless_the_build_installs_it_again(repo, desk, sandbox):
    site = python_install(repo, ".venv", {"url": repo.path.as_uri(), "dir_info": {}}, ["fast.abi3.so"])
    for build, seen in ((None, ""), (f"cp fast.c {site}/fast.abi3.so", "new")):
        agent = desk(sandbox=sandbox, build=build)
        agent("write_file", path="fast.c", content="new\n")
        assert agent.verify(f"cat {site}/fast.abi3.so 2>&-").tail == seen
    assert (site / "fast.abi3.so").read_text() == "old\n"


def test_an_old_copy_outside_the_checkout_fails_the_check(repo, desk, tmp_path, monkeypatch):
    site = python_install(repo, tmp_path / "env", {"url": repo.path.as_uri(), "dir_info": {}}, ["fast.abi3.so"])
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:{os.environ['PATH']}")
    agent = desk(sandbox="off")
    agent("write_file", path="fast.c", content="new\n")
    assert agent.verify("true").stopped_in is Preparation.OLD_COPIES and (site / "fast.abi3.so").exists()


def test_the_environments_of_tox_and_nox_hold_the_edit(repo, desk, sandbox):
    repo.commit({"src/pkg/__init__.py": "old\n", "src/single.py": "old\n"})
    files = ["pkg/__init__.py", "single.py"]
    python_install(repo, ".tox/py", {"url": f"{repo.path.as_uri()}/.tox/.tmp/package/1/pkg-1.tar.gz"}, files)
    python_install(repo, ".nox/tests", {"url": repo.path.as_uri(), "dir_info": {}}, files)
    before, agent = repo.fingerprint(), desk(sandbox=sandbox)
    agent.run("echo new | tee src/pkg/__init__.py src/single.py")
    assert agent.verify("cat .{t,n}ox/*/lib/*/site-packages/{pkg/*,single.py}").tail.split() == ["new"] * 4
    assert repo.fingerprint() == before


def test_tox_builds_in_folders_of_the_workspace(repo, desk, sandbox):
    repo.write({".gitignore": ".tox\n", ".tox/.pkg/pyvenv.cfg": "", ".tox/.pkg/dist/old.tar.gz": ""})
    before, agent = repo.fingerprint(), desk(sandbox=sandbox)
    assert agent.verify("test ! -L .tox/.pkg/dist && touch .tox/.pkg/dist/new.tar.gz").passed
    assert repo.fingerprint() == before


def test_tox_and_nox_are_kept_from_installing_only_where_there_is_no_network(repo, desk, monkeypatch):
    repo.commit({"nox.py": "import os, sys; print(os.environ.get('TOX_SKIP_PKG_INSTALL'), *sys.argv[1:])"})
    python_install(repo, ".tox/py", {"url": f"{repo.path.as_uri()}/.tox/.tmp/package/1/pkg-1.tar.gz"}, [])
    repo.write({".nox/tests/pyvenv.cfg": ""})
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{os.environ['PATH']}")
    assert desk(sandbox="required").verify("python -m nox -s tests").tail == "1 -R -s tests"
    assert desk(network=True).verify("python -m nox -s tests").tail == "None -s tests"


@pytest.mark.parametrize(("folder", "seen"), [("dist", "new"), ("wheelhouse", "old")])
def test_a_wheel_that_was_built_here_is_a_copy_and_one_that_was_downloaded_is_not(repo, desk, folder, seen):
    repo.commit({"src/single.py": "print('old')\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    site = next(repo.path.glob(".venv/lib/*/site-packages"))
    url = json.dumps({"url": f"{repo.path.as_uri()}/{folder}/pkg-1-py3-none-any.whl", "archive_info": {}})
    repo.write({site / "pkg-1.dist-info/direct_url.json": url, site / "pkg-1.dist-info/RECORD": "single.py,,\n"})
    repo.write({site / "single.py": "print('old')\n"})
    agent = desk()
    agent("write_file", path="src/single.py", content="print('new')\n")
    assert agent.verify("python -c 'import single'").tail == seen
