"""Sorting what can go wrong in a model call by what to do about it."""

import random
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import anthropic

from adapters.environment import redact
from domain.content.text import one_line

_LONGEST_WAIT_SECONDS = 6 * 3600


class ModelFault(Exception):
    """Asking again would get the same answer."""

    def __init__(self, message: str) -> None:
        super().__init__(one_line(redact(message), 400))


class NeedsUser(ModelFault):
    """The key or the account."""


class Unparsable(ModelFault):
    """The reply came, with tool input that is not JSON."""


class WindowFull(ModelFault):
    pass


class Transient(ModelFault):
    """Worth waiting out."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self._retry_after = retry_after

    def wait(self, attempt: int, longest: float) -> float:
        if self._retry_after is not None and self._retry_after > 0:
            return min(self._retry_after, _LONGEST_WAIT_SECONDS)
        # Spread out, so that a fan-out does not come back all at once.
        return min(2.0 ** min(attempt - 1, 20), longest) * random.uniform(0.75, 1)


def classify(error: anthropic.APIStatusError) -> ModelFault:
    """An error in mid-stream has status 200, so its type counts for as much as the status."""
    status, kind, headers = error.status_code, error.type or "error", error.response.headers
    said = f"{status if status != 200 else 'mid-stream'} {kind}: {error.api_message or error.message}"
    if "spend_limit_reached" in (error.error_code or "") or (status == 400 and "usage limit" in said):
        return NeedsUser(f"The account has reached its spend cap ({said}). Raise the cap, or use another key.")
    if status == 402 or kind == "billing_error" or "credit balance" in said:
        return NeedsUser(f"The account has no credit ({said}). Add credit, or use another key.")
    if status in (401, 403) or kind in ("authentication_error", "permission_error"):
        return NeedsUser(f"The API key was refused ({said}). Set a working ANTHROPIC_API_KEY.")
    if status == 413 or (status == 400 and re.search("prompt is too long|context (window|limit|size|length)", said)):
        return WindowFull(said)
    transient = status in (408, 409, 429) or status >= 500 or (status == 200 and kind != "invalid_request_error")
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), transient):
        return Transient(said, _retry_after(headers.get("retry-after-ms", ""), headers.get("retry-after", "")))
    return ModelFault(f"the model service refused the request ({said})")


def _retry_after(milliseconds: str, seconds_or_date: str) -> float | None:
    with suppress(ValueError):
        return float(milliseconds) / 1000 if milliseconds else float(seconds_or_date)
    with suppress(ValueError):
        return parsedate_to_datetime(seconds_or_date).timestamp() - time.time()
    return None
