"""A file that is taken out of an agent's scratch copy."""

from pydantic import BaseModel


class ScratchFile(BaseModel):
    """It travels as text, so that a report can show it and a later run can use it."""

    path: str
    text: str
    is_executable: bool = False
