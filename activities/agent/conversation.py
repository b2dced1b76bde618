"""A conversation is a chain of immutable blobs, each naming its parent. Its head is all that history holds."""

import json
from collections.abc import Iterator
from itertools import islice

from adapters.storage.runs import RunStore
from domain.agent.messages import Block, Message, text_block, tool_calls
from domain.run import Ref

__all__ = ["Block", "Conversation", "Message", "text_block", "tool_calls"]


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
