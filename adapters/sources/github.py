"""GitHub's issues and pull requests, through its REST API."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from adapters.sources.github_servers import Server, host_of_remote, server_at
from adapters.sources.web import MAX_PAGES, fetch, parse_url, same_origin
from domain.content.text import one_line, storable
from domain.errors import BurnishError
from domain.review.ledger import Entry

_ITEM = re.compile(r"/(?P<repo>[\w.-]+/[\w.-]+)/(?P<kind>issues|pull)/(?P<number>\d{1,18})(/.*)?")


class Project(NamedTuple):
    server: Server
    name: str
    """`owner/name`."""

    def is_same(self, other: "Project") -> bool:
        return (self.server, self.name.lower()) == (other.server, other.name.lower())


class Item(NamedTuple):
    project: Project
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
    address = parse_url(url)
    if (match := _ITEM.fullmatch(address.path)) and (server := server_at(address.host)):
        return Item(Project(server, match["repo"]), match["kind"], int(match["number"]))
    return None


def project_at(remote_url: str) -> Project | None:
    server = server_at(host_of_remote(remote_url))
    path = remote_url.rstrip("/").removesuffix(".git")
    return server and Project(server, "/".join(re.split("[:/]", path)[-2:]))


def issue_text(item: Item) -> str:
    api, path = _Api(item.project.server), f"/repos/{item.project.name}/issues/{item.number}"
    issue = api.one(path)
    comments = [
        f"## Comment by {_author(comment)}\n\n{comment.get('body') or ''}" for comment in api.all(f"{path}/comments")
    ]
    return "\n\n".join([f"# {issue['title']}", issue.get("body") or "", *comments])


def pull_request(project: Project, number: int) -> PullRequest:
    api, path = _Api(project.server), f"/repos/{project.name}/pulls/{number}"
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
    def __init__(self, server: Server) -> None:
        self._url, self._if_denied = server.api, f"check the address, and {server.how_to_log_in}"
        self._headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        if token := server.token():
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
        return fetch(url, self._headers, if_denied=self._if_denied)


def _author(comment: Any) -> str:
    return str((comment.get("user") or {}).get("login", "a deleted user"))
