"""Jira's issues, through version 2 of its REST API, which Cloud and Data Center both serve and which gives text."""

import base64
import os
import re
from typing import Any

from adapters.sources.web import MAX_PAGES, fetch, parse_url, same_origin
from domain.errors import BurnishError

_KEY = r"[A-Z][A-Z0-9_]*-\d+"


def issue_at(url: str) -> tuple[str, str] | None:
    """The site and the issue's key."""
    address = parse_url(url)
    origin = f"{address.scheme}://{address.netloc.decode()}"
    if browsed := re.fullmatch(rf"(.*)/browse/({_KEY})/?", address.path):
        return origin + browsed[1], browsed[2]
    if _is_configured(url) or address.host.endswith(".atlassian.net"):
        named = re.search(rf"(?:^|/)({_KEY})/?$", address.params.get("selectedIssue") or address.path)
        return (os.environ["JIRA_URL"].rstrip("/") if _is_configured(url) else origin, named[1]) if named else None
    return None


def issue_text(site: str, key: str) -> str:
    def get(path: str) -> Any:
        advice = f"check the address, and set JIRA_URL={site}, JIRA_EMAIL and JIRA_API_TOKEN"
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


def _is_configured(url: str) -> bool:
    configured = os.environ.get("JIRA_URL")
    return configured is not None and same_origin(parse_url(url), parse_url(configured))


def _headers(site: str) -> dict[str, str]:
    headers = {"Accept": "application/json"}
    email, token = os.environ.get("JIRA_EMAIL"), os.environ.get("JIRA_API_TOKEN", "").strip()
    if token and _is_configured(site):
        basic = base64.b64encode(f"{email}:{token}".encode()).decode()
        headers["Authorization"] = f"Basic {basic}" if email else f"Bearer {token}"
    return headers
