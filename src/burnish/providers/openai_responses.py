"""OpenAI's Responses API, with nothing kept on the server."""

from collections.abc import AsyncIterator, Iterator

from burnish.core.messages import Block, Message, Transcript, text_block
from burnish.providers.choice import ModelChoice
from burnish.providers.faults import Transient, classify
from burnish.providers.openai_wire import OpenAIWire, count, function_of, results_of, text_of, tool_use
from burnish.providers.streaming import NO_REPLY, Listener, encode_with

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesWire(OpenAIWire):
    path = "/responses"

    def body(self, choice: ModelChoice, transcript: Transcript, fields: Block, max_tokens: int | None) -> bytes:
        system = transcript.turns[0]
        fields |= {
            "instructions": text_of(system),
            # A strict schema may have no optional field.
            "tools": [{"type": "function", **function_of(tool), "strict": False} for tool in system["tools"]],
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "reasoning": {"effort": choice.effort} if choice.effort else None,
            "max_output_tokens": max_tokens,
        }
        given = {name: value for name, value in fields.items() if value is not None}
        return encode_with(given, "input", self.encoded(choice, transcript)[1:])

    def items(self, turn: Message) -> Iterator[Block]:
        yield from turn.get("native", [])
        for result in results_of(turn):
            yield {"type": "function_call_output", "call_id": result["tool_use_id"], "output": result["content"]}
        if turn["role"] == "user" and (text := text_of(turn)):
            yield {"role": "user", "content": text}

    async def read(self, events: AsyncIterator[Block], listener: Listener) -> Message:
        finished: list[Block] = []
        response: Block | None = None
        async for event in events:
            kind = event.get("type", "")
            if kind == "error":
                raise classify(200, {"code": event.get("code"), "message": event.get("message")}, {})
            if kind.startswith(("response.output_item", "response.content_part")) or "delta" in event:
                listener.heard(len(str(event.get("delta") or "")))
            if kind == "response.output_item.done":
                finished.append(event["item"])
            elif kind in _ENDINGS:
                response = event["response"]
                usage = response.get("usage") or {}
                count(listener, *map(usage.get, ("input_tokens", "input_tokens_details", "output_tokens")))
                if kind == "response.failed":
                    raise classify(200, response.get("error"), {})
                response.setdefault("status", kind.removeprefix("response."))
        if response is None:
            raise Transient("the reply was cut off in mid-stream")
        return _stored(response, response.get("output") or finished)


def _stored(response: Block, items: list[Block]) -> Message:
    parts = [part for item in items if item["type"] == "message" for part in item.get("content") or []]
    refusal = " ".join(part["refusal"] for part in parts if part.get("refusal"))
    if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
        refusal = refusal or "content_filter"
    is_cut = response["status"] != "completed" or any(item.get("status") == "incomplete" for item in items)
    items = [item for item in items if item["type"] != "function_call" or not (is_cut or refusal)]
    while items and items[-1]["type"] == "reasoning":  # The service takes none back without what it led to.
        items.pop()
    calls = [tool_use(one["call_id"], one["name"], one["arguments"]) for one in items if one["type"] == "function_call"]
    content = [text_block(part["text"]) for part in parts if (part.get("text") or "").strip()] + calls
    return Message(
        parent=None,
        role="assistant",
        content=content or [text_block(NO_REPLY)],
        native=items or [{"role": "assistant", "content": NO_REPLY}],
        stop_reason="refusal" if refusal else "max_tokens" if is_cut else "tool_use" if calls else "end_turn",
        refusal=refusal,
    )
