"""A conversation as a model is sent it."""

import json
from collections.abc import Callable, Iterable, Iterator
from copy import copy

from domain.agent.messages import Message

Encoder = Callable[[Message], bytes]


class Transcript:
    """It hands on what it has worked out, so that a turn costs little more for those before it."""

    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self.turns: list[Message] = []
        """The system's comes first. The user's messages in a row are one, since some servers insist on that."""
        self.characters = 0
        self.has_fallen_back = self.knows_of_start = False
        self._counted: tuple[int, int] | None = None
        self._encoded: dict[Encoder, list[bytes]] = {}
        self._extend(messages)

    def followed_by(self, messages: Iterable[Message]) -> "Transcript":
        longer = copy(self)
        longer.turns = self.turns.copy()
        longer._encoded = {encode: settled.copy() for encode, settled in self._encoded.copy().items()}
        longer._extend(messages)
        return longer

    def _extend(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.characters += sum(map(len, texts_of(message)))
            self.has_fallen_back |= "falls_back" in message
            self.knows_of_start |= "tells_of_start" in message
            if "tokens" in message:
                self._counted = message["tokens"], self.characters
            if self.turns and self.turns[-1]["role"] == message["role"] == "user":
                self.turns[-1] = Message(
                    parent=None, role="user", content=self.turns[-1]["content"] + message["content"]
                )
            else:
                self.turns.append(message)

    @property
    def tokens_in_use(self) -> int:
        """The service's count at the last reply, and a high estimate for what has been added since."""
        tokens, characters = self._counted or (0, self.characters)
        return tokens + (self.characters - characters) // 3

    def encoded(self, encode: Encoder) -> list[bytes]:
        """Each turn. Only the last can still grow, so the others are encoded once."""
        settled = self._encoded.setdefault(encode, [])
        settled += map(encode, self.turns[len(settled) : -1])
        return [*settled, encode(self.turns[-1])]


def texts_of(message: Message) -> Iterator[str]:
    """All that the model must read of it. A server may leave earlier reasoning out."""
    yield from map(json.dumps, message.get("tools", []))
    for block in message["content"]:
        yield str(block.get("text") or block.get("content") or block.get("input") or "")
