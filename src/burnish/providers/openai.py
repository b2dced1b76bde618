"""OpenAI's Responses API, with nothing kept on the server, and what Chat Completions shares with it."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2
import openai
from pydantic_core import from_json

from burnish.core.messages import Block, Message, Transcript, text_block, texts_of
from burnish.providers import pricing
from burnish.providers.backend import Tokens, estimated_tokens
from burnish.providers.choice import Endpoint, ModelChoice
from burnish.providers.faults import NeedsUser, Transient, Unparsable, WindowFull, classify, connection_failed
from burnish.providers.streaming import (
    NO_REPLY,
    TIMEOUT,
    Listener,
    encode,
    encode_with,
    http_client,
    require_stream,
    with_cache_marks,
)

_UNLISTED_OUTPUT_TOKENS = 32_000
_REPEATS = re.compile(r"(.{1,4}?)\1{2,}", re.DOTALL)
_MOST_CHARACTERS_A_TOKEN = 6
DONE: Block = {"type": "[DONE]"}
"""The last event of a stream that the server says is whole."""


class _Stream(openai.AsyncStream[object]):
    is_done = False

    async def _iter_events(self) -> AsyncIterator[Any]:
        async for event in super()._iter_events():
            self.is_done = event.data.startswith("[DONE]")  # The SDK stops there, and does not say that it did.
            yield event


class OpenAIWire(ABC):
    path: str

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        http = http_client(openai.DefaultAsyncHttpxClient, endpoint.url)
        # Given no key, the SDK would send OPENAI_API_KEY. Servers that need none take any.
        client = openai.AsyncOpenAI(
            api_key=endpoint.key or "none", base_url=endpoint.url, max_retries=0, timeout=TIMEOUT, http_client=http
        )
        if not endpoint.is_usual:  # It takes these from variables too, and no option stops it.
            client.organization, client.project, client._custom_headers = None, None, {}
        self._client = client

    @abstractmethod
    def body(self, choice: ModelChoice, transcript: Transcript, fields: Block, max_tokens: int | None) -> bytes: ...

    @abstractmethod
    def items(self, turn: Message) -> Iterator[Block]: ...

    @abstractmethod
    async def read(self, events: AsyncIterator[Block], listener: Listener) -> Message: ...

    def encoded(self, choice: ModelChoice, transcript: Transcript) -> list[bytes]:
        if "anthropic/" in choice.model:  # A router's name for Claude, which caches only where it is told to.
            return with_cache_marks(transcript, self._encode)
        return transcript.encoded(self._encode_strictly if self._endpoint.may_cut_prompts else self._encode)

    def _encode(self, turn: Message) -> bytes:
        return b",".join(map(encode, self.items(turn)))

    def _encode_strictly(self, turn: Message) -> bytes:
        """Mistral's models, whoever serves them, take no message of the user's straight after a tool's result."""
        if (results := results_of(turn)) and (text := text_of(turn)):
            results[-1] = results[-1] | {"content": f"{results[-1]['content']}\n\n[End of the result.]\n\n{text}"}
            turn = Message(parent=None, role="user", content=results)
        return self._encode(turn)

    async def ask(self, choice: ModelChoice, transcript: Transcript, listener: Listener) -> Message:
        sent = estimated_tokens(transcript.characters)
        if self._endpoint.may_cut_prompts and sent > (window := pricing.context_window(choice)):
            raise WindowFull(f"about {sent:,} tokens, for a window of {window:,}")
        limit = _output_limit(choice)
        listener.output_limit = limit or listener.output_limit
        body = self.body(choice, transcript, {"model": choice.model, "stream": True}, limit)
        try:
            # Untyped both ways, so that fields which only another server knows go back to it as they came.
            stream = await self._client.post(self.path, content=body, cast_to=object, stream=True, stream_cls=_Stream)
            async with stream:
                require_stream(stream.response)
                reply = await self.read(_events(stream, listener, sent), listener)
        except openai.APIStatusError as error:
            raise classify(error.status_code, error.body, error.response.headers) from error
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            raise connection_failed(error) from error
        except openai.APIError as error:
            raise classify(200, error.body, {}) from error
        except json.JSONDecodeError as error:
            raise Transient(f"the stream was damaged: {error}") from error
        if self._endpoint.may_cut_prompts and listener.prompt_tokens is not None:
            _require_whole_prompt(transcript, listener.prompt_tokens)
            reply["prompt_tokens"] = listener.prompt_tokens
        # Half of a surrogate pair could not be sent back.
        sendable: Message = json.loads(encode(reply))
        return sendable


async def _events(stream: _Stream, listener: Listener, sent: int) -> AsyncIterator[Block]:
    has_begun = False
    async for event in stream:
        if not has_begun:
            has_begun = True
            listener.began(Tokens(input=sent))
        if isinstance(event, dict):
            yield event
    if stream.is_done and has_begun:
        yield DONE


def _output_limit(choice: ModelChoice) -> int | None:
    """A listed model stops at its own limit, and refuses a higher one. A local server might never stop."""
    if choice.max_output_tokens or pricing.listing_of(choice):
        return choice.max_output_tokens
    return min(_UNLISTED_OUTPUT_TOKENS, pricing.context_window(choice) // 4)


def _require_whole_prompt(transcript: Transcript, counted: int) -> None:
    """The count must be no less than an earlier one, and the least that the text since then can take."""
    turns, since = transcript.turns, 0
    if not transcript.has_fallen_back and (earlier := [n for n, turn in enumerate(turns) if "prompt_tokens" in turn]):
        # After a message of the user's, a server may leave out all the reasoning that it has counted so far.
        since = earlier[-1 if results_of(turns[-1]) else 0]
    # Indentation and rules of dashes take few tokens for their length, and a server may shorten the tools' schemas.
    texts = (_REPEATS.sub(r"\1", text) for turn in turns[since:] for text in texts_of(turn | {"tools": []}))
    # A router's hosts lay out one prompt a little differently.
    before = max(int(turns[since].get("prompt_tokens", 0) * 0.99) - 200, 0)
    if counted < (least := before + sum(map(len, texts)) // _MOST_CHARACTERS_A_TOKEN):
        raise NeedsUser(
            f"The server read {counted:,} tokens of at least {least:,}, so it has cut the prompt and its reply was not "
            "used. Raise the server's context size (Ollama: OLLAMA_CONTEXT_LENGTH) to context_window or more."
        )


def count(listener: Listener, prompt: int | None, details: Block | None, output: int | None) -> None:
    """The prompt's count includes its cached tokens. Some servers send zeros for a count that they do not keep."""
    if prompt:
        read = min((details or {}).get("cached_tokens") or 0, prompt)
        write = min((details or {}).get("cache_write_tokens") or 0, prompt - read)
        listener.counted(Tokens(prompt - read - write, write, read, output or 0))


def tool_use(call_id: str, name: str, arguments: str) -> Block:
    try:
        return {"type": "tool_use", "id": call_id, "name": name, "input": from_json(arguments.strip() or "{}")}
    except (ValueError, TypeError) as error:
        raise Unparsable(str(error)) from error


def function_of(tool: Block) -> Block:
    return {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}


def text_of(message: Message) -> str:
    return "\n\n".join(block["text"] for block in message["content"] if block["type"] == "text")


def results_of(message: Message) -> list[Block]:
    return [block for block in message["content"] if block["type"] == "tool_result"]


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
        return encode_with(fields, "input", self.encoded(choice, transcript)[1:])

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
