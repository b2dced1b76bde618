"""What a run takes over from the one that it continues or follows."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from burnish.content.text import one_line
from burnish.core.record import RunRecord
from burnish.core.settings import PRESETS, USER_ONLY, Settings
from burnish.errors import BurnishError
from burnish.git.rule_files import SteeringFiles
from burnish.settings import REPOSITORY_FILE, by_dotted_key, configuration, load_settings
from burnish.workflows.registry import choices_for

_OF_ONE_PROVIDER = {"model", "fallback_model", "context_window", "max_output_tokens"}
_COMMANDS = {"verify", "setup", "build", "workdir"}


class Inheritance:
    """A setting stays as it was, unless a flag gives it, or a variable or a file has another value for it than then."""

    def __init__(self, earlier: RunRecord, flags: Mapping[str, Any], steering: SteeringFiles) -> None:
        self._earlier, self._flags, self._steering = earlier, flags, steering
        self._before = by_dotted_key(earlier.settings.model_dump(mode="json"))
        self._changed = self._changed_since()

    def of_commands(self) -> Settings:
        return self._without(Settings.model_fields.keys() - _COMMANDS)

    def for_verifying(self) -> Settings:
        """No model is called. What only the user may set stays as it was, unless others could have written it."""
        return self._without(USER_ONLY if self._earlier.shipment else ())

    def of_everything(self) -> Settings:
        """The provider is the user's to choose, but code never goes to another one because a flag was forgotten."""
        earlier, now = self._earlier, self._without(USER_ONLY)
        for role, before in choices_for(earlier.settings, earlier.workflow, earlier.roles).items():
            if (provider := now.for_role(role).provider) == before.provider_name:
                continue
            if not self._flags.get("provider"):
                raise BurnishError(
                    f"the {role.replace('_', ' ')} of {earlier.id} used the provider {before.provider_name}, "
                    f"and your settings name {provider}; say which with --provider"
                )
            return self._without(USER_ONLY | _OF_ONE_PROVIDER)
        return now

    def facts(self, settings: Settings) -> Iterator[tuple[str, str]]:
        now = by_dotted_key(settings.model_dump(mode="json"))
        for key, source in self._changed.items():
            if now.get(key) != self._before.get(key) and self._flags.get(key) is None:
                value = one_line(json.dumps(now.get(key), ensure_ascii=False))
                yield "Changed", f"{key} = {value}, by {source}, since {self._earlier.id}"

    def _changed_since(self) -> dict[str, str]:
        """Each key, with its source. One that is gone is no change: this may be another shell or another branch."""
        then, now = self._earlier.configuration, configuration(self._steering)
        sources = {key: source for source in reversed(now) for key in now[source]}
        if self._steering.consult(REPOSITORY_FILE):  # Then it is the base's, which is not the user's latest word.
            sources = {key: source for key, source in sources.items() if source != REPOSITORY_FILE}
        if then is None:  # The first release kept none, but a default was nobody's choice.
            defaults = by_dotted_key(Settings().model_dump(mode="json"))
            return {key: source for key, source in sources.items() if self._before.get(key) == defaults.get(key)}
        return {key: source for key, source in sources.items() if now[source][key] != then.get(source, {}).get(key)}

    def _without(self, names: Collection[str]) -> Settings:
        left_out: dict[str, Any] = {"roles": {"__all__": set(names)}} | dict.fromkeys(names, True)
        kept = self._earlier.settings.model_dump(exclude=left_out, exclude_none=True)
        has_new_preset = self._flags.get("preset") or "preset" in self._changed
        of_presets = PRESETS["standard"] if has_new_preset else {}
        for key in [*self._changed, *of_presets]:
            *above, name = key.split(".")
            table = kept
            for step in above:
                table = table.get(step, {})
            table.pop(name, None)
        return load_settings({**self._flags, "inherited": kept}, self._steering)
