"""Filling in `{{name}}`: after parsing, once, and with no template engine."""

import re
from collections.abc import Mapping
from typing import Any

from domain.content.text import storable
from domain.recipe import limits
from domain.recipe.source import Place, Yaml

PLACEHOLDER = re.compile(r"\{\{ *(?P<name>[A-Za-z_][A-Za-z0-9_-]*) *\}\}")


class Filler:
    def __init__(self, yaml: Yaml, values: Mapping[str, str]) -> None:
        self._yaml, self._values = yaml, values
        self._sizes = {name: len(value.encode()) for name, value in values.items()}
        self._bytes = 0

    def fill(self, data: Any, place: Place = ()) -> Any:
        """Everything but commands, where a value needs quoting."""
        if isinstance(data, dict):
            return {storable(key): self.fill(value, (*place, key)) for key, value in data.items()}
        if isinstance(data, list):
            return [self.fill(item, (*place, index)) for index, item in enumerate(data)]
        if data is None:
            return None
        text = storable(data)
        self._admit(text, place)
        is_command = len(place) == 3 and place[::2] == ("steps", "command")
        return text if is_command else PLACEHOLDER.sub(lambda found: self._values[found["name"]], text)

    def _admit(self, text: str, place: Place) -> None:
        if "\0" in text:
            raise self._yaml.fault(place, "it holds a NUL character; take that out")
        self._bytes += len(text.encode())
        for name in PLACEHOLDER.findall(text):
            self._yaml.require_known(place, "parameter", name, self._values)
            self._bytes += self._sizes[name]
        if self._bytes > limits.FILLED_BYTES:
            limit = f"the limit of {limits.FILLED_BYTES // 1024} kB"
            raise self._yaml.fault(place, f"with its parameters filled in, the workflow is over {limit}; shorten them")
