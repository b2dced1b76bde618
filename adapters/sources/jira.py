"""Jira's issues, through version 2 of its REST API, which Cloud and Data Center both serve and which gives text."""

import base64
import os
import re
from contextlib import suppress
from typing import Any

from adapters.sources.web import MAX_PAGES, fetch, parse_url, same_origin
from domain.errors import BurnishError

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


def issue_text(site: str, key: str) -> str:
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
            parts.append(
                f"## Comment by {(comment.get('author') or {}).get('displayName', 'someone')}\n\n{comment['body']}"
            )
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
