"""The Messages API, as Anthropic and each of the three clouds serve it."""

import base64
import json
import re
import struct
import zlib

from tests.support.scripted import events_of

FIELDS = {"max_tokens", "messages", "system", "tools", "output_config", "thinking"}
OLDER = re.compile(r"claude-(3|[a-z]+-4(-[0-5])?(\b(?!-\d\b)))")
"""Before 4.6."""


class Messages:
    path = re.compile(r"(/anthropic)?/v1/messages")
    required, optional = {"model", "stream", "max_tokens", "messages"}, FIELDS
    content_type = "text/event-stream"
    ping = b'event: ping\ndata: {"type": "ping"}\n\n'
    too_long = "prompt is too long: 210000 tokens > 200000 maximum"

    def faults(self, body, headers):
        if not (body.get("anthropic_version") or headers["anthropic-version"]):
            yield "anthropic-version: the header is required"
        if "thinking" in body and OLDER.search(body["model"]):
            yield "adaptive thinking is not supported on this model"

    def as_messages(self, body):
        return body

    def error(self, error):
        return error.body

    def events(self, message, body):
        if message["stop_reason"] != "refusal":
            return list(events_of(message))
        *events, delta, stop = events_of(message)
        details = {"type": "refusal", "category": "cyber", "explanation": "Declined."}
        return [*events, delta | {"delta": delta["delta"] | {"stop_details": details}}, stop]

    def frame(self, event):
        return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()

    def failure_in_stream(self, error):
        return self.frame(error.body)


class Vertex(Messages):
    path = re.compile(
        r"/v1/projects/\w+/locations/[\w-]+/publishers/anthropic/models/(?P<model>[^/]+):streamRawPredict"
    )
    required = {"anthropic_version", "stream", "max_tokens", "messages"}

    def error(self, error):
        """Google's front end answers for the key and the quota, and the model's own errors pass through it."""
        if status := {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED"}.get(error.status):
            return [{"error": {"code": error.status, "message": error.message, "status": status}}]
        return error.body


class Bedrock(Messages):
    path = re.compile(r"/model/(?P<model>(us|eu|global)\.anthropic\.[^/]+)/invoke-with-response-stream")
    required = {"anthropic_version", "max_tokens", "messages"}
    content_type = "application/vnd.amazon.eventstream"
    too_long = "Input is too long for requested model."

    @property
    def ping(self):
        return self.frame({"type": "ping"})

    def faults(self, body, headers):
        yield from super().faults(body, headers)
        model = body["model"]
        if (OLDER.search(model) or "-4-6" in model) and body["anthropic_version"] != "bedrock-2023-05-31":
            yield "Invalid API version"
        if OLDER.search(model) and not re.search(r"-\d{8}-v1:0$", model):
            yield "The provided model identifier is invalid."
        if OLDER.search(model) and any("eager_input_streaming" in tool for tool in body["tools"]):
            yield "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"

    def error(self, error):
        return {"message": error.message or error.type}

    def frame(self, event):
        chunk = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
        return _aws_frame({":message-type": "event", ":event-type": "chunk"}, chunk)

    def failure_in_stream(self, error):
        kind = "validationException" if error.status == 400 else "serviceUnavailableException"
        return _aws_frame({":message-type": "exception", ":exception-type": kind}, self.error(error))


def _aws_frame(headers, payload):
    """Two lengths and their checksum, headers that are strings, the payload, and a checksum of it all."""
    head = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
        for name, value in (headers | {":content-type": "application/json"}).items()
    )
    data = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(head) + len(data), len(head))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + data
    return frame + struct.pack(">I", zlib.crc32(frame))
