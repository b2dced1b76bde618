"""The Messages API, from Anthropic or from a cloud."""

import os
from collections import defaultdict
from contextvars import ContextVar
from typing import Any

import anthropic
import httpx2
from anthropic import types
from anthropic.lib.streaming import AsyncMessageStream
from pydantic_core import from_json

from burnish.content.text import storable
from burnish.core.messages import Block, Message, Transcript, text_block
from burnish.providers.backend import Tokens
from burnish.providers.choice import Endpoint, ModelChoice, bedrock_id, claude_version
from burnish.providers.faults import ModelFault, NeedsUser, Transient, Unparsable, classify, connection_failed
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

Client = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex

_CONVERSATION: ContextVar[bytes] = ContextVar("conversation")
_THINKING, _EAGER = "thinking", "eager_input_streaming"
"""Fields without which a model at work can be silent for longer than any timeout. Not every server takes them."""
_OLDER_APIS = {"bedrock": "bedrock-2023-05-31", "vertex": "vertex-2023-10-16"}


class _Http(anthropic.DefaultAsyncHttpxClient):
    """Puts the conversation into a request last, before it is signed. The SDK would copy and encode all of it anew."""

    def build_request(self, *args: Any, content: Any = None, **options: Any) -> httpx2.Request:
        content = content and content.replace(b'"messages":[]', _CONVERSATION.get(), 1)
        return super().build_request(*args, content=content, **options)


class ClaudeWire:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._refused: dict[str, set[str]] = {}
        """By model."""
        # Foundry's key is in a header that a redirect to another host would keep.
        http = http_client(_Http, endpoint.url, follow_redirects=endpoint.provider.kind != "foundry")
        try:
            self._client = _connect(endpoint, http)
        except Exception as error:
            raise self._credentials_fault(error) from error

    async def ask(self, choice: ModelChoice, transcript: Transcript, listener: Listener) -> Message:
        without = self._refused.get(choice.model, set())
        if (claude_version(choice.model) or (4, 6)) < (4, 6):
            without = without | ({_THINKING, _EAGER} if choice.provider.kind in _OLDER_APIS else {_THINKING})
        while True:
            try:
                reply = await self._ask(choice, transcript, listener, without)
            except ModelFault as fault:
                named = {field for field in (_THINKING, _EAGER) if field in str(fault)} - without
                if type(fault) is not ModelFault or not named:
                    raise
                without = without | named
            else:
                self._refused[choice.model] = without
                return reply

    async def _ask(self, choice: ModelChoice, transcript: Transcript, listener: Listener, without: set[str]) -> Message:
        system, kind, model = transcript.turns[0], choice.provider.kind, choice.model
        tools = [{name: value for name, value in tool.items() if name not in without} for tool in system["tools"]]
        fields: Block = {"system": system["content"], "tools": tools}
        if _THINKING not in without:
            fields[_THINKING] = {"type": "adaptive", "display": "summarized"}
        is_older = kind in _OLDER_APIS and (claude_version(model) or (0, 0)) <= (4, 6)
        if isinstance(self._client, anthropic.AsyncAnthropicBedrock):
            model = bedrock_id(model, self._client.aws_region)
        listener.output_limit = choice.max_output_tokens or _output_limit(choice, transcript)
        sending = _CONVERSATION.set(encode_with(fields, "messages", with_cache_marks(transcript, _encode)[1:])[1:-1])
        try:
            async with self._client.messages.stream(
                model=model,
                max_tokens=listener.output_limit,
                output_config={"effort": choice.effort} if choice.effort else anthropic.omit,
                extra_body={"anthropic_version": _OLDER_APIS[kind]} if is_older else None,
                messages=[],
            ) as stream:
                require_stream(stream.response)
                return _stored(await _read(stream, listener))
        except anthropic.APIStatusError as error:
            raise classify(error.status_code, error.body, error.response.headers) from error
        except (anthropic.APIConnectionError, httpx2.TransportError) as error:
            raise connection_failed(error) from error
        except ModelFault:
            raise
        except Exception as error:  # Each cloud's library has errors of its own for credentials that it cannot get.
            raise self._credentials_fault(error) from error
        finally:
            _CONVERSATION.reset(sending)

    def _credentials_fault(self, error: Exception) -> ModelFault:
        status = getattr(error, "status_code", None) or 0
        if status == 429 or status >= 500 or getattr(error, "retryable", False):
            return Transient(f"no access token could be had: {error}")
        return NeedsUser(f"The call cannot be made ({str(error).rstrip('.')}). {self._endpoint.key_remedy}.")


def _output_limit(choice: ModelChoice, transcript: Transcript) -> int:
    """Thinking counts as output, so Anthropic's advice for agentic work is the most that the model can give.

    Bedrock takes all of that from the minute's quota as a call begins, so there it waits until a reply has needed it.
    """
    if choice.provider.kind == "bedrock" and all(turn.get("stop_reason") != "max_tokens" for turn in transcript.turns):
        return 32_000
    version = claude_version(choice.model) or (0, 0)
    return 128_000 if version >= (4, 6) else 64_000 if version >= (4, 5) else 32_000


def _connect(endpoint: Endpoint, http: _Http) -> Client:
    provider, key = endpoint.provider, endpoint.key
    # Temporal alone retries. The SDK's own spans are off, since variables can make it add prompts to them.
    options: dict[str, Any] = {"base_url": endpoint.url, "max_retries": 0, "timeout": TIMEOUT, "open_telemetry": False}
    options["http_client"] = http
    client: Client
    if provider.kind == "bedrock":
        client = anthropic.AsyncAnthropicBedrock(aws_region=endpoint.region, **options)
        client.api_key = key
    elif provider.kind == "vertex":
        region, project = endpoint.region or anthropic.not_given, provider.project or anthropic.not_given
        client = anthropic.AsyncAnthropicVertex(region=region, project_id=project, access_token=key, **options)
    elif provider.kind == "foundry":
        client = anthropic.AsyncAnthropicFoundry(api_key=key, **options)
    else:
        client = anthropic.AsyncAnthropic(api_key=None if endpoint.is_usual else key or "none", **options)
    is_vendors = provider.kind == "anthropic" and endpoint.is_usual
    # Every client takes these from ANTHROPIC_CUSTOM_HEADERS, where a gateway's key may be, and no option stops it.
    headers = dict(client._custom_headers) if is_vendors else {}
    # A profile or a federated token names its workspace itself.
    if workspace := provider.workspace_id or (
        is_vendors and key and os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip()
    ):
        headers["anthropic-workspace-id"] = workspace
    client._custom_headers = headers
    return client


def _encode(turn: Message) -> bytes:
    return encode({"role": turn["role"], "content": turn["content"]})


async def _read(stream: AsyncMessageStream[Any], listener: Listener) -> types.Message:
    inputs: dict[int, str] = defaultdict(str)
    try:
        async for event in stream:
            if event.type == "message_start":
                listener.began(_tokens(event.message.usage))
            elif event.type == "content_block_delta":
                listener.heard(sum(len(str(value)) for name, value in event.delta if name != "type"))
                inputs[event.index] += getattr(event.delta, "partial_json", "")
            elif event.type == "content_block_start":
                listener.heard(0)
            elif event.type == "message_delta":
                listener.counted(_tokens(stream.current_message_snapshot.usage))
        reply = await stream.get_final_message()
        for written in filter(None, inputs.values() if reply.stop_reason == "tool_use" else ()):
            from_json(written)  # The service does not check what it streams eagerly, and the SDK takes half of it.
    except ValueError as error:
        raise Unparsable(str(error)) from error
    except AssertionError as error:
        raise Transient("the model service sent an empty stream") from error
    except (anthropic.APIError, httpx2.TransportError):
        raise
    except Exception as error:  # Such as events out of order, or a frame of Bedrock's with a wrong checksum.
        raise Transient(f"the stream was damaged: {error}") from error
    if reply.stop_reason is None:
        raise Transient("the reply was cut off in mid-stream")
    return reply


def _tokens(usage: types.Usage) -> Tokens:
    return Tokens(
        input=usage.input_tokens or 0,
        cache_write=usage.cache_creation_input_tokens or 0,
        cache_read=usage.cache_read_input_tokens or 0,
        output=usage.output_tokens or 0,
    )


def _stored(reply: types.Message) -> Message:
    message = Message(parent=None, role="assistant", content=_sendable(reply), stop_reason=str(reply.stop_reason))
    if details := reply.stop_details:
        message["refusal"] = ": ".join(filter(None, [details.category, details.explanation]))
    return message


def _sendable(reply: types.Message) -> list[Block]:
    """The reply unchanged, less what the service would refuse to take back: blank text, and thinking cut short."""
    blocks: list[Block] = [
        {key: value for key, value in one.to_dict().items() if value is not None} for one in reply.content
    ]
    blocks = [block | {"text": storable(block["text"])} if "text" in block else block for block in blocks]
    blocks = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    last = blocks[-1] if blocks else {}
    if reply.stop_reason != "tool_use" and last.get("type") == "thinking" and not last.get("signature"):
        blocks.pop()
    says_something = any(block["type"] in ("text", "tool_use") for block in blocks)
    return blocks if says_something else [*blocks, text_block(NO_REPLY)]
