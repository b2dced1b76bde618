"""The hashes by which content is named, and finding the trees that a value names."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NewType, get_args

from pydantic import BaseModel

Ref = NewType("Ref", str)
"""The hash of a blob in the run's store."""

TreeId = NewType("TreeId", str)
"""A checkpoint: the hash of a git tree in the private clone."""


def trees_in(*values: object) -> list[TreeId]:
    return list(dict.fromkeys(_trees(values, is_tree=False)))


def _trees(value: object, *, is_tree: bool) -> Iterator[TreeId]:
    if isinstance(value, BaseModel):
        for name, field in value:
            yield from _trees(field, is_tree=name in _tree_fields(type(value)))
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _trees(item, is_tree=is_tree)
    elif is_tree and value and isinstance(value, str):
        yield TreeId(value)


@cache
def _tree_fields(model: type[BaseModel]) -> set[str]:
    return {name for name, field in model.model_fields.items() if _mentions_tree(field.annotation)}


def _mentions_tree(annotation: object) -> bool:
    return annotation is TreeId or any(map(_mentions_tree, get_args(annotation)))
