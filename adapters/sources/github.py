"""GitHub's issues and pull requests, through its REST API."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from adapters.sources.web import MAX_PAGES, fetch, parse_url, same_origin
from domain.content.text import one_line, storable
from domain.errors import BurnishError
from domain.review.ledger import Entry

_PUBLIC_API = "https://api.github.com"
_ITEM = re.compile(r"/(?P<repo>[\w.-]+/[\w.-]+)/(?P<kind>issues|pull)/(?P<number>\d+)(/.*)?")


class Item(NamedTuple):
    repo: str
    kind: str
    number: int


class PullRequest(NamedTuple):
    head: str
    base: str
    base_branch: str
    description: str
    comments: list[Entry]


def item_at(url: str) -> Item | None:
    """Only a URL on github.com or on the configured server counts: any site can have such a path."""
    address, api_host = parse_url(url), parse_url(_api_url()).host
    match = _ITEM.fullmatch(address.path)
    if match and address.host in ("github.com", "www.github.com", api_host, api_host.removeprefix("api.")):
        return Item(match["repo"], match["kind"], int(match["number"]))
    return None


def issue_text(item: Item) -> str:
    api, path = _Api(), f"/repos/{item.repo}/issues/{item.number}"
    issue = api.one(path)
    comments = [
        f"## Comment by {_author(comment)}\n\n{comment.get('body') or ''}" for comment in api.all(f"{path}/comments")
    ]
    return "\n\n".join([f"# {issue['title']}", issue.get("body") or "", *comments])


def pull_request(repo: str, number: int) -> PullRequest:
    api, path = _Api(), f"/repos/{repo}/pulls/{number}"
    pull = api.one(path)
    threads: dict[object, Entry] = {}
    for comment in api.all(f"{path}/comments"):
        body = storable(comment.get("body") or "").strip()
        if thread := threads.get(comment.get("in_reply_to_id")):
            thread.failure += f"\n\nReply by {_author(comment)}: {body}"
        elif body:
            threads[comment.get("id", object())] = Entry(
                id=f"F{len(threads) + 1}",
                source="inherited",
                path=comment.get("path") or "(the whole change)",
                line=comment.get("line") or comment.get("original_line"),
                severity="minor",
                claim=one_line(body, 300) or "(no text)",
                failure=f"Review comment by {_author(comment)}: {body}",
            )
    description = f"{pull.get('title') or ''}\n\n{pull.get('body') or ''}".strip()
    return PullRequest(
        pull["head"]["sha"], pull["base"]["sha"], pull["base"]["ref"], description, list(threads.values())
    )


class _Api:
    def __init__(self) -> None:
        self._url = _api_url()
        self._headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        if token := _token(parse_url(self._url).host.removeprefix("api.")):
            self._headers["Authorization"] = f"Bearer {token}"

    def one(self, path: str) -> Any:
        return self._get(self._url + path).json()

    def all(self, path: str) -> Iterator[Any]:
        url = f"{self._url}{path}?per_page=100"
        for _ in range(MAX_PAGES):
            fetched = self._get(url)
            yield from fetched.json()
            if "next" not in fetched.response.links:
                return
            url = fetched.response.links["next"]["url"]
            if not same_origin(parse_url(url), parse_url(self._url)):
                raise BurnishError(f"the next page of {path} is on another host, which must not get the token")
        raise BurnishError(f"{path} has over {MAX_PAGES} pages")

    def _get(self, url: str) -> Any:
        return fetch(url, self._headers, if_denied='check the address, and set GITHUB_TOKEN or run "gh auth login"')


def _api_url() -> str:
    return (os.environ.get("GITHUB_API_URL") or _PUBLIC_API).rstrip("/")


def _token(host: str) -> str:
    token = os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or ""
    if not token:
        with suppress(OSError, subprocess.SubprocessError):
            command = ["gh", "auth", "token", "--hostname", host]
            token = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True).stdout
    return token.strip()


def _author(comment: Any) -> str:
    return str((comment.get("user") or {}).get("login", "a deleted user"))
