"""The variables of a role's prompt."""

from pydantic import BaseModel

from domain.content.ids import Ref


class Facts(BaseModel, extra="allow"):
    """Each role has a subclass. In transit they are all this class, and a new field needs a default."""


class ShownPart(Facts):
    """One part of a change, for a prompt that includes parts/change.md."""

    overview: Ref
    diff: Ref
    part: int
    parts: int
    order: int = 0
    """The seed for the order of its files. It is never shown."""
