"""Turning what the user calls a ticket into text."""

import re
from pathlib import Path

from adapters.documents import decode_document, read_document, within_limit
from domain.content.text import storable
from domain.errors import BurnishError

_LOGIN_PATH = re.compile(r"(?i)[/.](log-?in|sign[-_]?in|sso|saml2?|oauth2?|authorize)\b")
_LOGIN_TITLE = re.compile(r"(?i)(^|[-|·:–] )(please )?(sign|log)[ -]?in( (to|with|required)\b|\s*($|[-|·:–]))")
_LOGIN_PAGE_CHARACTERS = 1500


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def without_credentials(url: str) -> str:
    """For the next command, which is printed and kept in the run's history."""
    anonymous = re.sub(r"(?<=://)[^/]*@", "", url, count=1)
    return re.sub(
        r"(?i)([?&#][^=&]*(?:token|key|secret|sig|auth|pass|code|cred|jwt)[^=&]*=)[^&#]*", r"\1REDACTED", anonymous
    )


def load_ticket(source: str) -> str:
    if not is_url(source):
        return read_document(Path(source), "ticket")
    try:
        text = within_limit(storable(_fetch_ticket(source)).replace("\r\n", "\n"), "the ticket")
    except BurnishError as error:
        raise BurnishError(
            f"cannot get the ticket: {error}; you can save the ticket to a file and pass that"
        ) from error
    except (KeyError, TypeError, AttributeError) as error:
        raise BurnishError(
            "the ticket's server did not answer with an issue; save the ticket to a file and pass that"
        ) from error
    if not text.strip():
        raise BurnishError("the ticket's page has no text without a browser; save the ticket to a file and pass that")
    return text


def _fetch_ticket(url: str) -> str:
    # HTTP and HTML libraries are slow to import, and most tickets are files.
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    from adapters.sources import github, jira, web

    if item := github.item_at(url):
        return github.issue_text(item)
    if issue := jira.issue_at(url):
        return jira.issue_text(*issue)
    response, body = web.fetch(url)
    if "html" not in response.headers.get("content-type", "html"):
        return decode_document(body, web.shown(response.url))

    page = BeautifulSoup(body, "html.parser", from_encoding=response.charset_encoding)
    title = page.title.get_text().strip() if page.title else ""
    asks_for_password = page.select_one("input[type=password i]") is not None
    for furniture in page(["script", "style", "noscript", "nav", "svg", "template"]):
        furniture.decompose()
    text = MarkdownConverter(heading_style="ATX", escape_underscores=False).convert_soup(page).strip()
    sent_to_login = bool(response.history and _LOGIN_PATH.search(f"/{response.url.host}{response.url.path}"))
    # A ticket may be about logging in, or sit beside a login box, but then it has more to say.
    if sent_to_login or (len(text) < _LOGIN_PAGE_CHARACTERS and (asks_for_password or _LOGIN_TITLE.search(title))):
        raise BurnishError(f"{web.shown(response.url)} is a login page")
    return text
