"""The model backend that calls the providers that the settings name."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol
from urllib.parse import urlsplit

from opentelemetry import trace

from burnish.core.messages import Message, Transcript
from burnish.core.settings import KINDS, Settings
from burnish.errors import BurnishError
from burnish.providers import pricing
from burnish.providers.backend import Meter, Tokens
from burnish.providers.choice import Endpoint, ModelChoice, choose_model, distinct
from burnish.providers.faults import KeyRefused, ModelFault, NeedsUser, Refused, Transient, Unparsable, WindowFull
from burnish.providers.streaming import Listener

_TRACED_AS = {
    "bedrock": "aws.bedrock",
    "vertex": "gcp.vertex_ai",
    "foundry": "azure.ai.inference",
    "openai-chat": "openai",
}
"""OpenTelemetry's names, where they are not ours."""


class Wire(Protocol):
    """One provider, through its SDK."""

    async def ask(self, choice: ModelChoice, transcript: Transcript, listener: Listener) -> Message: ...


class Providers:
    def __init__(self) -> None:
        self._wires: dict[Endpoint, Wire] = {}
        self._connecting = asyncio.Lock()

    async def ask(self, choice: ModelChoice, transcript: Transcript, meter: Meter) -> Message:
        endpoint = Endpoint.of(choice)
        with _span(choice, endpoint, meter) as span, self._naming(endpoint):
            wire = self._wires.get(endpoint) or await self._connect(endpoint)
            listener = Listener(meter, choice.stream_timeout)
            try:
                async with listener.deadline:
                    reply = await wire.ask(choice, transcript, listener)
            except BaseException as error:
                listener.broke_off(transcript)
                if isinstance(error, TimeoutError):
                    said = f"the model said nothing for {choice.stream_timeout:g} s (stream_timeout)"
                    raise Transient(said) from None
                raise
            span.set_attribute("gen_ai.response.finish_reasons", [reply["stop_reason"]])
        reply["tokens"] = sum(meter.tokens or ())
        return reply

    def context_window(self, choice: ModelChoice) -> int:
        with self._naming(Endpoint.of(choice)):
            return pricing.context_window(choice)

    def cost(self, choice: ModelChoice, tokens: Tokens) -> float | None:
        return pricing.cost_of(choice, tokens)

    async def _connect(self, endpoint: Endpoint) -> Wire:
        async with self._connecting:
            if endpoint not in self._wires:
                # Importing an SDK takes seconds, in which heartbeats must go on.
                self._wires[endpoint] = await asyncio.to_thread(_wire_to, endpoint)
            return self._wires[endpoint]

    @contextmanager
    def _naming(self, endpoint: Endpoint) -> Iterator[None]:
        """A fault says which provider it came from."""
        where = f"{endpoint.name} at {endpoint.place}"
        try:
            yield
        except (WindowFull, Refused, Unparsable):
            raise
        except Transient as fault:
            raise type(fault)(f"{where}: {fault}", fault.retry_after) from fault
        except (NeedsUser, BurnishError) as fault:
            self._wires.pop(endpoint, None)  # A cloud's client holds on to the credentials that it found.
            if isinstance(fault, KeyRefused):
                raise NeedsUser(f"The key was refused by {where} ({fault}). {endpoint.key_remedy}.") from fault
            raise NeedsUser(f"Calls to {where} cannot go on: {str(fault).rstrip('.')}.") from fault
        except ModelFault as fault:
            raise ModelFault(f"{where}: {fault}") from fault


def wire_of(kind: str) -> Callable[[Endpoint], Wire]:
    if KINDS[kind].is_claude:
        from burnish.providers.claude import ClaudeWire

        return ClaudeWire
    from burnish.providers.openai import ResponsesWire
    from burnish.providers.openai_chat import ChatWire

    return ResponsesWire if kind == "openai" else ChatWire


def _wire_to(endpoint: Endpoint) -> Wire:
    endpoint.require_usable()
    return wire_of(endpoint.provider.kind)(endpoint)


@contextmanager
def _span(choice: ModelChoice, endpoint: Endpoint, meter: Meter) -> Iterator[trace.Span]:
    """By the GenAI conventions, and never with a word of a prompt, a reply or an error."""
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _TRACED_AS.get(choice.provider.kind, choice.provider.kind),
        "gen_ai.request.model": choice.model,
        "server.address": urlsplit(endpoint.place).hostname or endpoint.place,
        "burnish.provider": choice.provider_name,
    }
    tracer = trace.get_tracer("burnish")
    span = tracer.start_span(f"chat {choice.model}", kind=trace.SpanKind.CLIENT, attributes=attributes)
    try:
        yield span
    except ModelFault as fault:
        span.set_status(trace.StatusCode.ERROR)
        span.set_attribute("error.type", type(fault).__name__)
        raise
    finally:
        if tokens := meter.tokens:
            span.set_attribute("gen_ai.usage.input_tokens", tokens.prompt)
            span.set_attribute("gen_ai.usage.cache_creation.input_tokens", tokens.cache_write)
            span.set_attribute("gen_ai.usage.cache_read.input_tokens", tokens.cache_read)
            span.set_attribute("gen_ai.usage.output_tokens", tokens.output)
        span.end()


def require_ready(choices: Iterable[ModelChoice]) -> None:
    for choice in distinct(choices):
        endpoint = Endpoint.of(choice)
        endpoint.require_usable()
        if endpoint.may_cut_prompts:
            pricing.context_window(choice)


def require_some_provider(settings: Settings) -> None:
    """A pool's worker serves whichever providers its runs name, so it is enough that it has been given one."""
    usual = (Endpoint.of(choose_model(Settings(provider=kind), "")) for kind in KINDS)
    if not settings.providers and not any(one.key or one.region or one.may_cut_prompts for one in usual):
        Endpoint.of(choose_model(settings, "")).require_usable()
