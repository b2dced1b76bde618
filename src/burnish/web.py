"""Fetching over HTTP, within limits, with errors that a user can act on."""

from contextlib import suppress
from json import loads
from typing import Any, NamedTuple

import httpx2

from burnish.content.sizes import DOWNLOAD_BYTES, megabytes
from burnish.content.text import one_line
from burnish.errors import BurnishError

MAX_PAGES = 200


class Fetched(NamedTuple):
    response: httpx2.Response
    body: bytes

    def json(self) -> Any:
        try:
            return loads(self.body)
        except ValueError as error:
            raise BurnishError(
                f"{shown(self.response.url)} answered with a page, perhaps for login, and not with JSON"
            ) from error


def parse_url(url: str) -> httpx2.URL:
    try:
        return httpx2.URL(url)
    except httpx2.InvalidURL as error:
        raise BurnishError(f"{url} is not a valid URL ({error})") from error


def shown(url: httpx2.URL) -> str:
    """Without the parts that can hold a credential."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


def same_origin(one: httpx2.URL, other: httpx2.URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


class HttpRefusal(BurnishError):
    def __init__(self, response: httpx2.Response, body: bytes, advice: str) -> None:
        self.status, self.headers, said = response.status_code, response.headers, ""
        with suppress(ValueError, TypeError, KeyError, AttributeError):  # As GitHub explains itself.
            answer = loads(body)
            errors = [one.get("message", one) if isinstance(one, dict) else one for one in answer.get("errors", [])]
            said = f" ({one_line(': '.join(map(str, [answer['message'], *errors])), 300)})"
        super().__init__(f"{shown(response.url)} answered {self.status} {response.reason_phrase}{said}{advice}")


def fetch(
    url: str,
    headers: dict[str, str] | None = None,
    *,
    if_denied: str = "it needs a login",
    method: str = "GET",
    json: object = None,
) -> Fetched:
    """The client drops the Authorization header when a redirect leads to another host."""
    address, body = shown(parse_url(url)), bytearray()
    try:
        with httpx2.stream(method, url, headers=headers, json=json, follow_redirects=True, timeout=20) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > DOWNLOAD_BYTES:
                    raise BurnishError(f"{address} is over the limit of {megabytes(DOWNLOAD_BYTES)}")
    except httpx2.LocalProtocolError as error:  # Its message would repeat the token.
        raise BurnishError(f"the token for {address} has a character that cannot be sent") from error
    except httpx2.HTTPError as error:
        raise BurnishError(f"cannot reach {address} ({one_line(str(error) or type(error).__name__, 200)})") from error
    if not response.is_success:
        is_denied = response.status_code in (401, 403) or (headers and response.status_code == 404)
        raise HttpRefusal(response, bytes(body), f": {if_denied}" if is_denied else "")
    return Fetched(response, bytes(body))
