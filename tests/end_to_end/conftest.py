import pytest

from tests.support.rig import Rig, wait_for


class Shared(Rig):
    """Its server and its pool's worker go from test to test, and are started again after one that ended them."""

    _daemons_left = _pool = _pools_server = None

    def restore(self):
        if self._daemons_left != (self.server(), self.keeper()):
            assert self("up").code == 0
            self._daemons_left = self.server(), wait_for(self.keeper)

    def restore_the_pool(self):
        if self._pools_server != self.server():
            if self._pool:
                self._pool.kill()  # It would take its time to find the new server.
            self._pool, self._pools_server = self.start_worker("pool"), self.server()


@pytest.fixture(scope="package")
def _shared(tmp_path_factory):
    with Shared(tmp_path_factory.mktemp("shared"), forks=True) as rig:
        yield rig


@pytest.fixture
def unpooled(_shared, repo, monkeypatch):
    """Each run gets its own worker, as by default. The server is up already, and may be stopped or killed."""
    _shared.cwd = repo.path
    _shared.restore()
    _shared.cast()
    _shared.model.refused.clear()
    monkeypatch.setattr(_shared, "env", dict(_shared.env))
    yield _shared
    assert not _shared.model.refused


@pytest.fixture
def burnish(unpooled):
    """Runs go to a worker that is up already."""
    unpooled.restore_the_pool()
    unpooled.env["BURNISH_TASK_QUEUE"] = "pool"
    return unpooled


@pytest.fixture
def alone(tmp_path, repo):
    """A new user's set-up: nothing is running, and the home folder has no other test's runs."""
    with Rig(tmp_path / "rig", forks=True) as rig:
        rig.cwd = repo.path
        yield rig
        assert not rig.model.refused
