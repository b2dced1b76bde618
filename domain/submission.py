"""The path by which workflows that were added to the first release import these."""

from domain.agent.submission import ModelInput, Said, Submission

__all__ = ["ModelInput", "Said", "Submission"]
