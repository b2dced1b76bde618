"""A conversation as it is stored, whichever provider it is held with, and as a model is sent it."""

import json
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from typing import Any, Literal, NotRequired, TypedDict

from burnish.content.ids import Ref

Block = dict[str, Any]
"""Of the type text, tool_use or tool_result. Any other is reasoning, which only its provider understands."""

StopReason = Literal["tool_use", "end_turn", "max_tokens", "refusal", "model_context_window_exceeded"]
"""The ones that are acted on. A provider may give others, after which no tool is run."""


class Message(TypedDict):
    parent: Ref | None
    role: Literal["system", "user", "assistant"]
    content: list[Block]
    tools: NotRequired[list[Block]]
    """Kept with the system prompt, because thinking blocks are valid only with the ones that they were made under."""
    stop_reason: NotRequired[StopReason | str]
    refusal: NotRequired[str]
    """Its category and explanation."""
    native: NotRequired[list[Block]]
    """A reply in its provider's own format, where that is not the format of `content`. This is what goes back."""
    tokens: NotRequired[int]
    """How much of the context window was in use after this reply."""
    prompt_tokens: NotRequired[int]
    """How many of those it had read, where the server may cut a prompt."""
    notes: NotRequired[int]
    """How many of the user's notes this reply was made with."""
    continues: NotRequired[Ref]
    """The conversation that this one took over from."""
    falls_back: NotRequired[bool]
    """From here on the fallback model answers."""
    tells_of_start: NotRequired[bool]
    """It gives the result of verify on the starting tree."""


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def tool_calls(message: Message) -> list[Block]:
    return [block for block in message["content"] if block["type"] == "tool_use"]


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
                joined = self.turns[-1]["content"] + message["content"]
                self.turns[-1] = Message(parent=None, role="user", content=joined)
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
