"""Workers and teammates that share nothing with the starter but Temporal and a bucket."""

import subprocess
import uuid
from typing import NamedTuple

from burnish.core.settings import Settings
from burnish.sandbox.execution import isolation_for
from tests.support.repository import Repository


class Host(NamedTuple):
    process: subprocess.Popen
    home: object


def use_bucket(rig, s3, queue):
    assert rig("up").code == 0
    rig.env |= s3.environment() | {"TEMPORAL_ADDRESS": rig.address, "BURNISH_TASK_QUEUE": queue}


def start_host(rig, queue, hidden, **env):
    """A worker in a mount namespace, where `hidden` is empty but for a folder of the worker's own."""
    own = rig.folder / f"host-{uuid.uuid4().hex[:6]}"
    own.mkdir()
    mounts = ["--dev-bind", "/", "/", "--tmpfs", hidden, "--bind", own, own, "--chdir", own]
    within = [isolation_for(Settings(sandbox="required")).bwrap, "--die-with-parent", *mounts]
    variables = {"HOME": str(own), "BURNISH_HOME": str(own / "home")} | env
    return Host(rig.start_worker(queue, within=within, env=variables), own / "home")


class Teammate:
    """A clone of what is committed, and a home folder of its own."""

    def __init__(self, rig, repo, *options):
        folder = rig.folder / f"teammate-{uuid.uuid4().hex[:6]}"
        repo.git("clone", "-q", "--single-branch", *options, f"file://{repo.path}", folder / "clone")
        self.repo, self._rig, self._env = Repository(folder / "clone"), rig, {"BURNISH_HOME": str(folder / "home")}

    def __call__(self, *args):
        return self._rig(*args, env=self._env, cwd=self.repo.path)
