"""The scripted model in every provider's wire format, as strict as that provider."""

import json
import time
from urllib.parse import unquote

from tests.support.messages import HttpError, Request
from tests.support.scripted import Handler, ScriptedServer, faults_in, message_for
from tests.support.wires.claude import Bedrock, Messages, Vertex
from tests.support.wires.openai_formats import Chat, Responses

WIRES = {
    "anthropic": Messages(),
    "bedrock": Bedrock(),
    "vertex": Vertex(),
    "foundry": Messages(),
    "openai": Responses(),
    "openai-chat": Chat(),
}
KEY_VARIABLE = "PAYS_FOR_IT"
"""Nothing in this name says that it holds a secret."""
KEY = "paysforeverything"
_PATHS = {"anthropic": "", "bedrock": "", "foundry": "/anthropic"}


def model_of(kind):
    return "gpt-5" if kind.startswith("openai") else "claude-sonnet-5-5"


class ProviderServer(ScriptedServer):
    """A script gets a Messages request whatever was sent, with `sent`, `headers` and when it `arrived`.

    A Reply may also break with "pings", or with an HttpError to send in mid-stream.
    """

    def __init__(self, script):
        super().__init__(script)
        self.RequestHandlerClass = _AnyWire
        self.quirk = list
        """What becomes of a reply's events before they are sent."""

    def table(self, kind):
        """The provider of this kind that is served here. Its key keeps a cloud's library from searching for one."""
        table = {"kind": kind, "base_url": self.url + _PATHS.get(kind, "/v1"), "api_key_env": KEY_VARIABLE}
        return table | {"bedrock": {"region": "us-east-1"}, "vertex": {"region": "global", "project": "p"}}.get(
            kind, {}
        )

    def variables(self, kind):
        """Under these, every role of a run is served by that provider."""
        providers = json.dumps({"there": self.table(kind)})
        return {"BURNISH_PROVIDERS": providers, "BURNISH_PROVIDER": "there", "BURNISH_MODEL": model_of(kind)}


class _AnyWire(Handler):
    def do_POST(self):
        arrived, length = time.perf_counter(), int(self.headers["Content-Length"])
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionAbortedError
        if self.path == "/v1/oauth/token":
            token = f"exchanged-{json.loads(raw)['assertion']}"
            return self.send_json(200, {"access_token": token, "token_type": "Bearer", "expires_in": 600}, {})
        found = next(((one, at) for one in WIRES.values() if (at := one.path.fullmatch(unquote(self.path)))), None)
        if found is None:
            return self.send_json(404, {"error": {"message": "Not Found"}}, {})
        (wire, place), sent = found, json.loads(raw)
        key = self.headers["X-Api-Key"] or self.headers["Api-Key"] or self.headers["Authorization"] or ""
        request = Request(raw, key.removeprefix("Bearer "))
        request.sent, request.headers, request.arrived = sent, self.headers, arrived
        request.body = wire.as_messages(sent) | place.groupdict()
        usage = self.server.cache.usage(request)
        self.server.cache.write(request)
        if fault := next(self._faults(wire, request), None):
            self.server.refused.append(fault)
        reply = HttpError(400, "invalid_request_error", fault) if fault else self.server.script(request)
        if isinstance(reply, HttpError):
            return self.send_json(reply.status, wire.error(reply), reply.headers)
        time.sleep(reply.seconds / 4)
        events = wire.events(message_for(request, reply, usage), sent)
        frames = list(map(wire.frame, self.server.quirk(events)))
        return self._send_frames(wire, frames, reply)

    def _faults(self, wire, request):
        yield from (f"{name}: the field is required" for name in wire.required - set(request.sent))
        yield from (f"{name}: unknown parameter" for name in set(request.sent) - wire.required - wire.optional)
        if "json" not in self.headers.get("Content-Type", ""):
            yield "the body must be JSON"
        yield from wire.faults(request.sent | {"model": request.body["model"]}, self.headers)
        yield from faults_in(request)

    def _send_frames(self, wire, frames, reply):
        self.begin(200, {"Content-Type": wire.content_type, "Transfer-Encoding": "chunked"})
        first, *rest = frames
        if reply.breaks:
            failure = HttpError(529, "overloaded_error") if reply.breaks == "overloaded" else reply.breaks
            rest = rest[:-4] + ([wire.failure_in_stream(failure)] if isinstance(failure, HttpError) else [])
        if reply.breaks != "empty":
            self._send_chunk(first)
            time.sleep(reply.seconds * 3 / 4)
            self._send_chunk(b"".join(rest))
        while reply.breaks == "pings":
            self._send_chunk(wire.ping)
            time.sleep(0.05)
        if reply.breaks == "drops":
            raise ConnectionAbortedError
        self.wfile.write(b"0\r\n\r\n")

    def _send_chunk(self, data):
        if data:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
