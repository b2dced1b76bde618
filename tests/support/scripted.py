"""A Messages API on loopback whose replies come from a script."""

import hashlib
import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import Any, Self

from tests.support.messages import Block, HttpError, Reply, Request, blocks_of, tokens_in

_SHORTEST_TOKENS = 1024
_LOOKS_BACK_BLOCKS = 20
_LASTS_SECONDS = 300


class PromptCache:
    def __init__(self) -> None:
        self._expiry: dict[str, float] = {}

    def usage(self, request: Request) -> dict[str, int]:
        """As of the request's arrival: it reads the longest prefix that an earlier request wrote at a breakpoint."""
        prefixes, breakpoints = request.prefixes, self._breakpoints(request)
        near = (prefix for at in breakpoints for prefix in prefixes[max(at - _LOOKS_BACK_BLOCKS, 0) : at + 1])
        read = max((one.tokens for one in near if self._expiry.get(one.digest, 0) > time.monotonic()), default=0)
        cached = prefixes[breakpoints[-1]].tokens if breakpoints else 0
        return {
            "input_tokens": prefixes[-1].tokens - cached,
            "cache_creation_input_tokens": cached - read,
            "cache_read_input_tokens": read,
        }

    def write(self, request: Request) -> None:
        """To be called when the response begins, which is when its entries become usable."""
        for at in self._breakpoints(request):
            self._expiry[request.prefixes[at].digest] = time.monotonic() + _LASTS_SECONDS

    @staticmethod
    def _breakpoints(request: Request) -> list[int]:
        return [
            at
            for at, one in enumerate(request.prefixes)
            if "cache_control" in one.block and one.tokens >= _SHORTEST_TOKENS
        ]


_MOST_BREAKPOINTS = 4
AFTER_THINKING = "toolu_thought"
"""How the id of a tool call starts if its reply had a thinking block, which must then come back with it."""


def signature(prefix_digest: str, thinking: str) -> str:
    """A thinking block is bound to everything before it."""
    return hashlib.sha1(f"{prefix_digest}{thinking}".encode()).hexdigest()


def faults_in(request: Request) -> Iterator[str]:
    body, messages = request.body, request.body["messages"]
    yield from (f"{name}: extra inputs are not permitted" for name in ("temperature", "top_p", "top_k") if name in body)
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "tool_choice: a forced choice is not supported by this model"
    if not messages or messages[0]["role"] != "user" or messages[-1]["role"] != "user":
        yield "messages: the first and the last must be the user's"
    if (
        sum("cache_control" in prefix.block for prefix in request.prefixes) + ("cache_control" in body)
        > _MOST_BREAKPOINTS
    ):
        yield f"a maximum of {_MOST_BREAKPOINTS} blocks with cache_control may be provided"

    asked: list[str] = []
    for number, message in enumerate(messages):
        blocks = blocks_of(message["content"])
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield f"messages.{number}: content must not be empty"
        if any(value is None for block in blocks for value in block.values()):
            yield f"messages.{number}: null is not permitted"
        answered = [block.get("tool_use_id") for block in blocks[: len(asked)]]
        if set(answered) != set(asked) or sum(block["type"] == "tool_result" for block in blocks) != len(asked):
            yield f"messages.{number}: each tool_use needs its tool_result at the start of the next message"
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if any(name.startswith(AFTER_THINKING) for name in asked) and blocks[0]["type"] != "thinking":
            yield f"messages.{number}: a thinking block has been removed"

    for before, (_, _, block) in pairwise(request.prefixes):
        if block.get("type") == "thinking" and block.get("signature") != signature(before.digest, block["thinking"]):
            yield "a thinking block, or something before it, has been modified"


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
        return kept | {"ANTHROPIC_API_KEY": "scripted-key-0000", "ANTHROPIC_BASE_URL": self.url}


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
