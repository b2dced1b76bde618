"""The path by which workflows that were added to the first release import these."""

from domain.edit.verdicts import Notes, QualityVerdict, SpecVerdict

__all__ = ["Notes", "QualityVerdict", "SpecVerdict"]
