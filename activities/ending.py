"""Unused. It goes with the two `ignored_imports` in pyproject.toml that name it."""

import burnish.workflows.markdown.activities  # noqa: F401
