"""Turning what the user calls a ticket into text: its words, a file, a web page, or an issue of GitHub or Jira."""

import base64
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from burnish.content.text import storable
from burnish.documents import decode_document, read_document, within_limit
from burnish.errors import BurnishError
from burnish.github.api import item_at
from burnish.github.pulls import issue_text
from burnish.web import MAX_PAGES, fetch, parse_url, same_origin, shown

_LOGIN_PATH = re.compile(r"(?i)[/.](log-?in|sign[-_]?in|sso|saml2?|oauth2?|authorize)\b")
_LOGIN_TITLE = re.compile(r"(?i)(^|[-|·:–] )(please )?(sign|log)[ -]?in( (to|with|required)\b|\s*($|[-|·:–]))")
_FILE_NAME = re.compile(r"[!-~]+|[.~]*/.*|.*\.(?i:md|markdown|txt|rst|html?|pdf|docx?)")
_LOGIN_PAGE_CHARACTERS = 1500


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def is_file_name(source: str) -> bool:
    """A name that was mistyped must not be taken for the ticket's text."""
    return not is_url(source) and (os.path.lexists(source) or bool(_FILE_NAME.fullmatch(source)))


def without_credentials(url: str) -> str:
    """For the next command, which is printed and kept in the run's history."""
    anonymous = re.sub(r"(?<=://)[^/]*@", "", url, count=1)
    return re.sub(
        r"(?i)([?&#][^=&]*(?:token|key|secret|sig|auth|pass|code|cred|jwt)[^=&]*=)[^&#]*", r"\1REDACTED", anonymous
    )


def load_ticket(source: str) -> str:
    if is_file_name(source):
        return read_document(Path(source), "ticket")
    if not is_url(source):
        if not source.strip():
            raise BurnishError("the ticket is empty; give its text, its file or its URL")
        return within_limit(storable(source), "the ticket")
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
    # These are slow to import, and most tickets are files.
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    if item := item_at(url):
        return issue_text(item)
    if issue := issue_at(url):
        return jira_issue_text(*issue)
    response, body = fetch(url)
    if "html" not in response.headers.get("content-type", "html"):
        return decode_document(body, shown(response.url))

    page = BeautifulSoup(body, "html.parser", from_encoding=response.charset_encoding)
    title = page.title.get_text().strip() if page.title else ""
    asks_for_password = page.select_one("input[type=password i]") is not None
    for furniture in page(["script", "style", "noscript", "nav", "svg", "template"]):
        furniture.decompose()
    text = MarkdownConverter(heading_style="ATX", escape_underscores=False).convert_soup(page).strip()
    sent_to_login = bool(response.history and _LOGIN_PATH.search(f"/{response.url.host}{response.url.path}"))
    # A ticket may be about logging in, or sit beside a login box, but then it has more to say.
    if sent_to_login or (len(text) < _LOGIN_PAGE_CHARACTERS and (asks_for_password or _LOGIN_TITLE.search(title))):
        raise BurnishError(f"{shown(response.url)} is a login page")
    return text


_KEY = r"[A-Z][A-Z0-9_]*-\d+"
_GATEWAY = "https://api.atlassian.com/ex/jira"


def issue_at(url: str) -> tuple[str, str] | None:
    """The site and the issue's key."""
    address = parse_url(url)
    origin = f"{address.scheme}://{address.netloc.decode()}"
    if browsed := re.fullmatch(rf"(.*)/browse/({_KEY})/?", address.path):
        return _gateway_of(origin) or origin + browsed[1], browsed[2]
    named = re.search(rf"(?:^|/)({_KEY})/?$", address.params.get("selectedIssue") or address.path)
    if named and _is_configured(url):
        return _configured(), named[1]
    if named and address.host.endswith(".atlassian.net"):
        return _gateway_of(origin) or origin, named[1]
    return None


def _gateway_of(site: str) -> str | None:
    """A scoped token works only at Atlassian's gateway. If JIRA_URL is one, a site can say whether it is its own."""
    if gateway := re.fullmatch(r".*/ex/jira/([\w-]+)", _configured()):
        with suppress(BurnishError):
            if fetch(f"{site}/_edge/tenant_info").json().get("cloudId") == gateway[1]:
                return gateway[0]
    return None


def jira_issue_text(site: str, key: str) -> str:
    def get(path: str) -> Any:
        advice = f"check the address, and set JIRA_URL={site}, JIRA_EMAIL and JIRA_API_TOKEN"
        if site.endswith(".atlassian.net"):
            advice += f" (for a scoped token, JIRA_URL={_GATEWAY}/ID, with the cloudId from {site}/_edge/tenant_info)"
        return fetch(f"{site}/rest/api/2/issue/{key}{path}", _headers(site), if_denied=advice).json()

    issue = get("?expand=names")
    fields = issue["fields"]
    parts = [f"# {key}: {fields['summary']}", str(fields.get("description") or "")]
    for field, name in issue.get("names", {}).items():
        if "acceptance" in name.lower() and fields.get(field):
            parts.append(f"## {name}\n\n{fields[field]}")
    seen = 0
    for _ in range(MAX_PAGES):
        page = get(f"/comment?startAt={seen}&maxResults=100")
        for comment in page["comments"]:
            author = (comment.get("author") or {}).get("displayName", "someone")
            parts.append(f"## Comment by {author}\n\n{comment['body']}")
        seen += len(page["comments"])
        if not page["comments"] or seen >= page.get("total", 0):
            return "\n\n".join(parts)
    raise BurnishError(f"{key} has over {MAX_PAGES} pages of comments")


def _configured() -> str:
    return os.environ.get("JIRA_URL", "").strip().rstrip("/")


def _is_configured(url: str) -> bool:
    return bool(_configured()) and same_origin(parse_url(url), parse_url(_configured()))


def _headers(site: str) -> dict[str, str]:
    headers = {"Accept": "application/json"}
    email, token = os.environ.get("JIRA_EMAIL"), os.environ.get("JIRA_API_TOKEN", "").strip()
    if token and _is_configured(site):
        basic = base64.b64encode(f"{email}:{token}".encode()).decode()
        headers["Authorization"] = f"Basic {basic}" if email else f"Bearer {token}"
    return headers
