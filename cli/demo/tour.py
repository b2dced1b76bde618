"""The demo runs the commands that a user would type, and shows each one first."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from adapters.models.credentials import require_key
from adapters.storage.home import home_path
from cli.demo.sample import BRANCH, VERIFY, create_sample
from cli.demo.script import demo_script
from cli.demo.server import ScriptedServer
from cli.display.console import stdout
from client.lookup import find_run
from client.settings import load_settings
from domain.run import Status
from worker.own import BURNISH_COMMAND

_COMMANDS = {
    "reviewed-edit": [
        "Add --json to the export command",
        "--criteria",
        "Valid JSON; default output unchanged",
        "--verify",
        VERIFY,
    ],
    "refine-plan": ["plan.md", "ticket.md"],
    "review-loop": [BRANCH, "--verify", VERIFY],
}
_LIVE_BUDGET = "2"


def run_demo(workflows: Sequence[str], *, live: bool) -> int:
    if live:
        require_key()
    folder = Path(tempfile.mkdtemp(prefix="burnish-demo-")).resolve()
    create_sample(folder)
    env = os.environ | {"BURNISH_HOME": str(home_path())}
    # The workers of a configured pool would call the real model, with their own key.
    own_worker = ["--task-queue", ""] if load_settings({}, None).task_queue else []
    with ExitStack() as stack:
        if live:
            stdout.print(
                f"This demo calls the real model, with a budget of ${_LIVE_BUDGET} for each workflow.", style="bold"
            )
        else:
            env = stack.enter_context(ScriptedServer(demo_script)).environment(env)
            stdout.print(
                "The model's replies are scripted, so this needs no key and the costs shown are simulated.",
                style="bold",
            )
        stdout.print(f"The workflows, the workers, Temporal and git are real. The sample repository is {folder}")

        def burnish(*arguments: str) -> int:
            stdout.print(f"\n$ {shlex.join(['burnish', *arguments])}", style="bold cyan")
            command = [*BURNISH_COMMAND, *arguments]
            return subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, check=False).returncode

        for workflow in map(str, workflows):
            exit_code = burnish(
                workflow, *_COMMANDS[workflow], *own_worker, *(["--budget", _LIVE_BUDGET] if live else [])
            )
            if exit_code == Status.WAITING.exit_code and workflow == "refine-plan":
                exit_code = burnish(
                    "answer", find_run(None, folder).id, *(["--accept-recommended"] if live else ["C1=1"])
                )
            if exit_code:
                return exit_code
    stdout.print(f'\nLook around in the Web UI, or with "burnish list" in {folder}. "burnish down" stops the server.')
    return 0
