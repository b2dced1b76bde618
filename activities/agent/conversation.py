"""A conversation is a chain of immutable blobs, each naming its parent. Its head is all that history holds."""

import json
from collections.abc import Iterator
from itertools import islice

from adapters.storage.runs import RunStore
from domain.agent.messages import Block, Message, text_block, tool_calls
from domain.agent.transcript import Transcript
from domain.run import Ref

__all__ = ["Block", "Conversation", "Message", "text_block", "tool_calls"]

_MOST_KEPT = 32
_KEPT: dict[tuple[str, Ref], Transcript] = {}
"""The transcripts that this process used last, by run and head."""


class Conversation:
    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._added: dict[Ref, Message] = {}

    def add(self, message: Message) -> Ref:
        ref = self._store.put(json.dumps(message))
        self._added[ref] = message
        return ref

    def tell(self, head: Ref, *blocks: Block) -> Ref:
        return self.add(Message(parent=head, role="user", content=list(blocks)))

    def message(self, ref: Ref) -> Message:
        message: Message = self._added.get(ref) or json.loads(self._store.get(ref))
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

    def transcript(self, head: Ref) -> Transcript:
        """Only what has been added since this process last sent the conversation is read."""
        newer: list[Message] = []
        ref: Ref | None = head
        known = None
        while ref and not (known := _KEPT.pop((self._store.id, ref), None)):
            newer.append(self.message(ref))
            ref = newer[-1]["parent"]
        transcript = _KEPT[self._store.id, head] = (known or Transcript()).followed_by(reversed(newer))
        for oldest in list(_KEPT)[:-_MOST_KEPT]:
            _KEPT.pop(oldest, None)
        return transcript
