"""Which model, at which provider, plays each role."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from burnish.core.settings import KINDS, Effort, Price, Provider, Settings
from burnish.errors import BurnishError


@dataclass(frozen=True)
class ModelChoice:
    """All that the settings say about one role's calls."""

    provider_name: str
    provider: Provider
    model: str
    effort: Effort | None
    fallback_model: str | None
    max_output_tokens: int | None
    context_window: int | None
    stream_timeout: float
    prices: dict[str, Price]

    @property
    def price(self) -> Price | None:
        return self.prices.get(f"{self.provider_name}/{self.model}") or self.prices.get(self.model)

    def fallen_back(self) -> Self:
        return replace(self, model=self.fallback_model or self.model, fallback_model=None)


def choose_model(settings: Settings, role: str) -> ModelChoice:
    chosen = settings.for_role(role)
    name = str(chosen.provider)
    provider = provider_named(settings, name)
    return ModelChoice(
        provider_name=name,
        provider=provider,
        model=str(chosen.model),
        effort=chosen.effort,
        fallback_model=chosen.fallback_model if chosen.fallback_model != chosen.model else None,
        max_output_tokens=settings.max_output_tokens,
        context_window=provider.context_window or settings.context_window,
        stream_timeout=settings.stream_timeout,
        prices=settings.prices,
    )


def provider_named(settings: Settings, name: str) -> Provider:
    if name in settings.providers:
        return settings.providers[name]
    if name in KINDS:
        return Provider.model_validate({"kind": name})
    known = ", ".join(dict.fromkeys([*settings.providers, *KINDS]))
    raise BurnishError(f'there is no provider "{name}"; use one of {known}, or add a table for it to your config')


def serves_claude(settings: Settings, role: str) -> bool:
    return KINDS[choose_model(settings, role).provider.kind].is_claude


def distinct(choices: Iterable[ModelChoice]) -> list[ModelChoice]:
    """Each model that these can come to call, once."""
    every = (one for choice in choices for one in (choice, choice.fallen_back()))
    return list({(one.provider_name, one.model, one.effort): one for one in every}.values())


def advised_output_tokens(model: str) -> int:
    """Thinking counts as output, so Anthropic's advice for agentic work is the most that the model can give."""
    found = re.search(r"claude-[a-z]+-(\d{1,2})(?:[-.](\d)\b)?\b", model)
    version = (int(found[1]), int(found[2] or 0)) if found else (0, 0)
    return 128_000 if version >= (4, 6) else 64_000 if version >= (4, 5) else 32_000
