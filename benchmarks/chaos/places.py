"""The two stores, each with the worker that it usually has."""

import json
from pathlib import Path

from burnish.store.home import remove_folder
from tests.support.hosts import start_host


class HomeFolder:
    """The run has a worker of its own, which the command that follows it starts again."""

    stand_ins = ()

    def __init__(self, rig):
        self.rig, self.env = rig, {}

    @property
    def workers_home(self):
        return self.rig.home

    def worker(self, run):
        return self.rig.own_worker(run)

    def replace_dead_worker(self):
        pass

    def stored_replies(self, run):
        """The key of each."""
        return [str(path) for path in self.rig.home.glob(f"runs/{run}/agents/*/replies/[0-9]*")]

    def reply(self, run, key):
        return json.loads((self.rig.home / "runs" / run / "blobs" / Path(key).read_text()).read_text())


class Bucket:
    """The worker sees no one else's files, and its successor gets none of its own."""

    def __init__(self, rig, s3):
        self.rig, self.env = rig, s3.environment() | {"BURNISH_TASK_QUEUE": "chaos"}
        self._client, self._prefix = s3.client(), self.env["BURNISH_STORE"].rpartition("/")[2]
        self._host = None

    @property
    def workers_home(self):
        return self._host.home

    @property
    def stand_ins(self):
        """Where its commands seem to be, for want of the checkout."""
        return (str(self.workers_home / "stand-ins"),)

    def worker(self, run):
        return self._host.process if self._host.process.poll() is None else None

    def replace_dead_worker(self):
        if self._host:
            if self.worker(None):
                return
            remove_folder(self._host.home)
        assert self.rig("up").code == 0
        self._host = start_host(self.rig, "chaos", self.rig.folder, TEMPORAL_ADDRESS=self.rig.address, **self.env)

    def stored_replies(self, run):
        objects = self._client.list(f"{self._prefix}/runs/{run}/agents").collect()
        return [one["path"] for one in objects if "/replies/" in one["path"]]

    def reply(self, run, key):
        return json.loads(self._get(f"{self._prefix}/runs/{run}/blobs/{self._get(key)}"))

    def _get(self, key):
        return bytes(self._client.get(key).bytes()).decode()
