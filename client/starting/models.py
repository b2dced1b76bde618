"""What a user is told at the start about models: where the code goes, and what limits the bill."""

from collections.abc import Iterator, Mapping

from pydantic import BaseModel

from adapters.models.endpoints import Endpoint
from domain.content.text import listing
from domain.models import ROLES_OF, ModelChoice, choices_for, distinct
from domain.recipe.request import RecipeRequest
from domain.run.settings import DEFAULT_MODEL, Settings
from domain.run.spend import TOKEN_GUARD, dollars


def roles_in(request: BaseModel) -> list[str] | None:
    """A recipe has its actors and its stages' roles. For any other workflow, its name tells."""
    if not isinstance(request, RecipeRequest):
        return None
    of_edits = ROLES_OF["ReviewedEdit"] if request.edits else ()
    return [*request.recipe.actors, *of_edits, *(ROLES_OF["ReviewLoop"] if request.reviews else ())]


def model_facts(settings: Settings, workflow: str, roles: list[str] | None = None) -> Iterator[tuple[str, str]]:
    by_role = choices_for(settings, workflow, roles)
    choices = distinct(by_role.values())
    if unpriced := list(dict.fromkeys(choice.model for choice in choices if not _has_price(choice))):
        guard = settings.max_tokens or TOKEN_GUARD
        yield "Warning", f"the price of {listing(unpriced)} is unknown, so the limit is {guard:,} tokens (--max-tokens)"
    limits = [f"budget {dollars(settings.budget)}"]
    if settings.max_tokens:
        limits.append(f"at most {settings.max_tokens:,} tokens")
    yield "Model", f"{', '.join(dict.fromkeys(choice.model for choice in choices)) or 'none'}; {', '.join(limits)}"
    yield from provider_facts(by_role, on_a_pool=bool(settings.task_queue))


def provider_facts(by_role: Mapping[str, ModelChoice], *, on_a_pool: bool) -> Iterator[tuple[str, str]]:
    providers = {choice.provider_name: choice for choice in by_role.values()}
    for name, choice in providers.items():
        on_the_pool = on_a_pool and not choice.provider.base_url
        place = "the address that the pool's workers have for it" if on_the_pool else Endpoint.of(choice).place
        roles = [role for role, its in by_role.items() if its.provider_name == name]
        yield "Provider", f"{name}: code goes to {place}" + (f" ({', '.join(roles)})" if len(providers) > 1 else "")


def _has_price(choice: ModelChoice) -> bool:
    if choice.model == DEFAULT_MODEL and choice.provider.kind == "anthropic":
        return True
    from adapters.models.pricing import has_price  # Its catalogue is slow to load.

    return has_price(choice)
