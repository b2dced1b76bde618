"""Chat Completions, as OpenAI and the many servers that follow it speak it."""

import json
import secrets
from collections.abc import AsyncIterator, Iterator

from burnish.core.messages import Block, Message, Transcript, text_block
from burnish.providers.choice import ModelChoice
from burnish.providers.faults import Transient, classify
from burnish.providers.openai import DONE, OpenAIWire, count, function_of, results_of, text_of, tool_use
from burnish.providers.streaming import (
    NO_REPLY,
    Listener,
    encode_with,
)

_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
_WHOLE = ("tool_calls", "stop")
"""Some servers end a tool call with "stop"."""
_IN_PIECES = {"reasoning.text": "text", "reasoning.summary": "summary"}
"""The kinds of OpenRouter's `reasoning_details` that come a few words at a time, and the field that has the words."""


class ChatWire(OpenAIWire):
    path = "/chat/completions"

    def body(self, choice: ModelChoice, transcript: Transcript, fields: Block, max_tokens: int | None) -> bytes:
        fields |= {
            "tools": [{"type": "function", "function": function_of(tool)} for tool in transcript.turns[0]["tools"]],
            "stream_options": {"include_usage": True},
            "reasoning_effort": choice.effort,
            "max_completion_tokens": max_tokens,
        }
        return encode_with(fields, "messages", self.encoded(choice, transcript))

    def items(self, turn: Message) -> Iterator[Block]:
        yield from turn.get("native", [])
        for result in results_of(turn):
            mark = {"cache_control": result["cache_control"]} if "cache_control" in result else {}
            content = [text_block(result["content"]) | mark] if mark else result["content"]
            yield {"role": "tool", "tool_call_id": result["tool_use_id"], "content": content}
        if turn["role"] != "assistant" and (parts := [block for block in turn["content"] if block["type"] == "text"]):
            is_marked = any("cache_control" in part for part in parts)
            yield {"role": turn["role"], "content": parts if is_marked else text_of(turn)}

    async def read(self, events: AsyncIterator[Block], listener: Listener) -> Message:
        reply, ending = _Reply(), None
        async for chunk in events:
            if chunk is DONE:  # Some servers never give a reason. A call that is not whole is still not run.
                ending = ending or "stop"
            for choice in (chunk.get("choices") or [])[:1]:
                if choice.get("error") or choice.get("finish_reason") == "error":
                    raise classify(200, choice.get("error"), {})
                if characters := reply.add(choice.get("delta") or {}):
                    listener.heard(characters)
                ending = choice.get("finish_reason") or ending
            if usage := chunk.get("usage"):
                # Gemini leaves its reasoning out of `completion_tokens`, and bills it as output.
                beyond_prompt = (usage.get("total_tokens") or 0) - (usage.get("prompt_tokens") or 0)
                output = max(usage.get("completion_tokens") or 0, beyond_prompt)
                count(listener, usage.get("prompt_tokens"), usage.get("prompt_tokens_details"), output)
        if ending is None:
            raise Transient("the reply was cut off in mid-stream")
        return reply.stored(ending)


class _Reply:
    """A message put together from its deltas, with every field that the server gave it: some hold its reasoning."""

    def __init__(self) -> None:
        self._fields: Block = {}
        self._parts: list[Block] = []
        self._calls: list[Block] = []
        self._by_index: dict[int | None, Block] = {}

    def add(self, delta: Block) -> int:
        """How many characters it brought."""
        characters = 0
        for name, value in delta.items():
            if name == "role" or not value:
                continue
            if name == "tool_calls":
                characters += sum(map(self._add_to_call, value))
                continue
            characters += len(str(value))
            if name == "content":
                _add_parts(self._parts, value)
            elif name == "reasoning_details":
                for detail in value:
                    _add_detail(self._fields.setdefault(name, []), detail)
            elif name in self._fields and isinstance(value, str | list):
                self._fields[name] += value
            else:
                self._fields[name] = self._fields.get(name, {}) | value if isinstance(value, dict) else value
        return characters

    def _add_to_call(self, piece: Block) -> int:
        call = self._by_index.get(piece.get("index"))
        # Gemini gives parallel calls one index, or none.
        if call is None or (piece.get("id") and piece["id"] != call["id"]):
            made_up = secrets.token_hex(5)[:9]  # Mistral takes no other length.
            call = {"id": made_up, "type": "function", "function": {"name": "", "arguments": ""}}
            self._calls.append(call)
            self._by_index[piece.get("index")] = call
        call |= {name: value for name, value in piece.items() if value and name not in ("index", "function")}
        function = piece.get("function") or {}
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        call["function"]["arguments"] += arguments
        return len(arguments) + len(function.get("name") or "")

    def stored(self, ending: str) -> Message:
        refusal = self._fields.get("refusal") or (ending if ending == "content_filter" else "")
        calls = self._calls if ending in _WHOLE and not refusal else []
        for call in calls:  # Servers parse what is sent back.
            call["function"]["arguments"] = call["function"]["arguments"] or "{}"
        words = "".join(part["text"] for part in self._parts if part["type"] == "text")
        said = words if words.strip() else None if calls else NO_REPLY
        content = self._parts if any(part["type"] != "text" for part in self._parts) else said
        uses = [tool_use(call["id"], call["function"]["name"], call["function"]["arguments"]) for call in calls]
        return Message(
            parent=None,
            role="assistant",
            content=([text_block(said)] if said else []) + uses,
            native=[
                self._fields | {"role": "assistant", "content": content} | ({"tool_calls": calls} if calls else {})
            ],
            stop_reason="refusal" if refusal else "tool_use" if calls else _STOP_REASONS.get(ending, "end_turn"),
            refusal=refusal,
        )


def _add_parts(parts: list[Block], more: str | list[Block]) -> None:
    """Mistral streams its thinking as parts, each with parts of its own, and then its answer as plain text."""
    for part in [text_block(more)] if isinstance(more, str) else more:
        kind = part["type"]
        if not parts or parts[-1]["type"] != kind or kind not in ("text", "thinking"):
            parts.append(part)
        elif isinstance(parts[-1][kind], list):
            _add_parts(parts[-1][kind], part[kind])
        else:
            parts[-1][kind] += part[kind]


def _add_detail(details: list[Block], piece: Block) -> None:
    last, words = details[-1] if details else {}, _IN_PIECES.get(piece.get("type", ""))
    if words and not last.get("signature") and all(last.get(name) == piece.get(name) for name in ("type", "index")):
        joined = (last.get(words) or "") + (piece.get(words) or "")
        last |= {name: value for name, value in piece.items() if value} | {words: joined}
    else:
        details.append(piece)
