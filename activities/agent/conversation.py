"""A conversation is a chain of immutable blobs, each naming its parent. Its head is all that history holds."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, NotRequired, TypedDict

from adapters.storage.runs import RunStore
from domain.run import Ref

Block = dict[str, Any]


class Message(TypedDict):
    parent: Ref | None
    role: Literal["system", "user", "assistant"]
    content: list[Block]
    tools: NotRequired[list[Block]]
    """Kept with the system prompt, because thinking blocks are valid only with the ones that they were made under."""
    stop_reason: NotRequired[str]
    tokens: NotRequired[int]
    """How much of the context window was in use after this reply."""
    continues: NotRequired[Ref]
    """The conversation that this one took over from."""


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def tool_calls(message: Message) -> list[Block]:
    return [block for block in message["content"] if block["type"] == "tool_use"]


class Conversation:
    def __init__(self, store: RunStore) -> None:
        self._store = store

    def add(self, message: Message) -> Ref:
        return self._store.put(json.dumps(message))

    def tell(self, head: Ref, *blocks: Block) -> Ref:
        return self.add(Message(parent=head, role="user", content=list(blocks)))

    def message(self, ref: Ref) -> Message:
        message: Message = json.loads(self._store.get(ref))
        return message

    def backwards(self, head: Ref | None) -> Iterator[Message]:
        while head:
            message = self.message(head)
            yield message
            head = message["parent"]

    def follows(self, reply: Ref, head: Ref) -> bool:
        """Whether the reply answers this head, with at most a warning or a hand-over between the two."""
        between = list(islice(self.backwards(reply), 3))
        return any(head in (message["parent"], message.get("continues")) for message in between)

    def messages(self, head: Ref) -> list[Message]:
        return list(self.backwards(head))[::-1]


def request_parts(messages: list[Message]) -> dict[str, Any]:
    """The system prompt, tools and messages of a request, with three cache breakpoints.

    The first ends what a whole fan-out shares. The last caches this turn for the next, and the one before it finds the
    previous turn's entry even when a reply had more blocks than the service looks back over.
    """
    system, *rest = messages
    turns: list[dict[str, Any]] = []
    for message in rest:
        if not turns or turns[-1]["role"] != message["role"]:
            turns.append({"role": message["role"], "content": []})
        turns[-1]["content"] += message["content"]
    asks = [turn["content"] for turn in turns if turn["role"] == "user"]
    for blocks, place in [(asks[0], 0), *((blocks, -1) for blocks in asks[-2:])]:
        blocks[place] = blocks[place] | {"cache_control": {"type": "ephemeral"}}
    return {"system": system["content"], "tools": system["tools"], "messages": turns}
