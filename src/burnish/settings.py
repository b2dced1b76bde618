"""Reading the settings. Flags win, then BURNISH_*, then the repository's burnish.toml, then the user's file."""

import difflib
import os
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsError,
)

from burnish.content.file_kinds import path_filter
from burnish.core.commands import grouped
from burnish.core.record import Configuration
from burnish.core.settings import PRESETS, USER_ONLY, RoleSettings, Settings
from burnish.documents import parse_toml, read_config
from burnish.environment import hide_keys_of
from burnish.errors import BurnishError
from burnish.git.rule_files import RuleFiles
from burnish.providers.choice import serves_claude
from burnish.store.home import FOLDERS
from burnish.workflows.registry import all_roles, choices_for

REPOSITORY_FILE = "burnish.toml"
_PREFIX = "BURNISH_"
NAMES = [field.alias or name for name, field in Settings.model_fields.items()]
_SWITCHES = [name for name, field in Settings.model_fields.items() if field.annotation is bool]


class _Layered(BaseSettings, Settings):  # type: ignore[misc]
    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: Any, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return tuple(InitSettingsSource(settings_cls, layer) for layer in init_settings.init_kwargs["layers"])


class _Variables(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: Any, value: Any) -> Any:
        """A list may be names between commas, which Settings takes apart."""
        return super().decode_complex_value(field_name, field, value) if value.startswith(("[", "{")) else value


def configured_layers(repository: RuleFiles | None) -> dict[str, dict[str, Any]]:
    user_file = FOLDERS.user_config_path / "config.toml"
    from_user = read_config(user_file) if user_file.exists() else {}
    from_repository = parse_toml((repository and repository.read(REPOSITORY_FILE)) or "", REPOSITORY_FILE)
    if refused := next(_users_own(from_repository), None):
        raise BurnishError(
            f'{REPOSITORY_FILE} sets "{refused}", which a repository may not; '
            f"move it to {user_file} or {_PREFIX}{refused.upper().replace('.', '__')}"
        )
    variables = tuple(one for one in os.environ.items() if one[0].upper().startswith(_PREFIX))
    return {_PREFIX: _from_variables(variables), REPOSITORY_FILE: from_repository, str(user_file): from_user}


def configuration(repository: RuleFiles) -> Configuration:
    """What variables and files say now, of the settings that a later run can inherit."""
    layers = zip(("a variable", REPOSITORY_FILE, "config.toml"), configured_layers(repository).values(), strict=True)
    return {
        source: {key: str(value) for key, value in by_dotted_key(layer).items() if _can_be_inherited(key)}
        for source, layer in layers
    }


def by_dotted_key(table: Mapping[str, Any], above: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in table.items():
        found |= by_dotted_key(value, f"{above}{name}.") if isinstance(value, dict) else {above + name: value}
    return found


def _can_be_inherited(key: str) -> bool:
    return USER_ONLY.isdisjoint([key.partition(".")[0], key.rpartition(".")[2]])


def read_settings_file(file: Path) -> dict[str, Any]:
    layer = read_config(file)
    check_layer(layer, str(file))
    return layer


def _users_own(layer: Mapping[str, Any]) -> Iterator[str]:
    yield from sorted(USER_ONLY & set(layer))
    roles = layer.get("roles")
    for name, role in roles.items() if isinstance(roles, dict) else ():
        yield from (f"roles.{name}.{key}" for key in sorted(USER_ONLY) if isinstance(role, dict) and key in role)


@lru_cache(maxsize=1)
def _from_variables(variables: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    known = [f"{_PREFIX}{name.upper()}" for name in [*NAMES, "home"]]
    for variable in (name.partition("__")[0] for name, _ in variables if name.startswith(_PREFIX)):
        # Others may use the prefix for ends of their own, so only a near miss is taken for a mistake.
        if variable not in known and (meant := difflib.get_close_matches(variable, known, 1, cutoff=0.88)):
            raise BurnishError(f"{variable} is not a setting; did you mean {meant[0]}?")
    try:
        return _Variables(
            _Layered, env_prefix=_PREFIX, env_prefix_target="all", env_nested_delimiter="__", env_ignore_empty=True
        )()
    except SettingsError as error:
        raise BurnishError(f"a {_PREFIX} variable is not valid JSON ({error}); mend it") from error


def check_layer(layer: Mapping[str, Any], source: str, root: Path | None = None, actors: Collection[str] = ()) -> None:
    def spelled(key: str) -> str:
        if source == "--":
            return f"--{key.replace('_', '-')}"
        return f"{_PREFIX}{key.upper().replace('.', '__')}" if source == _PREFIX else f'"{key}" in {source}'

    def require_known(name: str, known: Collection[str], parent: str = "") -> None:
        if name not in known:
            meant = difflib.get_close_matches(name.lower(), known, 1)
            remedy = f'did you mean "{meant[0]}"?' if meant else f"use one of {', '.join(known)}"
            raise BurnishError(f"{spelled(parent + name)} is not a setting; {remedy}")

    for name, value in layer.items():
        require_known(name, NAMES)
        if isinstance(value, bool) and name not in _SWITCHES:  # Which would otherwise be read as the number 1.
            raise BurnishError(f"{spelled(name)} is not valid: it is not a switch")
    try:
        settings = Settings.model_validate(layer)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        said = fault["msg"].removeprefix("Value error, ")
        why = "it is not a setting" if fault["type"] == "extra_forbidden" else said[0].lower() + said[1:]
        raise BurnishError(f"{spelled(key)} is not valid: {why}") from error
    for role in sorted(settings.roles.keys() - all_roles().keys() - set(actors)):
        # A user's own settings may name an actor of another repository, so there only a near miss is a mistake.
        if source == REPOSITORY_FILE or difflib.get_close_matches(role, all_roles(), 1, cutoff=0.85):
            from burnish.workflows.markdown.catalogue import Catalogue  # YAML is slow to load.

            require_known(role, [*all_roles(), *Catalogue("actor", root)], "roles.")
    for patterns in (settings.copied, settings.protected, settings.generated):
        path_filter(patterns)


def load_settings(flags: Mapping[str, Any], repository: RuleFiles | None) -> Settings:
    """Among the flags, `actors` holds what a workflow's actor files ask for. Any setting of a role outranks that.

    `inherited` holds what is kept of an earlier run's settings, which only a flag outranks. `also_verify` is a
    calling agent's command, which runs after the project's own and cannot take its place.
    """
    actors: Mapping[str, RoleSettings] = flags.get("actors", {})
    given = {name: value for name, value in flags.items() if name in NAMES and value is not None}
    layers = {"--": given} | configured_layers(repository)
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
    if (also := flags.get("also_verify")) and also != settings.verify:
        both = f"{grouped(settings.verify)} && {grouped(also)}" if settings.verify else also
        return load_settings({**flags, "verify": both, "also_verify": None}, repository)
    _require_models(settings, any("model" in one for one in layers.values()))
    hide_keys_of(settings)
    return settings


def _merged(layers: Collection[dict[str, Any]], given: Mapping[str, Any]) -> Settings:
    settings: Settings = _Layered(layers=layers)  # type: ignore[call-arg]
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


def _require_models(settings: Settings, has_model: bool) -> None:
    for name, choice in choices_for(settings).items():
        own, is_default = settings.own_table(name), choice.provider_name == settings.provider
        if not (serves_claude(settings, name) or own.model or (has_model and is_default)):
            remedy = "pass --model ID, or set model" if is_default else f"set roles.{name}.model"
            raise BurnishError(f"{choice.provider_name} has no default model; {remedy} in your own config")
