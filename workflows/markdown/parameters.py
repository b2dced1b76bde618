"""Filling in `{{name}}`, once and with no template engine. In a command, a value stays one word and is never run.

Values go into variables, and the command gets references to those. Bash does not parse what a variable holds, so
even where this reading of the quotes is mistaken, a value can only be split and cannot become code.
"""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from burnish.content.text import one_line, storable
from burnish.errors import BurnishError
from burnish.workflows.markdown.format import FILLED_BYTES
from burnish.workflows.markdown.source import KeyPath, Yaml

PLACEHOLDER = re.compile(r"\{\{ *(?P<name>[A-Za-z_][A-Za-z0-9_-]*) *\}\}")


class Filler:
    def __init__(self, yaml: Yaml, values: Mapping[str, str]) -> None:
        self._yaml, self._values = yaml, values
        self._sizes = {name: len(value.encode()) for name, value in values.items()}
        self._bytes = 0

    def fill(self, data: Any, place: KeyPath = ()) -> Any:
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

    def _admit(self, text: str, place: KeyPath) -> None:
        if "\0" in text:
            raise self._yaml.fault(place, "it holds a NUL character; take that out")
        self._bytes += len(text.encode())
        for name in PLACEHOLDER.findall(text):
            self._yaml.require_known(place, "parameter", name, self._values)
            self._bytes += self._sizes[name]
        if self._bytes > FILLED_BYTES:
            limit = f"the limit of {FILLED_BYTES // 1024} kB"
            raise self._yaml.fault(place, f"with its parameters filled in, the workflow is over {limit}; shorten them")


class Filled(NamedTuple):
    script: str
    shown: str


class _In(Enum):
    WORDS = auto()
    BACKTICKS = auto()
    DOUBLE_QUOTES = auto()
    SINGLE_QUOTES = auto()
    ANSI_QUOTES = auto()
    ARITHMETIC = auto()
    COMMENT = auto()
    HEREDOC = auto()
    LITERAL_HEREDOC = auto()


_EXPANSIONS = {"$((": _In.ARITHMETIC, "$(": _In.WORDS, "`": _In.BACKTICKS}
_QUOTES = {'"': _In.DOUBLE_QUOTES, "'": _In.SINGLE_QUOTES, "$'": _In.ANSI_QUOTES}
_IN_WORDS = _EXPANSIONS | _QUOTES | {"((": _In.ARITHMETIC, "(": _In.WORDS, "#": _In.COMMENT}
_OPENS: dict[_In, dict[str, _In]] = {
    _In.WORDS: _IN_WORDS,
    _In.BACKTICKS: _IN_WORDS,
    _In.DOUBLE_QUOTES: _EXPANSIONS,
    _In.HEREDOC: _EXPANSIONS,
    _In.ARITHMETIC: dict.fromkeys(("(", "$(", "((", "$(("), _In.ARITHMETIC),
}
_CLOSES = {
    _In.WORDS: (")",),
    _In.ARITHMETIC: (")",),
    _In.BACKTICKS: ("`",),
    _In.DOUBLE_QUOTES: ('"',),
    _In.SINGLE_QUOTES: ("'", "$'"),
    _In.ANSI_QUOTES: ("'", "$'"),
    _In.COMMENT: ("\n",),
}
_WITHOUT_ESCAPES = (_In.SINGLE_QUOTES, _In.COMMENT, _In.LITERAL_HEREDOC)
_HEREDOC = r"""<<-?[ \t]*(?P<quote>['"\\]?)(?P<delimiter>[\w.-]+)['"]?"""
_TOKEN = re.compile("|".join([PLACEHOLDER.pattern, "<<<", _HEREDOC, r"""\$?\(\(?|\$'|(?<![^\s;&|(])#|[)'"`\\\n]"""]))
_COMPARED = re.compile(r"""\{\{ *([\w-]+) *\}\}["']? +-(?:eq|ne|[lg][te]) | -(?:eq|ne|[lg][te]) +["']?\{\{ *([\w-]+)""")


def fill_command(command: str, values: Mapping[str, str]) -> Filled:
    """Raises ValueError for a place in which bash cannot be kept from interpreting a value."""
    if whole := PLACEHOLDER.fullmatch(command):
        return Filled(values[whole["name"]], values[whole["name"]])
    compared = {left or right for left, right in _COMPARED.findall(command)}
    script, shown, done = [], [], 0
    variables: dict[str, str] = {}
    for found, context in _placeholders(command):
        name, before = found["name"], command[done : found.start()]
        if context is _In.LITERAL_HEREDOC:
            raise ValueError(
                f"{found[0]} is in a here-document that expands nothing; take the quotes off its delimiter"
            )
        # Arithmetic is the one place where bash does evaluate what a variable holds.
        if (context is _In.ARITHMETIC or name in compared) and not re.fullmatch(r"-?[0-9]+", values[name]):
            raise ValueError(f"{found[0]} is used as a number; give it a whole number")
        # A sign just before the placeholder would otherwise act on the reference.
        if context not in _WITHOUT_ESCAPES and (before.endswith("$") or (len(before) - len(before.rstrip("\\"))) % 2):
            before = f"{before[:-1]}\\{before[-1]}"
        variable = variables.setdefault(name, f"burnish_value_{len(variables)}")
        script += [before, _reference(variable, context)]
        shown += [before, shlex.quote(values[name]) if context in (_In.WORDS, _In.BACKTICKS) else values[name]]
        done = found.end()
    assignments = [f"{variable}={shlex.quote(values[name])}; " for name, variable in variables.items()]
    return Filled("".join([*assignments, *script, command[done:]]), "".join([*shown, command[done:]]))


def _reference(variable: str, context: _In) -> str:
    bare = f"${{{variable}}}"
    if context in (_In.DOUBLE_QUOTES, _In.HEREDOC, _In.ARITHMETIC):
        return bare
    return {_In.SINGLE_QUOTES: f"'\"{bare}\"'", _In.ANSI_QUOTES: f"'\"{bare}\"$'"}.get(context, f'"{bare}"')


def _placeholders(command: str) -> Iterator[tuple[re.Match[str], _In]]:
    contexts, position = [_In.WORDS], 0
    heredocs: list[re.Match[str]] = []
    while found := _TOKEN.search(command, position):
        token, context, position = found[0], contexts[-1], found.end()
        if found["name"]:
            yield found, context
        elif token == "\\":
            position += context not in _WITHOUT_ESCAPES and not PLACEHOLDER.match(command, position)
        elif found["delimiter"]:
            if context is _In.WORDS:
                heredocs.append(found)
            else:
                position = found.start() + 2
        elif token in _CLOSES.get(context, ()) and len(contexts) > 1:
            contexts.pop()
        elif opened := _OPENS.get(context, {}).get(token):
            contexts += [opened] * (2 if token.endswith("((") else 1)
        if token == "\n" and heredocs:
            if contexts[-1] is _In.WORDS:
                contexts.append(_In.LITERAL_HEREDOC if heredocs[0]["quote"] else _In.HEREDOC)
            last_line = re.compile(rf"\t*{re.escape(heredocs[0]['delimiter'])}$", re.MULTILINE)
            if contexts[-1] in (_In.HEREDOC, _In.LITERAL_HEREDOC) and last_line.match(command, position):
                contexts.pop()
                heredocs.pop(0)


def parse_values(text: str, file: str) -> dict[str, str]:
    """Numbers stay as they were typed: version 1.10 is not 1.1."""
    try:
        data = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise BurnishError(f"{file}:{error.lineno}: this is not valid JSON ({error.msg}); mend it") from error
    except RecursionError:
        data = None
    if not isinstance(data, dict):
        raise BurnishError(f'{file} does not hold one object of values; write {{"name": "value"}}')
    for name, value in data.items():
        if isinstance(value, list | dict):
            raise BurnishError(f'{file}: "{one_line(name, 80)}" is not one value; make it a string, or a number')
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in data.items()
        if value is not None
    }
