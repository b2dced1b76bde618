"""What every wire format does alike while a request goes out and its reply comes in."""

import asyncio
import json
from collections.abc import Iterable, Mapping
from typing import Protocol

import httpx2

from burnish.core.messages import Message, Transcript
from burnish.providers.backend import Meter, Tokens, estimated_tokens
from burnish.providers.choice import ModelChoice
from burnish.providers.faults import NeedsUser, Unreachable

TIMEOUT = httpx2.Timeout(None, connect=15)
"""Pings would keep a read timeout from ever passing, so `Listener` has the only deadline after the connection's."""
NO_REPLY = "(no reply)"
"""Stands in for a reply with nothing in it, which no service takes back."""


class Listener:
    """Keeps the meter up to date, and puts the deadline off whenever the model really says something."""

    def __init__(self, meter: Meter, deadline: asyncio.Timeout, patience: float) -> None:
        self._meter, self._deadline, self._patience = meter, deadline, patience
        self._characters = 0

    @property
    def prompt_tokens(self) -> int | None:
        """As the service counted them, if it did."""
        return None if self._meter.is_estimate or not self._meter.tokens else self._meter.tokens.prompt

    def began(self, prompt: Tokens) -> None:
        self._meter.tokens = prompt
        self._meter.on_begin()
        self.heard(0)

    def heard(self, characters: int) -> None:
        """Output is counted only at the end of a stream, so until then it is estimated."""
        self._characters += characters
        if (tokens := self._meter.tokens) and self._meter.is_estimate:
            self._meter.tokens = tokens._replace(output=max(tokens.output, estimated_tokens(self._characters)))
        if not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + self._patience)

    def counted(self, tokens: Tokens) -> None:
        self._meter.tokens, self._meter.is_estimate = tokens, False


class Wire(Protocol):
    """One provider, through its SDK."""

    async def ask(self, choice: ModelChoice, transcript: Transcript, listener: Listener) -> Message: ...


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def encode_with(fields: Mapping[str, object], name: str, items: Iterable[bytes]) -> bytes:
    """An object of these fields, and of a list whose items are encoded already."""
    return b'%s,"%s":[%s]}' % (encode(fields)[:-1], name.encode(), b",".join(items))


def require_stream(response: httpx2.Response) -> None:
    content_type = response.headers.get("content-type", "")
    if "html" in content_type:
        raise Unreachable("a web page came instead of a reply, as from a proxy or a wrong URL")
    if "application/json" in content_type:
        raise NeedsUser("The endpoint does not stream its replies. Set its URL to one that does.")
