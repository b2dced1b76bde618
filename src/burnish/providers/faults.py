"""Sorting what can go wrong in a model call by what to do about it."""

import json
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from burnish.content.text import one_line
from burnish.environment import redact

_LONGEST_WAIT_SECONDS = 6 * 3600

# Few services give these a code, so their words are all that there is to go by.
_SPEND_CAP = re.compile(r"spend_limit_reached|insufficient_quota|billing_hard_limit")
_ACCOUNT = re.compile(r"organization|workspace|account|billing|cmek_|inference_geo|user_profile|api.key", re.I)
_TOO_LONG = re.compile(
    r"(prompt|input) (is )?too long|context.(window|limit|size|length)|(model|input) token limit"
    r"|exceeds the maximum number of tokens|input tokens exceed|too many (input )?tokens",
    re.I,
)
_BAD_CALL = re.compile(r"(error parsing|failed to parse) tool call|tool_use_failed", re.I)
_SET_UP = re.compile(r"tool support|--jinja|template|(out of|more system) memory|context size has been exceeded", re.I)
"""The last is llama.cpp's, when requests that each fit share one window."""
_POLICY = re.compile(r"invalid_prompt|content_filter|\w+_policy(_violation)?")
_BUSY = ("overloaded_error", "rate_limit_error", "throttlingException", "serviceUnavailableException")
_OUR_FAULT = ("invalid_request_error", "validationException")


class ModelFault(Exception):
    """Asking again would get the same answer."""

    def __init__(self, message: str) -> None:
        super().__init__(one_line(redact(message), 600))


class NeedsUser(ModelFault):
    """The key, the account or the server's set-up."""


class KeyRefused(NeedsUser):
    pass


class Unparsable(ModelFault):
    """The reply came, with tool input that is not JSON."""


class WindowFull(ModelFault):
    pass


class Refused(ModelFault):
    """By the provider's policy. The message is the category and the explanation."""


class Transient(ModelFault):
    """Worth another try: an outage if the provider has ever answered, and otherwise most likely a mistake."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after

    def wait(self, attempt: int, longest: float) -> float:
        if self.retry_after is not None and self.retry_after > 0:
            return min(self.retry_after, _LONGEST_WAIT_SECONDS)
        # Spread out, so that a fan-out does not come back all at once.
        return min(2.0 ** min(attempt - 1, 20), longest) * random.uniform(0.75, 1)


class Busy(Transient):
    """The service itself says to come back later."""


class Broken(Transient):
    """The server names a fault of its own set-up, which seldom passes."""


class Unreachable(Transient):
    """No model service answered."""


def connection_failed(error: BaseException) -> Unreachable:
    """The SDKs say only "Connection error", and the first cause says what happened."""
    said = type(error).__name__
    cause: BaseException | None = error
    while cause:
        said, cause = str(cause) if isinstance(cause, OSError) or cause.args else said, cause.__cause__
    return Unreachable(f"the connection failed: {said or type(error).__name__}")


def classify(status: int, body: object, headers: Mapping[str, str]) -> ModelFault:
    """An error in mid-stream has status 200, so its type counts for as much as the status."""
    kind, code, message = _fields(body)
    if status == 200 and code.isdigit():
        status = int(code)
    said = f"{status if status != 200 else 'mid-stream'} {kind or code or 'error'}: {message}"
    is_about_request = status in (200, 400, 422)
    if _SPEND_CAP.search(f"{kind} {code}") or (status == 400 and "usage limit" in message):
        return NeedsUser(f"The account has reached its spend cap ({said}). Raise the cap, or use another key.")
    if status == 402 or kind == "billing_error" or "credit balance" in message:
        return NeedsUser(f"The account has no credit ({said}). Add credit, or use another key.")
    is_servers = status not in (400, 422, 429) and _SET_UP.search(message)
    if status == 413 or (
        (is_about_request or status == 500) and not is_servers and _TOO_LONG.search(f"{code} {message}")
    ):
        return WindowFull(said)
    if _BAD_CALL.search(f"{code} {message}"):
        return Unparsable(said)
    if status not in (401, 429) and ("html" in headers.get("content-type", "") or 300 <= status < 400):
        return Unreachable(f"a web page came instead of a reply, as from a proxy or a wrong URL ({status} {message})")
    if status in (405, 407) or (status == 404 and not re.search("model|deployment", said + code, re.I)):
        return Unreachable(f"there is no model service at this URL ({said})")
    if status in (401, 403) or kind in ("authentication_error", "permission_error"):
        return KeyRefused(said)
    if is_about_request and _POLICY.fullmatch(code):
        return Refused(f"{code}: {message}")
    if (status == 400 and _ACCOUNT.search(f"{code} {message}")) or "use case details" in message:
        remedy = "Set ANTHROPIC_WORKSPACE_ID, or workspace_id in the provider's table"
        remedy = remedy if "workspace-id" in message else "Mend that with the provider, or use another key"
        return NeedsUser(f"The account cannot be used ({said}). {remedy}.")
    if status == 429 and message.startswith("Request too large"):
        return NeedsUser(f"One request is over the account's rate limit ({said}). Have the limit raised.")
    transient = status in (408, 409, 424, 429) or status >= 500 or (status == 200 and kind not in _OUR_FAULT)
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), transient):
        wait = _retry_after(headers.get("retry-after-ms", ""), headers.get("retry-after", ""))
        is_busy = status in (429, 503, 529) or kind in _BUSY or wait is not None
        return (Broken if is_servers else Busy if is_busy else Transient)(said, wait)
    return ModelFault(f"the model service refused the request ({said})")


def _fields(body: object) -> tuple[str, str, str]:
    """An error's type, code and message. Google sends a list of one, and most nest it under `error`."""
    error = body[0] if isinstance(body, list) and body else body
    error = error.get("error", error) if isinstance(error, dict) else error
    if not isinstance(error, dict):
        return "", "", one_line(re.sub(r"<[^>]*>", " ", str(error or "")[:5000]), 200)
    details = error.get("details")
    code = details.get("error_code") if isinstance(details, dict) else error.get("code")
    message = error.get("message") or error.get("Message") or error.get("detail") or ""
    if isinstance(more := error.get("metadata"), dict) and (raw := more.get("raw")):  # OpenRouter's own says little.
        with suppress(ValueError, TypeError):
            raw = json.loads(raw)
        message = " ".join(filter(None, [f"{message}:", *_fields(raw)]))
    return str(error.get("type") or error.get("status") or ""), str(code or ""), one_line(str(message), 350)


def _retry_after(milliseconds: str, seconds_or_date: str) -> float | None:
    with suppress(ValueError):
        return float(milliseconds) / 1000 if milliseconds else float(seconds_or_date)
    with suppress(ValueError):
        return parsedate_to_datetime(seconds_or_date).timestamp() - time.time()
    return None
