"""The settings that a run takes over from the one that it continues."""

from collections.abc import Mapping
from typing import Any

from adapters.git.steering import SteeringFiles
from client.settings import load_settings
from domain.errors import BurnishError
from domain.models import choices_for
from domain.run import RunRecord
from domain.run.settings import USER_ONLY, Settings

_OF_ONE_PROVIDER = {"model", "fallback_model", "context_window", "max_output_tokens"}


def inheriting(flags: Mapping[str, Any], earlier: RunRecord, steering: SteeringFiles) -> dict[str, Any]:
    """The provider is the user's to choose, but code never goes to another one because a flag was forgotten."""
    whole = {**flags, "inherited": _without(earlier.settings, USER_ONLY)}
    now = load_settings(whole, steering)
    for role, before in choices_for(earlier.settings, earlier.workflow).items():
        if (provider := now.for_role(role).provider) == before.provider_name:
            continue
        if not flags.get("provider"):
            raise BurnishError(
                f"the {role.replace('_', ' ')} of {earlier.id} used the provider {before.provider_name}, "
                f"and your settings name {provider}; say which with --provider"
            )
        return {**flags, "inherited": _without(earlier.settings, USER_ONLY | _OF_ONE_PROVIDER)}
    return whole


def _without(settings: Settings, names: set[str] | frozenset[str]) -> dict[str, Any]:
    left_out: dict[str, Any] = dict.fromkeys(names, True) | {"roles": {"__all__": set(names)}}
    return settings.model_dump(exclude=left_out, exclude_none=True)
