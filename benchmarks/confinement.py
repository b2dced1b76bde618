"""What it costs to run a command in each kind of confinement, beside starting a shell."""

import os
import subprocess
import time
from statistics import median
from unittest import mock

from burnish.sandbox.execution import execute, isolation_for
from burnish.sandbox.process import shell
from burnish.sandbox.workspace import Workspace
from tests.support.desk import Desk
from tests.support.repository import Repository

COMMANDS = 30


def milliseconds(run):
    began = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - began)


def overhead(workspace):
    def bare():
        subprocess.run(shell("true"), check=True)

    def confined():
        assert execute(workspace, "true").exit_code == 0

    return median(milliseconds(confined) - milliseconds(bare) for _ in range(COMMANDS))


def measure(rig):
    """With the toolchains and caches of whoever runs it."""
    repo = Repository.create(rig.folder / "project", {"app.py": ""})
    with mock.patch.dict(os.environ, BURNISH_HOME=str(rig.home)):
        for sandbox in ("auto", "landlock", "off"):
            agent = Desk(repo, sandbox=sandbox)
            (workspace := Workspace(agent.store)).bring_to(agent.origin.tree, committed=True)
            cost, kind = overhead(workspace), isolation_for(agent.settings).description.partition(" sandbox")[0]
            yield f"a command's overhead, with {kind} sandbox", f"{cost:.0f} ms", "at most 50 ms", cost <= 50
