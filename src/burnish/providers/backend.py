"""What an agent needs of a model, whoever serves it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from burnish.core.messages import Block, Message, Transcript, text_block, tool_calls
from burnish.core.spend import Charge
from burnish.errors import BurnishError
from burnish.providers.choice import ModelChoice
from burnish.providers.faults import ModelFault, NeedsUser

_CHARACTERS_PER_TOKEN = 4


class Tokens(NamedTuple):
    """No token is counted in two of these."""

    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read


def estimated_tokens(characters: int) -> int:
    return characters // _CHARACTERS_PER_TOKEN


@dataclass
class Meter:
    """What one call has used so far. It is the caller's, because a reply that fails or is cut short is billed too."""

    on_begin: Callable[[], None] = lambda: None
    tokens: Tokens | None = None
    """None until the reply begins."""
    is_estimate: bool = True

    def charge(self, role: str, choice: ModelChoice, backend: "ModelBackend") -> Charge | None:
        if (tokens := self.tokens) is None:
            return None
        return Charge(
            role=role,
            provider=choice.provider_name,
            model=choice.model,
            input_tokens=tokens.input,
            cache_write_tokens=tokens.cache_write,
            cache_read_tokens=tokens.cache_read,
            output_tokens=tokens.output,
            cost_usd=backend.cost(choice, tokens),
            estimated=self.is_estimate,
            when=datetime.now(UTC),
        )


class ModelBackend(Protocol):
    async def ask(self, choice: ModelChoice, transcript: Transcript, meter: Meter) -> Message:
        """The whole reply, as yet without a parent, or a ModelFault."""

    def context_window(self, choice: ModelChoice) -> int: ...

    def cost(self, choice: ModelChoice, tokens: Tokens) -> float | None:
        """In US dollars. An unknown price is None, never zero."""


_CALL_SECONDS = 120
"""A local server may have to load its model first."""
_TOOL = {
    "name": "report_ready",
    "description": "Report that you are ready.",
    "input_schema": {"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]},
}


def one_request(system: str, request: str, tool: Block) -> Transcript:
    """For a question outside any run."""
    opening = Message(parent=None, role="system", content=[text_block(system)], tools=[tool])
    return Transcript([opening, Message(parent=None, role="user", content=[text_block(request)])])


async def calls_tools(backend: ModelBackend, choice: ModelChoice) -> bool:
    check = one_request("This is a check of the connection.", "Call report_ready now, and say nothing.", _TOOL)
    try:
        reply = await asyncio.wait_for(backend.ask(choice, check, Meter()), _CALL_SECONDS)
    except NeedsUser as fault:
        raise BurnishError(str(fault)) from fault
    except (ModelFault, TimeoutError) as fault:
        said = str(fault) or f"{choice.provider_name} gave no answer in {_CALL_SECONDS} s"
        raise BurnishError(f"{said}; check the name {choice.model}, the URL and the network") from fault
    return reply["stop_reason"] == "tool_use" and bool(tool_calls(reply))
