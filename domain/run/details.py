"""What is particular to one workflow in a run's JSON."""

from typing import Self

from pydantic import BaseModel


class Details(BaseModel, extra="allow"):
    """Each workflow has a subclass, whose fields are top-level keys of the run's JSON. A run with stages has several.

    In transit they are all this class, and a reader asks for the one that it knows with `within`.
    """

    @classmethod
    def within(cls, details: "Details") -> Self | None:
        given = details.model_dump()
        required = [name for name, field in cls.model_fields.items() if field.is_required()]
        return cls.model_validate(given) if all(name in given for name in required) else None

    def __or__(self, other: "Details") -> "Details":
        return Details(**self.model_dump(mode="json") | other.model_dump(mode="json"))
