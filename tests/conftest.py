import gc
import os
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from burnish.environment import withheld_variables
from burnish.git import command
from burnish.sandbox import view
from burnish.store.home import FOLDERS
from tests.support.bucket import S3Server
from tests.support.cast import Cast
from tests.support.desk import Desk
from tests.support.in_process import InProcess
from tests.support.repository import GIT_ENV, Repository
from tests.support.rig import NOT_INHERITED
from tests.support.talk import Talk
from tests.support.web import Site
from tests.support.wires.server import KEY, KEY_VARIABLE, ProviderServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=75)
settings.load_profile("seeded")
gc.set_threshold(300_000)  # As the command does. The SDKs' classes are many objects, and looking them over is slow.

_PYTHONS = str(Path(sys.executable).resolve().parent)  # A version manager's shim takes longer than what it starts.
_WITH_PROCESSES = ("tests/upgrades/", "tests/end_to_end/", "tests/worker/")


def pytest_itemcollected(item):
    is_about_processes = item.nodeid.startswith((*_WITH_PROCESSES, "tests/sandbox/", "tests/store/test_bucket"))
    if not is_about_processes and {"repo", "s3", "sites", "provider_server"}.isdisjoint(item.fixturenames):
        item.add_marker("logic")


def pytest_collection_modifyitems(items):
    """The longest first, so that no process is left with one of them at the end."""
    slow = (*_WITH_PROCESSES, "tests/workflows/", "tests/runs/", "")
    items.sort(key=lambda item: next(place for place, folder in enumerate(slow) if item.nodeid.startswith(folder)))
    gc.freeze()


def pytest_sessionfinish():
    gc.freeze()  # Or pytest looks the SDKs' classes over five times.


@pytest.fixture(scope="session", autouse=True)
def _one_look_at_the_system():
    """Each run looks where the programs on PATH lead. The system's own hundreds do not change while the tests run."""
    look, remembered = view._leads_to, cache(lambda program: list(look(program)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(view, "_leads_to", lambda one: (remembered if one.startswith(("/usr/", "/bin/")) else look)(one))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_waiting_for_the_disk():
    """No test cuts the power. Processes that a test starts still wait."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        patch.setitem(command._ENVIRONMENT, "GIT_TEST_FSYNC", "0")
        yield


@pytest.fixture(autouse=True)
def _nothing_of_this_machines(monkeypatch, tmp_path):
    downloads = FOLDERS.user_cache_path.parent
    for name in [name for name in os.environ if name.startswith(NOT_INHERITED)] + withheld_variables((), ""):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "user-home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user-home"))
    monkeypatch.setenv("PATH", _PYTHONS, prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(downloads))
    monkeypatch.setenv("BURNISH_HOME", str(tmp_path / "burnish-home"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "scripted-key-0000")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")


@pytest.fixture(scope="session")
def _first_commit(tmp_path_factory):
    files = {
        "app.py": "def main():\n    return 1\n",
        "plan.md": "# Greeting\n\n1. Greet.\n",
        "ticket.md": "THE TICKET\n",
    }
    return Repository.create(tmp_path_factory.mktemp("project"), files)


@pytest.fixture
def repo(_first_commit, tmp_path):
    return _first_commit.copy(tmp_path / "project")


@pytest.fixture
def a_change(repo):
    repo.branch({"app.py": "def main():\n    return 2\n"})


@pytest.fixture
def burnish(tmp_path, repo, monkeypatch):
    """The command, in `repo`, with no process but git and the run's commands. end_to_end/ has the real one."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)  # Each run's client would read all of it.
    with InProcess(tmp_path / "rig") as rig:
        rig.cwd = repo.path
        yield rig
        assert not rig.model.refused


@pytest.fixture
def unconfined(burnish, request):
    """For stories that do not turn on what their commands can reach. The sandbox adds half to what each takes."""
    if not request.node.get_closest_marker("confined"):
        burnish.env["BURNISH_SANDBOX"] = "off"


@pytest.fixture
def put_on_path(monkeypatch):
    def put(folder):
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        monkeypatch.setitem(GIT_ENV, "PATH", os.environ["PATH"])

    return put


@pytest.fixture
def desk(repo):
    return lambda *args, **settings: Desk(repo, *args, **settings)


@pytest.fixture(params=["auto", "landlock"])
def sandbox(request):
    """With none, a command takes Landlock's way, but for the rules. A few tests add that as a third."""
    return request.param


@pytest.fixture
def sites():
    opened = []

    def open_site():
        opened.append(Site())
        return opened[-1]

    yield open_site
    for site in opened:
        site.shutdown()
        site.server_close()


@pytest.fixture
def github(burnish, repo, tmp_path):
    """It has `repo`'s main branch, as its remote `origin`, and the command is logged in there."""
    from tests.support.github import GitHub  # GraphQL is slow to load.

    with GitHub(tmp_path / "github") as server, pytest.MonkeyPatch.context() as patch:
        repo.git("remote", "add", "origin", server.remote.path)
        repo.git("push", "-q", "origin", "main")
        patch.setattr(burnish, "env", burnish.env | {"GITHUB_API_URL": server.url, "GITHUB_TOKEN": "me"})
        yield server
        server.shutdown()
    assert not server.faults


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def bucket(s3, monkeypatch):
    """The URL of an empty store, which this process is set to use."""
    for name, value in (variables := s3.environment()).items():
        monkeypatch.setenv(name, value)
    return variables["BURNISH_STORE"]


@pytest.fixture
def provider_server(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)  # Each client would read all of it.
    with ProviderServer(Cast()) as server:
        yield server
    assert not server.refused


@pytest.fixture
def talk(repo, provider_server):
    return lambda part, kind="anthropic", **more: Talk(repo, provider_server, kind, **more).script(part)
