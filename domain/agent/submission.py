"""What all submissions share."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, Union, get_args, get_origin

from pydantic import BaseModel, StringConstraints, model_validator
from pydantic_core import from_json

from domain.content.scratch import ScratchFile
from domain.errors import ToolError

Said = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _is_list(annotation: Any) -> bool:
    kinds = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return str not in kinds and any(get_origin(kind) is list for kind in kinds)


class ModelInput(BaseModel):
    """Something a model wrote. Models send null for what they mean to leave out, and a list as a string of JSON."""

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given = {key: value for key, value in data.items() if value is not None}
        for name, value in given.items():
            known = cls.model_fields.get(name)
            if known and isinstance(value, str) and _is_list(known.annotation):
                with suppress(ValueError, TypeError):
                    given[name] = from_json(value)
        return given

    @classmethod
    def from_call(cls, arguments: Any, context: Mapping[str, Any] | None = None) -> Self:
        """An argument that went unheard would leave the model believing in what did not happen."""
        names = [one.alias or name for name, one in cls.model_fields.items()]
        given = arguments if isinstance(arguments, dict) and cls.model_config.get("extra") != "allow" else {}
        if unknown := [name for name, value in given.items() if name not in names and value is not None]:
            raise ToolError(f"there is no argument {', '.join(unknown)}; this tool takes {', '.join(names)}")
        return cls.model_validate(arguments, context=context)


@dataclass(frozen=True)
class Circumstances:
    """What a submission is checked against."""

    ids: Mapping[str, Any] = field(default_factory=dict)
    """The brief's context, such as the ids of the findings that the agent was shown."""
    has_path: Callable[[str], bool] = bool
    """Whether the agent's tree, or the one that it is compared with, has this path."""
    first_draft: str | None = None
    draft: str | None = None
    was_sent_back: bool = False
    take_from_scratch: Callable[[str, list[str]], list[ScratchFile]] = lambda command, paths: []
    """The files that a command needs, of those at these paths. It raises a ToolError if they will not do."""

    def require_known(self, ids: Iterable[str], key: str = "findings") -> None:
        if unknown := sorted(set(ids) - set(self.ids[key])):
            raise ToolError(f"unknown ids: {', '.join(unknown)}; use only {', '.join(self.ids[key])}")


class Submission(ModelInput):
    """The input of an agent's one `submit_*` tool. A subclass's docstring is the tool's description.

    Its fields are parsed again whenever a history is replayed, so they never become stricter: checks go in `accept`.
    """

    tool: ClassVar[str]

    def accept(self, circumstances: Circumstances) -> Self:
        """Called once, when the model submits. Returns what is stored, or raises a ToolError to send it back."""
        return self
