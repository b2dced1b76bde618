"""The file of parameter values that `-e @FILE` names."""

import json

from domain.content.text import one_line
from domain.errors import BurnishError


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
