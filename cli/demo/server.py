"""A Messages API on loopback whose replies come from a script."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from cli.demo.messages import Block, HttpError, Reply, Request, tokens_in
from cli.demo.prompt_cache import PromptCache
from cli.demo.strictness import AFTER_THINKING, faults_in, signature

Script = Callable[[Request], Reply | HttpError]


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.cache = PromptCache()
        self.refused: list[str] = []
        """Why requests were turned away as malformed."""

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    def environment(self, inherited: dict[str, str]) -> dict[str, str]:
        """Variables under which no real key or account can be reached."""
        kept = {name: value for name, value in inherited.items() if not name.startswith(("ANTHROPIC_", "CLAUDE_"))}
        unproxied = ",".join(filter(None, [inherited.get("no_proxy") or inherited.get("NO_PROXY"), "127.0.0.1"]))
        return kept | {"ANTHROPIC_API_KEY": "scripted-key-0000", "ANTHROPIC_BASE_URL": self.url, "no_proxy": unproxied}


class Handler(BaseHTTPRequestHandler):
    server: ScriptedServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # Clients are cancelled and killed.
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        key = self.headers.get("X-Api-Key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        request = Request(self.rfile.read(length), key)
        if len(request.raw) < length:
            raise ConnectionAbortedError
        usage = self.server.cache.usage(request)
        if fault := next(faults_in(request), None):
            self.server.refused.append(fault)
        reply = HttpError(400, "invalid_request_error", fault) if fault else self.server.script(request)
        if isinstance(reply, HttpError):
            self.send_json(reply.status, reply.body, reply.headers)
            return
        time.sleep(reply.seconds / 4)
        self.server.cache.write(request)
        message = message_for(request, reply, usage)
        if request.body.get("stream"):
            self._stream(message, reply)
        else:
            time.sleep(reply.seconds * 3 / 4)
            self.send_json(200, message, {})

    def send_json(self, status: int, body: Block, headers: dict[str, str]) -> None:
        data = json.dumps(body).encode()
        self.begin(status, headers | {"Content-Type": "application/json", "Content-Length": str(len(data))})
        self.wfile.write(data)

    def begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, message: Block, reply: Reply) -> None:
        self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        start, *rest = events_of(message)
        if reply.breaks:
            rest = rest[:-4] + ([HttpError(529, "overloaded_error").body] if reply.breaks == "overloaded" else [])
        if reply.breaks != "empty":
            self._send_events([start])
            time.sleep(reply.seconds * 3 / 4)
            self._send_events(rest)
        if reply.breaks == "drops":
            raise ConnectionAbortedError
        self.wfile.write(b"0\r\n\r\n")

    def _send_events(self, events: list[Block]) -> None:
        if data := "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def message_for(request: Request, reply: Reply, usage: dict[str, int]) -> Block:
    prefix = AFTER_THINKING if reply.thinks else "toolu_"
    content = [
        block | {"id": prefix + uuid.uuid4().hex[:16]} if block["type"] == "tool_use" else block
        for block in reply.content
    ]
    if reply.thinks:
        thinking = "(scripted)"
        content.insert(
            0, {"type": "thinking", "thinking": thinking, "signature": signature(request.prefixes[-1].digest, thinking)}
        )
    return {
        "id": f"msg_{uuid.uuid4().hex[:16]}",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": content,
        "stop_reason": reply.stop_reason,
        "stop_sequence": None,
        "usage": usage | {"output_tokens": tokens_in(json.dumps(reply.content))} | reply.usage,
    }


def events_of(message: Block) -> Iterator[Block]:
    usage = message["usage"]
    yield {
        "type": "message_start",
        "message": message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}},
    }
    for index, block in enumerate(message["content"]):
        blank: Block
        if block["type"] == "tool_use":
            text = json.dumps(block["input"])
            halves = [text[: len(text) // 2], text[len(text) // 2 :]]
            is_cut = message["stop_reason"] == "max_tokens" and block is message["content"][-1]
            blank, deltas = (
                {"input": {}},
                [{"type": "input_json_delta", "partial_json": half} for half in (halves[:1] if is_cut else halves)],
            )
        else:
            fields = ("thinking", "signature") if block["type"] == "thinking" else ("text",)
            blank, deltas = dict.fromkeys(fields, ""), [{"type": f"{name}_delta", name: block[name]} for name in fields]
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": usage["output_tokens"]}}
    yield {"type": "message_stop"}
