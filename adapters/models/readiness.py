"""Whether a run's models can be called from this process, as far as can be told without a request."""

from collections.abc import Iterable

from adapters.models.endpoints import Endpoint
from domain.models import ModelChoice, choose_model, distinct
from domain.run.providers import KINDS
from domain.run.settings import Settings


def require_ready(choices: Iterable[ModelChoice]) -> None:
    for choice in distinct(choices):
        endpoint = Endpoint.of(choice)
        endpoint.require_usable()
        if endpoint.may_cut_prompts:
            from adapters.models.pricing import context_window  # Its catalogue is slow to load.

            context_window(choice)


def require_some_provider(settings: Settings) -> None:
    """A pool's worker serves whichever providers its runs name, so it is enough that it has been given one."""
    usual = (Endpoint.of(choose_model(Settings(provider=kind), "")) for kind in KINDS)
    if not settings.providers and not any(one.key or one.region or one.may_cut_prompts for one in usual):
        Endpoint.of(choose_model(settings, "")).require_usable()
