"""What every wire format does alike while a request goes out and its reply comes in."""

import asyncio
import json
import time
from collections.abc import Iterable, Mapping
from typing import TypeVar

import httpx2

from burnish.core.messages import Block, Encoder, Message, Transcript
from burnish.environment import needs_no_proxy
from burnish.providers.backend import Meter, Tokens, estimated_tokens
from burnish.providers.faults import NeedsUser, Unreachable

TIMEOUT = httpx2.Timeout(None, connect=15)
"""Pings would keep a read timeout from ever passing, so `Listener` has the only deadline after the connection's."""
NO_REPLY = "(no reply)"
"""Stands in for a reply with nothing in it, which no service takes back."""
_MOST_TOKENS_A_SECOND = 300

Http = TypeVar("Http", bound=httpx2.AsyncClient)


class Listener:
    """Keeps the meter up to date, and puts the deadline off whenever the model really says something."""

    def __init__(self, meter: Meter, patience: float) -> None:
        self._meter, self._patience = meter, patience
        self._characters, self._asked = 0, time.monotonic()
        self.deadline = asyncio.timeout(patience)
        self.output_limit = 128_000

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
        self._estimate(estimated_tokens(self._characters))
        if not self.deadline.expired():
            self.deadline.reschedule(asyncio.get_running_loop().time() + self._patience)

    def counted(self, tokens: Tokens) -> None:
        self._meter.tokens, self._meter.is_estimate = tokens, False

    def broke_off(self, transcript: Transcript) -> None:
        """Charge the most that it can have cost: thinking is billed in full, and streamed in summary or not at all."""
        if self.deadline.expired():  # The model may have been at work from the start, and may go on without us.
            self._meter.tokens = self._meter.tokens or Tokens(input=estimated_tokens(transcript.characters))
            self._estimate(self.output_limit)
        unheard = int((time.monotonic() - self._asked) * _MOST_TOKENS_A_SECOND)
        self._estimate(min(self._characters // 2 + unheard, self.output_limit))

    def _estimate(self, output: int) -> None:
        if (tokens := self._meter.tokens) and self._meter.is_estimate:
            self._meter.tokens = tokens._replace(output=max(tokens.output, output))


def http_client(kind: type[Http], url: str | None, *, follow_redirects: bool = True) -> Http:
    if url and needs_no_proxy(url):  # Given a transport, a client does not even read the proxies' variables.
        return kind(follow_redirects=follow_redirects, transport=httpx2.AsyncHTTPTransport())
    try:
        return kind(follow_redirects=follow_redirects)
    except (ValueError, httpx2.InvalidURL) as error:
        remedy = "Mend HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, or name the provider's host in NO_PROXY"
        raise NeedsUser(f"A proxy's address is not an http, https or socks5 URL. {remedy}.") from error


def with_cache_marks(transcript: Transcript, encode_turn: Encoder) -> list[bytes]:
    """Each turn, with the three breakpoints of Claude's cache.

    The first ends what a whole fan-out shares. The last caches this turn for the next, and the one before it finds the
    previous turn's entry even when a reply had more blocks than the service looks back over.
    """
    encoded, last = transcript.encoded(encode_turn), len(transcript.turns) - 1
    marked: dict[int, list[Block]] = {}
    for turn, place in ((1, 0), (max(last - 2, 1), -1), (last, -1)):
        blocks = marked.setdefault(turn, list(transcript.turns[turn]["content"]))
        blocks[place] = blocks[place] | {"cache_control": {"type": "ephemeral"}}
        encoded[turn] = encode_turn(Message(parent=None, role="user", content=blocks))
    return encoded


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def encode_with(fields: Mapping[str, object], name: str, items: Iterable[bytes]) -> bytes:
    """An object of the fields that have a value, and of a list whose items are encoded already."""
    given = {key: value for key, value in fields.items() if value is not None}
    return b'%s,"%s":[%s]}' % (encode(given)[:-1], name.encode(), b",".join(items))


def require_stream(response: httpx2.Response) -> None:
    content_type = response.headers.get("content-type", "")
    if "html" in content_type:
        raise Unreachable("a web page came instead of a reply, as from a proxy or a wrong URL")
    if "application/json" in content_type:
        raise NeedsUser("The endpoint does not stream its replies. Set its URL to one that does.")
