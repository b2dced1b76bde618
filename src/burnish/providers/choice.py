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


def claude_version(model: str) -> tuple[int, int] | None:
    """None where the name does not say, as a deployment's need not."""
    found = re.search(r"claude-(?:[a-z]+-)?(\d{1,2})(?:[-.](\d)\b)?\b", model)
    return (int(found[1]), int(found[2] or 0)) if found else None


_RELEASE_DATES = {
    "claude-haiku-4-5": "20251001",
    "claude-sonnet-4-5": "20250929",
    "claude-opus-4-5": "20251101",
    "claude-opus-4-1": "20250805",
    "claude-sonnet-4": "20250514",
    "claude-opus-4": "20250514",
}


def bedrock_id(model: str, region: str) -> str:
    """Bedrock serves Claude through inference profiles, of which the region's own keeps data nearest."""
    if not model.startswith("claude-"):
        return model
    if date := _RELEASE_DATES.get(model.removesuffix("-0")):
        model = f"{model.removesuffix('-0')}-{date}"
    suffix = "-v1:0" if re.search(r"-\d{8}$", model) else "-v1" if model == "claude-opus-4-6" else ""
    area = region.partition("-")[0]
    return f"{area if area in ('us', 'eu') else 'global'}.anthropic.{model}{suffix}"
