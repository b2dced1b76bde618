"""The demo runs the commands that a user would type, and shows each one first."""

import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from burnish.cli.demo.script import BRANCH, VERIFY, create_sample, demo_script
from burnish.cli.demo.server import ScriptedServer
from burnish.cli.display.console import stdout
from burnish.core.progress import Status
from burnish.core.settings import DEFAULT_MODEL, DEFAULT_PROVIDER
from burnish.providers.routing import require_ready
from burnish.runs.following import bring_up
from burnish.runs.lookup import find_run
from burnish.settings import load_settings
from burnish.store.home import home_path
from burnish.worker.daemon import BURNISH_COMMAND
from burnish.workflows.registry import choices_for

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
_SCRIPTED = "scripted-demo"


def run_demo(workflows: Sequence[str], *, live: bool) -> int:
    settings = load_settings({}, None)
    if live:
        require_ready(choices_for(settings).values())
    folder = Path(tempfile.mkdtemp(prefix="burnish-demo-")).resolve()
    create_sample(folder)
    bring_up()  # With the user's environment, which the server's keeper goes on to use, and not the scripted one.
    env = os.environ | {"BURNISH_HOME": str(home_path())}
    # The workers of a configured pool would call the real model, with their own key.
    flags = ["--task-queue", ""] if settings.task_queue else []
    with ExitStack() as stack:
        if live:
            stdout.print(
                f"This demo calls the real model, with a budget of ${_LIVE_BUDGET} for each workflow.", style="bold"
            )
        else:
            server = stack.enter_context(ScriptedServer(demo_script))
            keys = {provider.api_key_env for provider in settings.providers.values()}
            env = server.environment({name: value for name, value in env.items() if name not in keys})
            if {choice.provider_name for choice in choices_for(settings).values()} != {
                DEFAULT_PROVIDER
            } or settings.providers:
                # The user's own providers would be called for real.
                table = {"kind": "anthropic", "base_url": server.url, "api_key_env": "ANTHROPIC_API_KEY"}
                env["BURNISH_PROVIDERS"] = json.dumps({_SCRIPTED: table})
                flags += ["--provider", _SCRIPTED, "--model", DEFAULT_MODEL]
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
            exit_code = burnish(workflow, *_COMMANDS[workflow], *flags, *(["--budget", _LIVE_BUDGET] if live else []))
            if exit_code == Status.WAITING.exit_code and workflow == "refine-plan":
                exit_code = burnish(
                    "answer", find_run(None, folder).id, *(["--accept-recommended"] if live else ["C1=1"])
                )
            if exit_code:
                return exit_code
    stdout.print(f'\nLook around in the Web UI, or with "burnish list" in {folder}. "burnish down" stops the server.')
    return 0
