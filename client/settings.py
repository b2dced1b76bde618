"""Which setting wins: flags, then BURNISH_*, then the repository's burnish.toml, then the user's config."""

from collections.abc import Collection, Mapping
from typing import Any

from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
)

from adapters.environment import hide_keys_of
from adapters.git.steering import SteeringFiles
from client.setting_sources import NAMES, REPOSITORY_FILE, check_layer, standing_layers
from domain.errors import BurnishError
from domain.models import choices_for, serves_claude
from domain.run.providers import DEFAULT_PROVIDER
from domain.run.settings import PRESETS, RoleSettings, Settings


def load_settings(flags: Mapping[str, Any], repository: SteeringFiles | None) -> Settings:
    """Among the flags, `actors` holds what a workflow's actor files ask for. Any setting of a role outranks that.

    `inherited` holds what is kept of an earlier run's settings, which only a flag outranks.
    """
    actors: Mapping[str, RoleSettings] = flags.get("actors", {})
    given = {name: value for name, value in flags.items() if name in NAMES and value is not None}
    layers = {"--": given} | standing_layers(repository)
    for source, layer in layers.items():
        check_layer(layer, source, repository.checkout.root if repository else None, actors)
    layers = {"--": given, "inherited": flags.get("inherited", {})} | layers
    of_actors = {"roles": {name: role.model_dump(exclude_none=True) for name, role in actors.items()}}
    # A preset stands for its settings in the place where it is named. An inherited one has been spelt out.
    if (naming := next((source for source, layer in layers.items() if "preset" in layer), "inherited")) != "inherited":
        layers[naming] = PRESETS[layers[naming]["preset"]] | layers[naming]
    layers["actors"] = of_actors
    settings = _merged(layers.values(), given)
    if not all(serves_claude(settings, role) for role in ("", *settings.roles)):
        layers |= {source: _without_foreign_models(layers[source], settings) for source in (REPOSITORY_FILE, "actors")}
        settings = _merged(layers.values(), given)
    settings = _with_providers_pinned(settings, any("model" in one for one in layers.values()))
    hide_keys_of(settings)
    return settings


def _merged(layers: Collection[dict[str, Any]], given: Mapping[str, Any]) -> Settings:
    class Layered(BaseSettings, Settings):  # type: ignore[misc]
        @classmethod
        def settings_customise_sources(
            cls, settings_cls: type[BaseSettings], *_: Any, **__: Any
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            return tuple(InitSettingsSource(settings_cls, layer) for layer in layers)

    settings: Settings = Layered()
    values = settings.model_dump()
    for name, role in values["roles"].items():
        _outrank(role, given, settings.provider)
        role.update(given.get("roles", {}).get(name, {}))
    return Settings.model_validate(values)


def _without_foreign_models(layer: Mapping[str, Any], chosen: Settings) -> dict[str, Any]:
    """A repository or an actor cannot know the provider, so its names for models are taken for Claude's."""

    def holding(table: Mapping[str, Any], role: str) -> dict[str, Any]:
        foreign = () if serves_claude(chosen, role) else ("model", "fallback_model")
        return {name: value for name, value in table.items() if name not in foreign}

    return holding(layer, "") | {"roles": {role: holding(own, role) for role, own in layer.get("roles", {}).items()}}


def _outrank(role: dict[str, Any], flags: Mapping[str, Any], provider: str) -> None:
    """A flag is the user's latest word, also over one role's table. But a model's name holds only at its provider."""
    outranked = set(flags)
    if role.get("provider") not in (None, provider):
        outranked = outranked | {"model", "fallback_model"} if "provider" in flags else outranked - {"model"}
    role.update(dict.fromkeys(outranked & set(role)))


def _with_providers_pinned(settings: Settings, has_model: bool) -> Settings:
    """The first release ignores an unknown setting and refuses one in a role, so there its workers must find it."""
    roles = dict(settings.roles)
    for name, choice in choices_for(settings).items():
        own = roles.get(name, RoleSettings())
        is_default = choice.provider_name == settings.provider
        if not (serves_claude(settings, name) or own.model or (has_model and is_default)):
            remedy = "pass --model ID, or set model" if is_default else f"set roles.{name}.model"
            raise BurnishError(f"{choice.provider_name} has no default model; {remedy} in your own config")
        if choice.provider_name != DEFAULT_PROVIDER or DEFAULT_PROVIDER in settings.providers:
            roles[name] = own.model_copy(update={"provider": choice.provider_name})
    return settings.model_copy(update={"roles": roles})
