"""Where settings come from: flags, then BURNISH_*, then the repository's burnish.toml, then the user's config."""

import difflib
import os
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsError,
)

from adapters.documents import read_document
from adapters.git.steering import SteeringFiles
from adapters.storage.home import FOLDERS
from domain.content.file_kinds import path_filter
from domain.errors import BurnishError
from domain.roles import ROLES
from domain.run.settings import USER_ONLY, Settings

REPOSITORY_FILE = "burnish.toml"
_PREFIX = "BURNISH_"
_NAMES = [field.alias or name for name, field in Settings.model_fields.items()]


class _Variables(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: Any, value: Any) -> Any:
        """A list may be names between commas, which Settings takes apart."""
        return super().decode_complex_value(field_name, field, value) if value.startswith(("[", "{")) else value


def load_settings(flags: Mapping[str, Any], repository: SteeringFiles | None) -> Settings:
    user_file = FOLDERS.user_config_path / "config.toml"
    given = {name: value for name, value in flags.items() if name in _NAMES and value is not None}
    from_user = (
        _parse(read_document(user_file, "config file", may_be_empty=True), str(user_file)) if user_file.exists() else {}
    )
    from_repository = _parse((repository and repository.read(REPOSITORY_FILE)) or "", REPOSITORY_FILE)
    if refused := sorted(USER_ONLY & set(from_repository)):
        raise BurnishError(
            f'{REPOSITORY_FILE} sets "{refused[0]}", which a repository may not; '
            f"move it to {user_file} or {_PREFIX}{refused[0].upper()}"
        )
    layers = {"--": given, _PREFIX: _from_variables(), REPOSITORY_FILE: from_repository, str(user_file): from_user}
    for source, layer in layers.items():
        _check(layer, source)

    class Layered(BaseSettings, Settings):  # type: ignore[misc]
        @classmethod
        def settings_customise_sources(
            cls, settings_cls: type[BaseSettings], *_: Any, **__: Any
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            return tuple(InitSettingsSource(settings_cls, layer) for layer in layers.values())

    values = Layered().model_dump()
    # A flag is the user's latest word, so it also outranks what a file says of one role.
    for role in values["roles"].values():
        role.update({name: None for name in role if name in given})
    return Settings.model_validate(values)


def _parse(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BurnishError(f"{name} is not valid TOML: {error}; mend that line") from error


def _from_variables() -> dict[str, Any]:
    known = [f"{_PREFIX}{name.upper()}" for name in [*_NAMES, "home"]]
    for variable in (name.partition("__")[0] for name in os.environ if name.startswith(_PREFIX)):
        # Others may use the prefix for ends of their own, so only a near miss is taken for a mistake.
        if variable not in known and (meant := difflib.get_close_matches(variable, known, 1, cutoff=0.88)):
            raise BurnishError(f"{variable} is not a setting; did you mean {meant[0]}?")

    class FromVariables(BaseSettings, Settings):  # type: ignore[misc]
        pass

    try:
        return _Variables(
            FromVariables, env_prefix=_PREFIX, env_prefix_target="all", env_nested_delimiter="__", env_ignore_empty=True
        )()
    except SettingsError as error:
        raise BurnishError(f"a {_PREFIX} variable is not valid JSON ({error}); mend it") from error


def _check(layer: Mapping[str, Any], source: str) -> None:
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
        require_known(name, _NAMES)
        if isinstance(value, bool) and name != "network":  # Which would otherwise be read as the number 1.
            raise BurnishError(f"{spelled(name)} is not valid: it is not a switch")
    try:
        settings = Settings.model_validate(layer)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        why = (
            "it is not a setting" if fault["type"] == "extra_forbidden" else fault["msg"][0].lower() + fault["msg"][1:]
        )
        raise BurnishError(f"{spelled(key)} is not valid: {why}") from error
    for role in settings.roles:
        require_known(role, ROLES, "roles.")
    for patterns in (settings.copied, settings.protected, settings.generated):
        path_filter(patterns)
