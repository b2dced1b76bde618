"""The rig without its processes: the command, Temporal and the worker all run in the test's own."""

import io
import logging
import os
import sys
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from functools import cache

import pytest
import typer
from temporalio.service import ServiceClient

from burnish.cli.app import run
from tests.support.rig import Result, Rig
from tests.support.temporal import TemporalInProcess

_command_tree = cache(typer.main.get_command)  # Which would be built anew for each command.


class InProcess(Rig):
    """A run goes on between commands. The `env` of a command is the worker's too, until that command ends."""

    address = "127.0.0.1:9"
    """Nothing connects to it, unless a test starts a process that should have been in end_to_end/."""

    def __enter__(self):
        self.env |= {"TEMPORAL_ADDRESS": self.address, "BURNISH_TASK_QUEUE": "pool", "BURNISH_MAX_RETRY_WAIT": "0.01"}
        self._stack = ExitStack()
        patch = self._stack.enter_context(pytest.MonkeyPatch.context())
        _set_variables(patch, self.env)
        self._stack.enter_context(self.model)
        self._temporal = self._stack.enter_context(TemporalInProcess())
        patch.setattr(ServiceClient, "connect", self._temporal.connect)
        patch.setattr(typer.main, "get_command", _command_tree)
        return self

    def __exit__(self, *_):
        self._stack.close()
        if self._temporal.fault:
            raise self._temporal.fault

    def __call__(self, *args, env=None, cwd=None):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with pytest.MonkeyPatch.context() as patch, chdir(cwd or self.cwd), redirect_stdout(out), redirect_stderr(err):
            _set_variables(patch, self.env | (env or {}))
            patch.setattr(sys, "argv", ["burnish", *map(str, args)])
            patch.setattr(logging.getLogger("burnish"), "handlers", [logging.lastResort])
            with pytest.raises(SystemExit) as ending:
                run()
        if self._temporal.fault:
            raise self._temporal.fault
        return Result(ending.value.code or 0, *(stream.buffer.getvalue().decode() for stream in (out, err)))

    def signals_to(self, workflow_id):
        """The names of those that an open workflow has been sent."""
        _, execution = self._temporal.change(self._temporal.execution, workflow_id).result()
        jobs = (job for task in execution.history for job in task.jobs)
        return [job.signal_workflow.signal_name for job in jobs if job.HasField("signal_workflow")]


def _set_variables(patch, variables):
    """One by one, since activities read them meanwhile."""
    for name, value in variables.items():
        if value is None:
            patch.delenv(name, raising=False)
        elif os.environ.get(name) != str(value):
            patch.setenv(name, str(value))
