"""Which model plays each role, where its provider is, and what pays for it. No SDK is imported here."""

import importlib
import importlib.util
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import urlsplit

from burnish.core.settings import KINDS, Effort, Kind, Price, Provider, Settings, is_http_url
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


_INSTALLER = "BURNISH_INSTALL_EXTRAS_WITH"
"""bin/burnish sets this, because the environment is then Burnish's own to change."""
_EXTRAS = {"bedrock": "boto3", "vertex": "google.auth"}
_CLOUD_REMEDIES = {
    "bedrock": 'Set AWS_REGION, and sign in ("aws sso login") or set AWS credentials or AWS_BEARER_TOKEN_BEDROCK',
    "vertex": 'Set CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID, and run "gcloud auth application-default login"',
}


@dataclass(frozen=True)
class Endpoint:
    name: str
    provider: Provider
    url: str | None
    """None leaves it to the SDK."""
    is_usual: bool
    """Whether the vendor's variables are meant for it. They are not for one with a URL or a key of its own."""
    key_variable: str | None
    key: str | None = field(repr=False)

    @classmethod
    def of(cls, choice: ModelChoice) -> "Endpoint":
        provider = choice.provider
        kind, usual_url = KINDS[provider.kind], _usual_url(provider)
        is_elsewhere = _differ(provider.base_url, kind.vendor_url if usual_url is None else usual_url)
        is_usual = not provider.api_key_env and not is_elsewhere
        variables = kind.key_variables if is_usual else tuple(filter(None, [provider.api_key_env]))
        variable = next((name for name in variables if _is_set(name)), next(iter(variables), None))
        key = os.environ[variable] if variable and _is_set(variable) else None
        return cls(choice.provider_name, provider, provider.base_url or usual_url, is_usual, variable, key)

    @property
    def kind(self) -> Kind:
        return KINDS[self.provider.kind]

    @property
    def region(self) -> str | None:
        variables = {"bedrock": ("AWS_REGION", "AWS_DEFAULT_REGION"), "vertex": ("CLOUD_ML_REGION",)}
        usual = (os.environ[name] for name in variables.get(self.provider.kind, ()) if _is_set(name))
        return self.provider.region or next(usual, None)

    @property
    def place(self) -> str:
        """Where the code goes, without any login that the URL holds."""
        url = self.url or self.kind.vendor_url
        if not url or not is_http_url(url):
            return self.kind.service + (f" in {self.region}" if self.region else "")
        parts = urlsplit(url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")

    @property
    def may_cut_prompts(self) -> bool:
        """Some servers of OpenAI's formats drop what does not fit, and answer as if they had read it."""
        return not self.kind.is_claude and _differ(self.url, self.kind.vendor_url)

    @property
    def key_remedy(self) -> str:
        if self.key is None and self.provider.kind in _CLOUD_REMEDIES:
            return _CLOUD_REMEDIES[self.provider.kind]
        if self.key_variable:
            return f"Set a working {self.key_variable}"
        return f"Name the key's variable as api_key_env in [providers.{self.name}], and start a new run"

    def require_usable(self) -> None:
        """As far as can be told without a request."""
        if self.url is not None and not is_http_url(self.url):
            raise BurnishError(f"{self.kind.url_variable} is not an http or https URL; set it right")
        if self.key is None and self._needs_key():
            demo = ', or try "burnish demo", which needs none' if self.key_variable == "ANTHROPIC_API_KEY" else ""
            remedy = self.key_variable or f"api_key_env in [providers.{self.name}]"
            raise BurnishError(f"there is no API key for {self.name}; set {remedy}{demo}")
        if self.key and not (self.key.isascii() and self.key.isprintable() and " " not in self.key):
            raise BurnishError(
                f"the API key has a space, a line break or a stray character in it; set {self.key_variable} again"
            )
        if self.provider.kind == "foundry" and not self.url:
            raise BurnishError(f"{self.name} has no address; set ANTHROPIC_FOUNDRY_RESOURCE, or base_url in its table")
        _require_extra(self.provider.kind)

    def _needs_key(self) -> bool:
        if self.provider.api_key_env or self.provider.kind == "foundry":
            return True
        if self.provider.kind == "anthropic":
            # Left alone, the SDK would fall back on any profile on disk and spend from an account that no one named.
            return self.is_usual and not has_anthropic_identity()
        return not self.kind.is_claude and not self.may_cut_prompts


def has_anthropic_identity() -> bool:
    """A profile that the user has named, or workload identity federation."""
    has_token = _is_set("ANTHROPIC_IDENTITY_TOKEN") or _is_set("ANTHROPIC_IDENTITY_TOKEN_FILE")
    is_federated = has_token and _is_set("ANTHROPIC_FEDERATION_RULE_ID") and _is_set("ANTHROPIC_ORGANIZATION_ID")
    return is_federated or _is_set("ANTHROPIC_PROFILE")


def _is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def _usual_url(provider: Provider) -> str | None:
    url = os.environ.get(KINDS[provider.kind].url_variable)
    if url is None and provider.kind == "foundry" and _is_set("ANTHROPIC_FOUNDRY_RESOURCE"):
        return f"https://{os.environ['ANTHROPIC_FOUNDRY_RESOURCE']}.services.ai.azure.com/anthropic"
    return url


def _differ(url: str | None, other: str | None) -> bool:
    return url is not None and other is not None and url.rstrip("/") != other.rstrip("/")


def _require_extra(kind: str) -> None:
    if kind not in _EXTRAS or _is_installed(_EXTRAS[kind]):
        return
    if installer := os.environ.get(_INSTALLER):
        subprocess.run([installer, kind], stdin=subprocess.DEVNULL, check=False)
        importlib.invalidate_caches()
    if not _is_installed(_EXTRAS[kind]):
        command = f"{sys.executable} -m pip install 'anthropic[{kind}]'"
        raise BurnishError(f"{kind} needs the extra burnish[{kind}]; reinstall Burnish with it, or run: {command}")


def _is_installed(module: str) -> bool:
    with suppress(ImportError):
        return importlib.util.find_spec(module) is not None
    return False
