import pytest

from tests.support.rig import Rig


@pytest.fixture(scope="package")
def _shared(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("shared"), forks=True) as rig:
        rig.start_worker("pool")
        rig.env["BURNISH_TASK_QUEUE"] = "pool"
        yield rig


@pytest.fixture
def burnish(_shared, repo):
    """Runs go to a worker that is up already, which saves each test the seconds that a worker takes to start."""
    _shared.cwd = repo.path
    _shared.cast()
    _shared.model.refused.clear()
    yield _shared
    assert not _shared.model.refused


@pytest.fixture
def unpooled(burnish, monkeypatch):
    """Each run gets its own worker, as by default, but the server is up already."""
    monkeypatch.setattr(burnish, "env", {name: one for name, one in burnish.env.items() if "TASK_QUEUE" not in name})
    return burnish


@pytest.fixture
def alone(tmp_path, repo):
    """A new user's set-up, with a server to kill or stop: nothing is running, and each run gets its own worker."""
    with Rig(tmp_path / "rig", forks=True) as rig:
        rig.cwd = repo.path
        yield rig
        assert not rig.model.refused
