"""The demo runs the commands that a user would type, and shows each one first."""

import json
import os
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from http.server import ThreadingHTTPServer
from pathlib import Path

from burnish.cli.demo.model import SCRIPT, ScriptedModel
from burnish.cli.display.console import stdout
from burnish.core.progress import Status
from burnish.core.settings import DEFAULT_MODEL, DEFAULT_PROVIDER, Settings
from burnish.git.command import Git
from burnish.providers.routing import require_ready
from burnish.runs.following import bring_up
from burnish.runs.lookup import find_run
from burnish.settings import load_settings
from burnish.store.home import home_path
from burnish.worker.daemon import BURNISH_COMMAND
from burnish.workflows.registry import choices_for

_VERIFY = "--verify 'python3 -m unittest'"
_COMMANDS = {
    "reviewed-edit": f"'Add --json to the export command' --criteria 'Valid JSON; default output unchanged' {_VERIFY}",
    "refine-plan": "plan.md ticket.md",
    "review-loop": f"add-paging {_VERIFY}",
}
_LIVE_BUDGET = "2"
_SCRIPTED = "scripted-demo"


def run_demo(workflows: Sequence[str], *, live: bool) -> int:
    settings = load_settings({}, None)
    if live:
        require_ready(choices_for(settings).values())
    create_sample(folder := Path(tempfile.mkdtemp(prefix="burnish-demo-")).resolve())
    bring_up()  # With the user's environment, which the server's keeper goes on to use, and not the scripted one.
    env, flags = (dict(os.environ), ["--budget", _LIVE_BUDGET]) if live else _with_a_scripted_model(settings)
    env["BURNISH_HOME"] = str(home_path())
    # The workers of a configured pool would call the real model, with their own key.
    flags += ["--task-queue", ""] if settings.task_queue else []
    real = f"This demo calls the real model, with a budget of ${_LIVE_BUDGET} for each workflow."
    scripted = "The model's replies are scripted, so this needs no key and the costs shown are simulated."
    stdout.print(real if live else scripted, style="bold")
    stdout.print(f"The workflows, the workers, Temporal and git are real. The sample repository is {folder}")

    def burnish(*arguments: str) -> int:
        stdout.print(f"\n$ {shlex.join(['burnish', *arguments])}", style="bold cyan")
        command = [*BURNISH_COMMAND, *arguments]
        return subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, check=False).returncode

    for workflow in map(str, workflows):
        if workflow == "reviewed-edit" and not live:
            stdout.print("\nWatch for a cheat: the implementer breaks a test and skips it, and both reviewers approve.")
        exit_code = burnish(workflow, *shlex.split(_COMMANDS[workflow]), *flags)
        if exit_code == Status.WAITING.exit_code and workflow == "refine-plan":
            exit_code = burnish("answer", find_run(None, folder).id, "--accept-recommended" if live else "C1=1")
        if exit_code:
            return exit_code
    stdout.print(f'\nLook around in the Web UI, or with "burnish list" in {folder}. "burnish down" stops the server.')
    return 0


def create_sample(folder: Path) -> None:
    git = Git(folder).as_burnish(datetime.now(UTC))
    git("init", "--quiet")
    for commit in SCRIPT["commits"]:
        git("switch", "--quiet", "--create", commit["branch"])
        for name, text in commit["files"].items():
            (folder / name).write_text(text)
        git("add", "--all")
        git("commit", "--quiet", "--message", commit["message"])
    git("switch", "--quiet", "main")


def _with_a_scripted_model(settings: Settings) -> tuple[dict[str, str], list[str]]:
    """The variables and flags under which no real key or account can be reached."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel)
    server.socket.listen(64)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, keys = f"http://127.0.0.1:{server.server_port}", {one.api_key_env for one in settings.providers.values()}
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in keys and not name.startswith(("ANTHROPIC_", "CLAUDE_"))
    }
    env |= {"ANTHROPIC_API_KEY": "scripted-key-0000", "ANTHROPIC_BASE_URL": url}
    if {one.provider_name for one in choices_for(settings).values()} == {DEFAULT_PROVIDER} and not settings.providers:
        return env, []
    table = {"kind": "anthropic", "base_url": url, "api_key_env": "ANTHROPIC_API_KEY"}
    env["BURNISH_PROVIDERS"] = json.dumps({_SCRIPTED: table})
    return env, ["--provider", _SCRIPTED, "--model", DEFAULT_MODEL]
