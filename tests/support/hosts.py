"""Workers and teammates that share nothing with the starter but Temporal and a bucket."""

import ctypes
import os
import subprocess
import uuid
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.support.repository import Repository

_LIBC = ctypes.CDLL(None, use_errno=True)
_NEW_MOUNTS, _NEW_USERS, _BIND, _ALL_PRIVATE = 0x20000, 0x10000000, 0x1000, 0x44000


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
    variables = {"HOME": str(own), "BURNISH_HOME": str(own / "home")} | env
    return Host(rig.start_worker(queue, preexec_fn=partial(_hide, hidden, own), env=variables), own / "home")


def _hide(hidden, own):
    user, group = os.getuid(), os.getgid()
    assert _LIBC.unshare(_NEW_MOUNTS | (_NEW_USERS if user else 0)) == 0, os.strerror(ctypes.get_errno())
    if user:
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    os.chdir(own)
    assert _LIBC.mount(None, b"/", None, _ALL_PRIVATE, None) == 0
    assert _LIBC.mount(b"tmpfs", bytes(hidden), b"tmpfs", 0, None) == 0
    own.mkdir(parents=True)
    assert _LIBC.mount(b".", bytes(own), None, _BIND, None) == 0
    os.chdir(own)


class Teammate:
    """A clone of what is committed, and a home folder of its own."""

    def __init__(self, rig, repo, *options):
        folder = rig.folder / f"teammate-{uuid.uuid4().hex[:6]}"
        repo.git("clone", "-q", "--single-branch", *options, f"file://{repo.path}", folder / "clone")
        self.repo, self._rig, self._env = Repository(folder / "clone"), rig, {"BURNISH_HOME": str(folder / "home")}

    def __call__(self, *args):
        return self._rig(*args, env=self._env, cwd=self.repo.path)
