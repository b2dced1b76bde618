"""A Markdown file with YAML in it, read so that each fault can name its line."""

import difflib
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from burnish.content.text import listing, one_line
from burnish.errors import BurnishError
from burnish.workflows.markdown.format import FILE_BYTES, YAML_DEPTH, YAML_VALUES

Model = TypeVar("Model", bound=BaseModel)
KeyPath = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)
_NEEDS_QUOTES = re.compile(
    r"""[ -]*(?P<key>[\w-]+): +(?P<value>[@`%].*|[^\s"'{\[|>].*:( .*)?|(".*"|'.*'|\[.*]) +[^\s#].*)"""
)


class Source(NamedTuple):
    file: str
    text: str

    def front_matter(self) -> "Yaml":
        return Yaml.read(self.file, self.text, *self._fences())

    def body(self) -> str:
        return self.text[self._fences()[1] :].partition("\n")[2]

    def yaml_body(self) -> "Yaml":
        return Yaml.read(self.file, self.text, len(self.text) - len(self.body()), len(self.text))

    def _fences(self) -> tuple[int, int]:
        if len(self.text.encode()) > FILE_BYTES:
            raise BurnishError(f"{self.file}:1: it is over the limit of {FILE_BYTES // 1024} kB; shorten it")
        fences = _FENCE.finditer(self.text)
        opening, closing = next(fences, None), next(fences, None)
        if not (opening and closing) or self.text[: opening.start()].strip():
            raise BurnishError(f"{self.file}:1: it has no front matter; begin it with keys between two lines of ---")
        return opening.end(), closing.start()


@dataclass
class Yaml:
    """Mappings, lists and strings. Only a model says what is a number, so `no` and `1.10` stay as they were typed."""

    file: str
    lines: dict[KeyPath, int]
    data: Any = None

    @classmethod
    def read(cls, file: str, text: str, start: int, end: int) -> "Yaml":
        skipped = text.count("\n", 0, start)
        yaml = cls(file, {(): skipped + 1})
        text = "\n" * skipped + text[start:end]
        try:
            yaml.data = _Builder(yaml, YAML(typ="base", pure=True).parse(text)).document()
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise BurnishError(f"{file}:{line}: it holds a control character; take that out") from error
        except MarkedYAMLError as error:
            line = error.problem_mark.line + 1
            remedy = "mend it" + (", and any no-break spaces" if "\xa0" in text else "")
            if unquoted := _NEEDS_QUOTES.fullmatch([*text.split("\n"), ""][line - 1]):
                remedy = f"quote it, as in {unquoted['key']}: {json.dumps(one_line(unquoted['value'], 40))}"
            raise BurnishError(f"{file}:{line}: this is not valid YAML ({error.problem}); {remedy}") from error
        except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # As for the escape \UFFFFFFFF.
            raise yaml.fault((), f"this is not valid YAML ({one_line(str(error), 200)}); mend it") from error
        return yaml

    def fault(self, place: KeyPath, message: str) -> BurnishError:
        while place not in self.lines:
            place = place[:-1]
        return BurnishError(f"{self.file}:{self.lines[place]}: {message}")

    def require_known(self, place: KeyPath, what: str, name: str, known: Collection[str]) -> None:
        if name not in known:
            raise self.fault(place, unknown(what, name, known))

    def validate(self, model: type[Model], data: Any, place: KeyPath = ()) -> Model:
        if not isinstance(data, dict):
            raise self.fault(place, f"expected keys with values here, such as {next(iter(model.model_fields))}: ...")
        keys = [field.alias or name for name, field in model.model_fields.items()]
        for key in data:
            self.require_known((*place, key), "key", key, keys)
        try:
            return model.model_validate(data)
        except ValidationError as error:
            fault = error.errors()[0]
            key = one_line(".".join(part for part in fault["loc"] if isinstance(part, str)), 80)
            why = fault["msg"].removeprefix("Value error, ")
            message = "is missing; add it" if fault["type"] == "missing" else f"is not valid: {why[0].lower()}{why[1:]}"
            raise self.fault((*place, *fault["loc"]), f'"{key}" {message}') from error

    def validate_each(self, model: type[Model], data: Any, key: str) -> list[Model]:
        return [self.validate(model, item, place) for place, item in self.items(data, key)]

    def items(self, data: Any, key: str) -> list[tuple[KeyPath, Any]]:
        items = data.get(key, []) if isinstance(data, dict) else []
        if not isinstance(items, list):
            raise self.fault((key,), f'"{key}" is not a list; begin each of its items with "- "')
        return [((key, index), item) for index, item in enumerate(items)]

    def require_unique(self, key: str, names: list[str]) -> None:
        first = {name: index for index, name in reversed(list(enumerate(names)))}
        for index, name in enumerate(names):
            if first[name] != index:
                raise self.fault((key, index, "name"), f'two {key} are called "{name}"; rename one')


def unknown(what: str, name: str, known: Collection[str]) -> str:
    name = one_line(name, 80)
    if meant := difflib.get_close_matches(name, known, 1):
        return f'unknown {what} "{name}"; did you mean "{meant[0]}"?'
    return f'unknown {what} "{name}"; ' + (f"use one of {listing(list(known), 12)}" if known else "none is declared")


class _Builder:
    """Makes values from the parser's events. Nothing else is ever constructed, so no tag can run code."""

    def __init__(self, yaml: Yaml, stream: Iterator[events.Event]) -> None:
        self._yaml, self._stream = yaml, stream
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._count = self._deepest = 0

    def document(self) -> Any:
        starts = (event for event in self._stream if isinstance(event, events.NodeEvent))
        data = next((self._value(event, ()) for event in starts), None)
        if second := next(starts, None):
            raise self._fault(second, "a second YAML document begins here; take out the --- above it")
        return data

    def _value(self, event: Any, place: KeyPath) -> Any:
        self._yaml.lines.setdefault(place, event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._fault(event, f"*{event.anchor} is not an anchor; put the value in quotes")
            value, size, depth = self._anchors[event.anchor]
            self._add(event, size, len(place) + depth)
            return value
        if event.tag:
            raise self._fault(event, "YAML takes a leading ! for a tag; put the value in quotes")
        counted = self._count
        self._add(event, 1, len(place))
        value = self._unaliased(event, place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - counted, self._deepest - len(place)
        return value

    def _unaliased(self, event: Any, place: KeyPath) -> Any:
        if isinstance(event, events.ScalarEvent):
            return None if event.style is None and event.value in ("", "~", "null") else event.value
        if isinstance(event, events.SequenceStartEvent):
            return [self._value(item, (*place, index)) for index, item in enumerate(self._members())]
        mapping: dict[str, Any] = {}
        for key in self._members():
            if not isinstance(key, events.ScalarEvent):
                raise self._fault(key, 'a key must be text; a value that begins with {{ needs quotes: "{{name}}"')
            if key.value in mapping:
                raise self._fault(key, f'the key "{one_line(key.value, 80)}" is there twice; take one out')
            self._yaml.lines[(*place, key.value)] = key.start_mark.line + 1
            mapping[key.value] = self._value(next(self._stream), (*place, key.value))
        return {key: value for key, value in mapping.items() if value is not None}

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    def _add(self, event: Any, values: int, depth: int) -> None:
        self._count, self._deepest = self._count + values, max(self._deepest, depth)
        if depth > YAML_DEPTH:
            raise self._fault(event, f"the YAML is nested deeper than the limit of {YAML_DEPTH}; flatten it")
        if self._count > YAML_VALUES:
            raise self._fault(event, f"the YAML is over the limit of {YAML_VALUES:,} values; shorten it")

    def _fault(self, event: Any, message: str) -> BurnishError:
        return BurnishError(f"{self._yaml.file}:{event.start_mark.line + 1}: {message}")
