"""A request as a script sees it, and the replies that a script can give."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

Block = dict[str, Any]


class Prefix(NamedTuple):
    """A request up to the end of one block: tools, then the system prompt, then the messages."""

    digest: str
    tokens: int
    block: Block


def blocks_of(content: str | list[Block]) -> list[Block]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def tokens_in(text: str) -> int:
    return len(text) // 4 + 1


@dataclass
class Request:
    raw: bytes
    key: str

    @cached_property
    def body(self) -> dict[str, Any]:
        body: dict[str, Any] = json.loads(self.raw)
        return body

    @cached_property
    def prefixes(self) -> list[Prefix]:
        blocks = [*self.body.get("tools", []), *blocks_of(self.body.get("system", []))]
        blocks += [block for message in self.body["messages"] for block in blocks_of(message["content"])]
        digest, tokens, prefixes = hashlib.sha1(self.body["model"].encode()), 0, []
        for block in blocks:
            text = repr(sorted(item for item in block.items() if item[0] != "cache_control"))
            digest.update(text.encode(errors="replace"))
            tokens += tokens_in(text)
            prefixes.append(Prefix(digest.hexdigest(), tokens, block))
        return prefixes

    @property
    def submits(self) -> str:
        """What the agent ends by submitting, such as "notes" or "ruling", which tells its role."""
        names = [tool["name"] for tool in self.body.get("tools", [])]
        return next((name.removeprefix("submit_") for name in names if name.startswith("submit_")), "")

    @property
    def turn(self) -> int:
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def prompt(self) -> str:
        blocks = [*blocks_of(self.body.get("system", [])), *blocks_of(self.body["messages"][0]["content"])]
        return "\n".join(block["text"] for block in blocks)

    @property
    def results(self) -> list[str]:
        """What the agent was told last: its tools' results, or a warning."""
        return [
            block.get("content") or block.get("text", "") for block in blocks_of(self.body["messages"][-1]["content"])
        ]


def call(name: str, /, **arguments: Any) -> Block:
    return {"type": "tool_use", "name": name, "input": arguments}


@dataclass
class Reply:
    content: list[Block]
    stop_reason: str = "tool_use"
    seconds: float = 0
    """How long the reply takes. Its stream begins after a quarter of that."""
    thinks: bool = True
    usage: dict[str, int] = field(default_factory=dict)
    breaks: Literal["empty", "ends_early", "drops", "overloaded"] | None = None


@dataclass
class HttpError:
    status: int
    type: str
    message: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    error_code: str | None = None

    @property
    def body(self) -> Block:
        details = {"details": {"error_code": self.error_code}} if self.error_code else {}
        return {"type": "error", "error": {"type": self.type, "message": self.message or self.type, **details}}
