"""Check both of OpenAI's formats against a real llama.cpp server. Arguments: MODEL.gguf [FLAG OF THE SERVER]..."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from burnish.core.messages import Message, Transcript, text_block, tool_calls
from burnish.core.settings import Settings
from burnish.providers.backend import Meter
from burnish.providers.choice import choose_model
from burnish.providers.faults import ModelFault, NeedsUser, WindowFull
from burnish.providers.routing import Providers
from burnish.store.home import find_program
from tests.support.in_process import InProcess
from tests.support.repository import Repository
from tests.support.rig import wait_for
from tests.support.wires.server import KEY, KEY_VARIABLE

WINDOW = 8192
PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
TOOL = {"name": "read_file", "description": "Read a file.", "input_schema": PATH}
CALL = f"<tool_call>\n{json.dumps({'name': 'read_file', 'arguments': {'path': 'a.py'}})}\n</tool_call>"
SYSTEM = Message(parent=None, role="system", content=[text_block(f"Always answer with:\n{CALL}")], tools=[TOOL])


@contextmanager
def llama_server(model, *flags):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {"--host": "127.0.0.1", "--port": port, "--ctx-size": WINDOW, "--api-key": KEY, "--temp": 0, "-m": model}
    command = [
        find_program("llama-server", "llama.cpp * cpu*"),
        *(str(word) for one in options.items() for word in one),
    ]

    def is_up():
        assert server.poll() is None, "llama-server has ended"
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health").is_success

    with subprocess.Popen([*command, "--offline", "--log-disable", *flags]) as server:
        try:
            wait_for(is_up)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def user(*blocks):
    return Message(parent=None, role="user", content=list(blocks))


async def checks(kind, url):
    async def ask(*messages, key=KEY, **settings):
        os.environ[KEY_VARIABLE] = key
        providers = {"local": {"kind": kind, "base_url": url, "api_key_env": KEY_VARIABLE}}
        given = {"provider": "local", "providers": providers, "model": "local", "context_window": WINDOW} | settings
        choice, meter = choose_model(Settings(**{"max_output_tokens": 60} | given), ""), Meter()
        try:
            return await Providers().ask(choice, Transcript([SYSTEM, *messages]), meter), meter
        except ModelFault as fault:
            return fault, meter

    opening = user(text_block("Read a.py."))
    reply, meter = await ask(opening)
    calls = tool_calls(reply) if isinstance(reply, dict) else []
    yield "a tool call arrives whole", bool(calls) and reply["stop_reason"] == "tool_use", reply
    yield "its tokens are counted", not meter.is_estimate and meter.tokens.output > 0, meter.tokens
    if calls:
        results = ({"type": "tool_result", "tool_use_id": call["id"], "content": "x = 1"} for call in calls)
        second, meter = await ask(opening, reply, user(*results))
        yield "the call and its result are taken back", isinstance(second, dict), second
        yield "cached tokens are counted", bool(meter.tokens and meter.tokens.cache_read), meter.tokens
    cut, _ = await ask(opening, max_output_tokens=18)
    yield "a reply that is cut off runs no tool", not (isinstance(cut, dict) and tool_calls(cut)), cut
    full, _ = await ask(user(text_block("word " * 2 * WINDOW)), context_window=100 * WINDOW)
    yield "a full window is recognised", isinstance(full, WindowFull), full
    refused, _ = await ask(opening, key="wrong")
    yield "a wrong key pauses", isinstance(refused, NeedsUser), refused


def whole_review(kind, url):
    """However badly the model answers, the run must end by itself, within its budget, and pass on no invalid reply."""
    with tempfile.TemporaryDirectory() as folder, InProcess(Path(folder, "rig")) as rig:
        repo = Repository.create(Path(folder, "project"), {"app.py": "def half(n):\n    return n / 2\n"})
        repo.branch({"app.py": "def half(n):\n    return n / 0\n"})
        table = {"kind": kind, "base_url": url, "api_key_env": KEY_VARIABLE, "context_window": WINDOW}
        settings = {"PROVIDERS": json.dumps({"local": table}), "PROVIDER": "local", "MODEL": "local"}
        settings |= {"MAX_OUTPUT_TOKENS": 60, "PRICES": json.dumps({"local": {"input": 3, "output": 15}})}
        rig.env |= {f"BURNISH_{name}": value for name, value in settings.items()} | {KEY_VARIABLE: KEY}
        ended = rig.json("review-loop", "--no-fix", "--reviewers", 1, "--budget", 1, cwd=repo.path)
    seen = (
        f"{ended['status']} after {ended['usage']['calls']} calls and ${ended['usage']['cost_usd']}: {ended['summary']}"
    )
    return f"a whole review ends ({seen})", ended["status"] != "passed" and 0 < ended["usage"]["cost_usd"] < 1, ended


async def _all(results):
    return [one async for one in results]


def main(*arguments):
    failures = 0
    with llama_server(*arguments) as url:
        for kind in ("openai", "openai-chat"):
            for what, holds, seen in [*asyncio.run(_all(checks(kind, url))), whole_review(kind, url)]:
                print(f"{kind}: {what}: {'yes' if holds else f'NO: {seen!r}'}")
                failures += not holds
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
