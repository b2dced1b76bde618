"""What the user adds to a run's task after its start."""

from datetime import datetime

from pydantic import BaseModel

from domain.content.text import storable
from domain.errors import BurnishError

MOST_NOTES = 50
LONGEST_NOTE = 20_000


class Note(BaseModel):
    text: str
    sent: datetime
    read: bool = False


def note_text(text: str) -> str:
    if not text.strip():
        raise BurnishError("the text is empty; say what to do")
    if len(text) > LONGEST_NOTE:
        raise BurnishError(f"the text has {len(text):,} characters, and the limit is {LONGEST_NOTE:,}; shorten it")
    return storable(text).strip()
