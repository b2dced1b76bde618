"""One streamed call to the Messages API."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import anthropic
import httpx2
from anthropic.types import Message, Usage

from adapters.models.credentials import require_key
from adapters.models.faults import ModelFault, NeedsUser, Transient, Unparsable, classify
from domain.errors import BurnishError
from domain.run.settings import RoleSettings


@cache
def _client() -> anthropic.AsyncAnthropic:
    # Temporal alone retries. Giving the tracing option at all makes the SDK ignore variables that would add prompts.
    return anthropic.AsyncAnthropic(max_retries=0, open_telemetry={"traces": {"content_mode": "metadata_only"}})


def _usage_so_far(reply: Message, characters: int) -> Usage:
    """Output is counted only at the end of a stream, so that of one cut short is estimated."""
    if reply.stop_reason is not None:
        return reply.usage
    return reply.usage.model_copy(update={"output_tokens": max(reply.usage.output_tokens, characters // 4)})


async def ask(
    parts: dict[str, Any],
    choice: RoleSettings,
    max_tokens: int,
    on_begin: Callable[[], None] = lambda: None,
    on_usage: Callable[[Usage], None] = lambda _: None,
) -> Message:
    """A whole reply, or a ModelFault. `on_usage` hears of any reply that began, since one cut short is billed too."""
    try:
        require_key()
        async with _client().messages.stream(
            model=str(choice.model),
            max_tokens=max_tokens,
            output_config={"effort": choice.effort} if choice.effort else anthropic.omit,
            messages=[],
            # These are in wire form already, and the SDK would walk every block of them again on every turn.
            extra_body=parts,
        ) as stream:
            if "json" in stream.response.headers.get("content-type", ""):
                raise NeedsUser("The endpoint does not stream its replies. Set ANTHROPIC_BASE_URL to one that does.")
            characters = 0
            try:
                async for event in stream:
                    if event.type == "message_start":
                        on_begin()
                    elif event.type == "content_block_delta":
                        characters += sum(len(str(value)) for name, value in event.delta if name != "type")
                reply = await stream.get_final_message()
            except ValueError as error:
                raise Unparsable(str(error)) from error
            finally:
                with suppress(AssertionError):
                    on_usage(_usage_so_far(stream.current_message_snapshot, characters))
    except (BurnishError, anthropic.CredentialsError) as error:
        raise NeedsUser(f"The worker cannot call the model: {error}.") from error
    except anthropic.APIStatusError as error:
        raise classify(error) from error
    except (anthropic.APIConnectionError, httpx2.TransportError) as error:
        cause = error.__cause__ or error
        if isinstance(cause, httpx2.UnsupportedProtocol):
            raise NeedsUser("ANTHROPIC_BASE_URL is not an http or https URL. Set it right.") from error
        raise Transient(f"the connection to the model service failed: {str(cause) or type(cause).__name__}") from error
    except AssertionError as error:
        raise Transient("the model service sent an empty stream") from error
    except anthropic.AnthropicError as error:
        raise ModelFault(f"the model call failed: {error}") from error
    if reply.stop_reason is None:
        raise Transient("the reply was cut off in mid-stream")
    return reply
