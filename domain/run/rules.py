"""Which rules choose a run's next command. A run keeps those that it started with, because its history is replayed."""

from enum import IntEnum


class Rules(IntEnum):
    FIRST = 1
    """Those of every run that names none."""
    EVIDENCE = 2
    """Judgements lapse with what they were made on, and nothing that is displayed is part of replay."""


CURRENT_RULES = Rules.EVIDENCE
