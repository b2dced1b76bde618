"""A home folder, a scripted model and the real `burnish` command. Tests and benchmarks share it."""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil
from temporalio.client import Client

from burnish.store.home import FOLDERS, TEMPORAL, find_program
from tests.support import forking
from tests.support.cast import Cast
from tests.support.scripted import ScriptedServer

BURNISH = str(Path(sys.executable).with_name("burnish"))
_OF_PROVIDERS = ("ANTHROPIC_", "CLAUDE_", "OPENAI_", "AWS_", "AZURE_", "GOOGLE_", "GCLOUD_", "CLOUDSDK_", "CLOUD_ML_")
_OF_TOOLS = ("TEMPORAL_", "OTEL_", "GIT_", "GITHUB_", "GH_", "JIRA_", "XDG_", "PYTEST_ADDOPTS")
NOT_INHERITED = (*_OF_PROVIDERS, *_OF_TOOLS, "BURNISH_")
_CACHE = FOLDERS.user_cache_path.parent
_PATIENCE = 200


def wait_for(condition, seconds=60, pause=0.05):
    """Give a longer pause to a condition that runs a command."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting after {seconds} s"
        time.sleep(pause)
    return result


def _quicker_temporal(folder):
    """A folder for PATH. A server spends much on collecting garbage, and on a checksum of its program: the loader."""
    with (program := find_program(*TEMPORAL)).open("rb") as file:
        loader = re.search(rb"/[\w/]+/ld-[\w.-]+", file.read(4096))
    folder.mkdir()
    (folder / "temporal").write_text(
        f'#!/bin/sh\nGOGC=800 exec {loader[0].decode() if loader else ""} "{program}" "$@"\n'
    )
    (folder / "temporal").chmod(0o755)
    return folder


class Result:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    def __repr__(self):
        return f"exit {self.code}\n{self.out[:3000]}\n{self.err[-3000:]}"

    @cached_property
    def json(self):
        assert self.out.strip(), self
        return json.loads(self.out)

    def __getitem__(self, key):
        return self.json[key]

    @property
    def report(self):
        return Path(self["report"]).read_text()

    def is_refusal(self, *words):
        """Bad input: exit 2, and one line that has these words. With --json, stdout has it too."""
        is_alone = self.err.count("\n") == 1 and (not self.out or self.err == f"burnish: {self['error']}\n")
        return self.code == 2 and is_alone and all(word in self.err for word in words)


class Rig:
    seconds_for_a_worker = 60

    def __init__(self, folder, *, forks=False):
        """With `forks`, its processes skip their imports, unless they are started `afresh`."""
        self.forks = forks
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.user_home = self.folder / "user"
        self.user_home.mkdir(parents=True)
        self.model = ScriptedServer(Cast())
        self.cwd = self.folder
        self.command = BURNISH
        self._processes = []
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        self.env = self.model.environment(inherited) | {
            "BURNISH_HOME": str(self.home),
            "BURNISH_MAX_RETRY_WAIT": "0.2",
            "HOME": str(self.user_home),
            "XDG_CACHE_HOME": str(_CACHE),
            "PATH": f"{Path(sys.executable).resolve().parent}{os.pathsep}{os.environ['PATH']}",
            "BROWSER": "true",
        }
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        if forks:
            self.env.pop("SSL_CERT_FILE", None)  # Each client would read all of it.
            self.env["PATH"] = f"{_quicker_temporal(self.folder / 'programs')}{os.pathsep}{self.env['PATH']}"

    def __enter__(self):
        self.model.__enter__()
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()
        for name in ("temporal/keeper", "runs/*/worker", "runs/*/environment", "temporal/server", "temporal/ui"):
            for process in self._daemons(name):
                process.kill()
        self.model.__exit__()

    def cast(self, **parts):
        self.model.script = Cast(**parts)
        return self.model.script

    def spawn(self, *args, env=None, cwd=None, log=None, afresh=False, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": log or subprocess.PIPE, "stderr": log or subprocess.PIPE}
        start = forking.start if self.forks and not afresh else subprocess.Popen
        command = [str(word) for word in (self.command, *args)]
        process = start(command, cwd=cwd or self.cwd, env=self._variables(env), text=True, **streams | options)
        self._processes.append(process)
        return process

    @staticmethod
    def finish(process, seconds=_PATIENCE):
        out, err = process.communicate(timeout=seconds)
        return Result(process.returncode, out, err)

    def __call__(self, *args, **options):
        return self.finish(self.spawn(*args, **options))

    def json(self, *args, **options):
        return self(*args, "--json", **options)

    def edit(self, *flags, verify="true", **options):
        return self.json(
            "reviewed-edit", "THE TASK", "--criteria", "THE CRITERIA", "--verify", verify, *flags, **options
        )

    def start_worker(self, queue, *flags, **options):
        log = self.folder / f"worker-{len(self._processes)}.log"
        with log.open("w") as file:
            worker = self.spawn("worker", "--task-queue", queue, *flags, log=file, cwd=self.folder, **options)
        wait_for(lambda: "is polling" in log.read_text() or worker.poll() is not None, self.seconds_for_a_worker)
        assert worker.poll() is None, log.read_text()
        return worker

    def own_worker(self, run):
        return next(iter(self._daemons(f"runs/{run}/worker")), None)

    def server(self):
        return next(iter(self._daemons("temporal/server")), None)

    def keeper(self):
        return next(iter(self._daemons("temporal/keeper")), None)

    def files_with(self, text):
        found = []
        for path in self.home.rglob("*"):
            with suppress(FileNotFoundError):
                found += [path] if path.is_file() and text.encode() in path.read_bytes() else []
        return found

    @property
    def address(self):
        return f"127.0.0.1:{json.loads((self.home / 'temporal/ports.json').read_text())['grpc']}"

    def temporal(self, *args):
        command = [find_program(*TEMPORAL), *args, "--address", self.address]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=True).stdout

    def ask_temporal(self, workflow_id, request):
        """As someone with a client of their own would. `request` is given the workflow's handle."""

        async def ask():
            return await request((await Client.connect(self.address)).get_workflow_handle(workflow_id))

        with ThreadPoolExecutor(1) as thread:  # A test's browser has an event loop in this one.
            return thread.submit(asyncio.run, ask()).result()

    def signal(self, workflow_id, name, payload):
        self.ask_temporal(workflow_id, lambda handle: handle.signal(name, payload))

    def history(self, workflow_id):
        return self.ask_temporal(workflow_id, lambda handle: handle.fetch_history())

    def workflow_ids(self, workflow_id):
        """A workflow and all that it started."""
        events = self.history(workflow_id).events
        started = (event.child_workflow_execution_started_event_attributes.workflow_execution for event in events)
        children = dict.fromkeys(child.workflow_id for child in started if child.workflow_id)
        return [workflow_id, *(name for child in children for name in self.workflow_ids(child))]

    def _variables(self, changes):
        return {name: str(value) for name, value in (self.env | (changes or {})).items() if value is not None}

    def _daemons(self, pattern):
        """The live processes that this home's commands started, by the ids that they noted."""
        found = []
        for file in self.home.glob(f"{pattern}.pid"):
            with suppress(psutil.Error, ValueError, FileNotFoundError):
                process = psutil.Process(int(file.read_text()))
                if process.status() != psutil.STATUS_ZOMBIE and Path(process.cwd()) == file.parent.resolve():
                    found.append(process)
        return found


def processes_with(marker):
    """Live processes whose command line has a word that the caller made up."""
    return [one for one in psutil.process_iter(["cmdline"]) if marker in " ".join(one.info["cmdline"] or [])]
