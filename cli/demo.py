"""The demo: the commands that a user would type, on a sample repository, with a model that demo.yaml scripts."""

import json
import os
import shlex
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from burnish.cli.display.console import stdout
from burnish.core.messages import Block
from burnish.core.progress import Status
from burnish.core.settings import DEFAULT_MODEL, DEFAULT_PROVIDER, Settings
from burnish.git.command import Git
from burnish.providers.routing import require_ready
from burnish.runs.lookup import find_run
from burnish.runs.steering import bring_up
from burnish.settings import load_settings
from burnish.store.home import home_path
from burnish.worker.daemon import BURNISH_COMMAND
from burnish.workflows.registry import choices_for

SCRIPT = YAML(typ="safe").load(Path(__file__).with_name("demo.yaml"))
_SECONDS_PER_REPLY = 0.35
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


class ScriptedModel(BaseHTTPRequestHandler):
    """A Messages API on loopback."""

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        with suppress(ConnectionError):
            sent = self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(_SECONDS_PER_REPLY)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in _events(json.loads(sent), tokens=len(sent) // 4):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def calls_for(request: Block) -> list[Block]:
    prompt = "".join(block["text"] for block in request["system"] + request["messages"][0]["content"])
    turns: list[list[Block]] = next(
        agent["turns"]
        for agent in SCRIPT["agents"]
        if request["tools"][-1]["name"] in agent["turns"][-1][-1]
        and all(text in prompt for text in agent.get("if", []))
    )
    return turns[min(len(request["messages"]) // 2, len(turns) - 1)]


def _events(request: Block, tokens: int) -> Iterator[Block]:
    calls = calls_for(request)
    usage = {"input_tokens": tokens, "output_tokens": len(str(calls)) // 4}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    for index, call in enumerate(calls):
        [(name, arguments)] = call.items()
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": arguments}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}
    yield {"type": "message_stop"}
