"""Whether this process has been given a way to pay for the model."""

import os

from domain.errors import BurnishError

_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE")


def require_key() -> None:
    """Left alone, the SDK would fall back on any profile on disk and spend from an account that no one named."""
    values = [value for name in _VARIABLES if (value := os.environ.get(name, "")).strip()]
    if not values:
        raise BurnishError('there is no API key; set ANTHROPIC_API_KEY, or try "burnish demo", which needs none')
    if not (values[0].isascii() and values[0].isprintable() and " " not in values[0]):
        raise BurnishError(
            "the API key has a space, a line break or a stray character in it; set ANTHROPIC_API_KEY again"
        )
