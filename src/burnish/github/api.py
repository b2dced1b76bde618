"""Which GitHub server is meant, and asking it with the right token, a page at a time and within its rate limit."""

import logging
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from typing import Any, NamedTuple
from urllib.parse import urlencode

from burnish.content.text import count, one_line
from burnish.errors import BurnishError
from burnish.web import MAX_PAGES, Fetched, HttpRefusal, fetch, parse_url, same_origin

_PUBLIC_API = "https://api.github.com"
_PUBLIC_HOSTS = ("github.com", "www.github.com", "ssh.github.com")
_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_LONGEST_WAIT_SECONDS = 90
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


class GitHubProject(NamedTuple):
    server: Server
    name: str
    """`owner/name`."""

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]

    def pull_url(self, number: int) -> str:
        return f"https://{self.server.host}/{self.name}/pull/{number}"


class Item(NamedTuple):
    project: GitHubProject
    kind: str
    number: int


def item_at(url: str) -> Item | None:
    """Only a URL on github.com or on the configured server counts: any site can have such a path."""
    address = parse_url(url)
    if (match := _ITEM.fullmatch(address.path)) and (server := server_at(address.host)):
        return Item(GitHubProject(server, match["repo"]), match["kind"], int(match["number"]))
    return None


def project_at(remote_url: str) -> GitHubProject | None:
    server = server_at(host_of_remote(remote_url))
    path = remote_url.rstrip("/").removesuffix(".git")
    return server and GitHubProject(server, "/".join(re.split("[:/]", path)[-2:]))


class Api:
    """Paths start below the project's own."""

    def __init__(self, project: GitHubProject) -> None:
        self.project, self._server = project, project.server
        self._headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        if token := self._server.token():
            self._headers["Authorization"] = f"Bearer {token}"

    def require_login(self) -> None:
        if "Authorization" not in self._headers:
            raise BurnishError(f"publishing needs a login at {self._server.host}; {self._server.how_to_log_in}")

    def send(self, method: str, path: str, body: object = None) -> Any:
        return self._request(method, f"{self._server.api}/repos/{self.project.name}{path}", body).json()

    def all(self, path: str, **query: str) -> Iterator[Any]:
        url = f"{self._server.api}/repos/{self.project.name}{path}?{urlencode(query | {'per_page': 100})}"
        for _ in range(MAX_PAGES):
            fetched = self._request("GET", url)
            yield from fetched.json()
            if "next" not in fetched.response.links:
                return
            url = fetched.response.links["next"]["url"]
            if not same_origin(parse_url(url), parse_url(self._server.api)):
                raise BurnishError(f"the next page of {path} is on another host, which must not get the token")
        raise BurnishError(f"{path} has over {MAX_PAGES} pages")

    def graph(self, query: str, **variables: object) -> Any:
        address = f"{self._server.api.removesuffix('/v3')}/graphql"
        answer = self._request("POST", address, {"query": query, "variables": variables}).json()
        if errors := answer.get("errors"):
            raise BurnishError(one_line(str(errors[0].get("message")), 200))
        return answer["data"]

    def mutate(self, name: str, field: str, node: str) -> None:
        self.graph(f"mutation($id: ID!) {{ {name}(input: {{{field}: $id}}) {{ clientMutationId }} }}", id=node)

    def _request(self, method: str, url: str, body: object = None, tries: int = 4) -> Fetched:
        """Only what a rate limit turned away is sent again: a write with any other fault may have been made."""
        advice = "check the address" if method == "GET" else "the token may be read-only, as a fork's is in Actions"
        try:
            if_denied = f"{advice}; to log in, {self._server.how_to_log_in}"
            return fetch(url, self._headers, if_denied=if_denied, method=method, json=body)
        except HttpRefusal as error:
            if (seconds := _time_to_wait(error)) is None:
                raise
            if seconds > _LONGEST_WAIT_SECONDS or tries == 1:
                login = "" if "Authorization" in self._headers else f", or {self._server.how_to_log_in}"
                wait = count(ceil(seconds / 60) or 1, "minute")
                raise BurnishError(f"GitHub's rate limit is reached; try again in {wait}{login}") from error
        logging.getLogger("burnish").warning("GitHub's rate limit is reached; waiting %d s", seconds)
        time.sleep(seconds)
        return self._request(method, url, body, tries - 1)


def _time_to_wait(error: HttpRefusal) -> int | None:
    """As GitHub's manual gives it. None if the refusal is no rate limit's."""
    headers = error.headers
    if error.status not in (403, 429):
        return None
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return int(seconds)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(ceil(int(reset) - time.time()), 1)
    return 60 if error.status == 429 or "rate limit" in str(error) else None
