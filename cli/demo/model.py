"""The demo's model: a Messages API on loopback, whose replies come from script.yaml."""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from burnish.core.messages import Block

SCRIPT = YAML(typ="safe").load(Path(__file__).with_name("script.yaml"))
_SECONDS_PER_REPLY = 0.35


class ScriptedModel(BaseHTTPRequestHandler):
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
