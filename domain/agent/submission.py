"""What all submissions share."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, StringConstraints, ValidationInfo, model_validator

Said = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ModelInput(BaseModel):
    """Something a model wrote. Models send null for what they mean to leave out."""

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class Submission(ModelInput):
    """The input of an agent's one `submit_*` tool. A subclass's docstring is the tool's description."""

    tool: ClassVar[str]


def require_known(ids: Iterable[str], info: ValidationInfo, key: str = "findings") -> None:
    """Ids are checked when the model submits. A stored submission is read without a context."""
    if info.context and (unknown := sorted(set(ids) - set(info.context[key]))):
        raise ValueError(f"unknown ids: {', '.join(unknown)}; use only {', '.join(info.context[key])}")
