"""The path by which workflows that were added to the first release import `Run`."""

from workflows.runtime.run import Run

__all__ = ["Run"]
