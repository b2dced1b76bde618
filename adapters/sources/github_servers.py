"""Which GitHub server a host is, and which token is that server's."""

import os
import re
import subprocess
from contextlib import suppress
from typing import NamedTuple

from adapters.sources.web import parse_url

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
