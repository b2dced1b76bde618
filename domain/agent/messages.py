"""A conversation as it is stored, whichever provider it is held with."""

from typing import Any, Literal, NotRequired, TypedDict

from domain.run import Ref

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
