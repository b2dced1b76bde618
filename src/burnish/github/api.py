"""GitHub's issues and pull requests, and which server and token they are asked with."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from burnish.content.text import one_line, storable
from burnish.errors import BurnishError
from burnish.web import MAX_PAGES, fetch, parse_url, same_origin

_PUBLIC_API = "https://api.github.com"
_PUBLIC_HOSTS = ("github.com", "www.github.com", "ssh.github.com")
_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


class Server(NamedTuple):
    api: str
    token_variables: tuple[str, ...]

    @property
    def host(self) -> str:
        return parse_url(self.api).host.removeprefix("api.")

    @property
    def how_to_log_in(self) -> str:
        by_variable = f"set {self.token_variables[0]} or " if self.token_variables else ""
        return f'{by_variable}run "gh auth login --hostname {self.host}"'

    def token(self) -> str:
        if token := next(filter(None, map(os.environ.get, self.token_variables)), None):
            return token.strip()
        # gh would answer with one of these, though it is another server's.
        env = {name: value for name, value in os.environ.items() if name not in (*_TOKENS, *_ENTERPRISE_TOKENS)}
        return _output_of(["gh", "auth", "token", "--hostname", self.host], env).strip()


def server_at(host: str | None) -> Server | None:
    """None for a host that is not known to be GitHub. A remote without a host, such as a local mirror, names none.

    The token variables belong to GITHUB_API_URL's server, as they do in Actions. If that URL has neither of an
    Enterprise server's forms, it is github.com's own or a relay for it.
    """
    api = (os.environ.get("GITHUB_API_URL") or _PUBLIC_API).strip().rstrip("/")
    api_host = parse_url(api).host
    is_enterprise = api.endswith("/api/v3") or (api_host.startswith("api.") and api_host != "api.github.com")
    configured = Server(api, (*_ENTERPRISE_TOKENS, *_TOKENS) if is_enterprise else _TOKENS)
    if host in _PUBLIC_HOSTS:
        return Server(_PUBLIC_API, ()) if is_enterprise else configured
    return configured if host in (None, api_host, configured.host) else None


def host_of_remote(url: str) -> str | None:
    found = re.match(r"(?:(?P<scheme>[\w+]+)://)?(?:[^/]*@)?(?P<host>\w[\w.-]*)(?(scheme)[:/]|:(?!//))", url)
    if not found:
        return None
    host = found["host"].lower()
    if "ssh" in (found["scheme"] or "ssh") and not server_at(host):
        # It may be an alias, as people with two accounts have. With -G, ssh reads its settings and connects to nothing.
        named = re.search(r"(?m)^hostname (.+)", _output_of(["ssh", "-G", found["host"]]))
        return named[1] if named else host
    return host


def _output_of(command: list[str], env: dict[str, str] | None = None) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10, check=True
        ).stdout
    return ""


_ITEM = re.compile(r"/(?P<repo>[\w.-]+/[\w.-]+)/(?P<kind>issues|pull)/(?P<number>\d{1,18})(/.*)?")
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { isResolved comments(first: 1) { nodes { databaseId } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}"""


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


class Thread(NamedTuple):
    """What a reviewer said of a pull request, with the replies."""

    path: str | None
    line: int | None
    opening: str
    whole: str


class PullRequest(NamedTuple):
    head: str
    base: str
    base_branch: str
    description: str
    comments: list[Thread]
    unread: dict[str, str]
    """What the server would not tell, each with the reason."""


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


def pull_commits(item: Item) -> tuple[str, str]:
    """The base and the head, in one request: GitHub allows 60 an hour without a login."""
    pull = _Api(item.project.server).one(f"/repos/{item.project.name}/pulls/{item.number}")
    try:
        return pull["base"]["sha"], pull["head"]["sha"]
    except (KeyError, TypeError) as error:
        raise BurnishError("the server did not answer with a pull request; check GITHUB_API_URL") from error


def pull_request(project: Project, number: int) -> PullRequest:
    api, path = _Api(project.server), f"/repos/{project.name}/pulls/{number}"
    pull, on_lines = api.one(path), list(api.all(f"{path}/comments"))
    unread: dict[str, str] = {}

    def if_allowed(what: str, items: Iterator[Any]) -> list[Any]:
        try:
            return list(items)
        except BurnishError as error:
            unread[what] = str(error)
            return []

    resolved = set(if_allowed("which threads are resolved", _resolved(api, project, number))) if on_lines else set()
    reviews = if_allowed("the pull request's reviews", api.all(f"{path}/reviews"))
    talk = if_allowed("the pull request's conversation", api.all(f"/repos/{project.name}/issues/{number}/comments"))
    threads = [
        *(thread for first, thread in _threads(on_lines).items() if first not in resolved),
        *([review] for review in reviews if review.get("state") not in ("DISMISSED", "PENDING")),
        *([comment] for comment in talk),
    ]
    findings = list(map(_thread, filter(_says_anything, threads)))
    description = f"{pull.get('title') or ''}\n\n{pull.get('body') or ''}".strip()
    return PullRequest(pull["head"]["sha"], pull["base"]["sha"], pull["base"]["ref"], description, findings, unread)


def _threads(comments: list[Any]) -> dict[object, list[Any]]:
    threads: dict[object, list[Any]] = {}
    for comment in comments:
        threads.setdefault(comment.get("in_reply_to_id") or comment.get("id", object()), []).append(comment)
    return threads


def _resolved(api: "_Api", project: Project, number: int) -> Iterator[int]:
    """The first comment of each resolved thread. Only GraphQL tells, and only to someone who is logged in."""
    owner, name = project.name.split("/")
    variables = {"owner": owner, "name": name, "number": number, "after": None}
    for _ in range(MAX_PAGES):
        threads = api.graph(_THREADS, variables)["repository"]["pullRequest"]["reviewThreads"]
        for thread in threads["nodes"]:
            yield from (first["databaseId"] for first in thread["comments"]["nodes"] if thread["isResolved"])
        if not threads["pageInfo"]["hasNextPage"]:
            return
        variables["after"] = threads["pageInfo"]["endCursor"]


def _body(comment: Any) -> str:
    return storable(comment.get("body") or "").strip()


def _says_anything(thread: list[Any]) -> bool:
    return bool(_body(thread[0]))


def _thread(comments: list[Any]) -> Thread:
    first, *replies = comments
    said = [f"Review comment by {_author(first)}: {_body(first)}"]
    said += (f"Reply by {_author(reply)}: {_body(reply)}" for reply in replies)
    return Thread(first.get("path"), first.get("line") or first.get("original_line"), _body(first), "\n\n".join(said))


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

    def graph(self, query: str, variables: object) -> Any:
        address, asked = f"{self._url.removesuffix('/v3')}/graphql", {"query": query, "variables": variables}
        answer = fetch(address, self._headers, if_denied=self._if_denied, query=asked).json()
        if errors := answer.get("errors"):
            raise BurnishError(one_line(str(errors[0].get("message")), 200))
        return answer["data"]

    def _get(self, url: str) -> Any:
        return fetch(url, self._headers, if_denied=self._if_denied)


def _author(comment: Any) -> str:
    return str((comment.get("user") or {}).get("login", "a deleted user"))
