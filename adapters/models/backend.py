"""What an agent needs of a model, whoever serves it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from domain.agent.messages import Message
from domain.agent.transcript import Transcript
from domain.models import ModelChoice
from domain.run.spend import Charge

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
        )


class ModelBackend(Protocol):
    async def ask(self, choice: ModelChoice, transcript: Transcript, meter: Meter) -> Message:
        """The whole reply, as yet without a parent, or a ModelFault."""

    def context_window(self, choice: ModelChoice) -> int: ...

    def cost(self, choice: ModelChoice, tokens: Tokens) -> float | None:
        """In US dollars. An unknown price is None, never zero."""
