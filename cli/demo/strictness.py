"""The requests that the real service turns away, so that the scripted one does too."""

import hashlib
from collections.abc import Iterator
from itertools import pairwise

from cli.demo.messages import Request, blocks_of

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
