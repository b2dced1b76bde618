"""The variables that a command sees, and the secrets that it and its output must not show."""

import os
import pwd
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from burnish.core.settings import KINDS, Settings

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH(?!OR)|AUTHORIZATION|COOKIE|PRIVATE|WEBHOOK|HEADERS"
    r"|(^|_)(PASS|PAT|DSN|JWT)($|_)|_PWD$|_SESSION(_|$)|CONNECTION_?STRING",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"://[^/\s]*:[^/\s]+@|^(sk-|ghp_|gho_|github_pat_|xox[abp]-|AKIA)")
_NOT_THEIRS = ("ANTHROPIC_", "CLAUDE_", "TEMPORAL_", "OTEL_", "BURNISH_", "GIT_", "JIRA_", "DBUS_")
_OF_THE_DESKTOP = re.compile(r"SSH_|XDG_|XAUTH|GNOME_|KDE_|GPG_|.*SESSION_(ID|KEY)$")
_SECRET_WORD = r"(?:token|secret|passw|passphrase|credential|auth|key|header)[\w-]*"

_UNATTENDED = {
    "CI": "1",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    # Bytecode is checked by size and whole seconds, so it can outlive a quick edit.
    "PYTHONDONTWRITEBYTECODE": "1",
    # Or .NET makes a sparse file of terabytes, which is over the limit on what a command writes.
    "DOTNET_EnableWriteXorExecute": "0",
}


_provider_keys = {name for kind in KINDS.values() for name in kind.key_variables}
"""A key's variable may be called anything. A process learns more from each settings that it reads, and forgets none."""


def hide_keys_of(settings: Settings) -> None:
    _provider_keys.update(one.api_key_env for one in settings.providers.values() if one.api_key_env)


def _is_secret(name: str, value: str) -> bool:
    return name in _provider_keys or bool(_SECRET_NAME.search(name) or _SECRET_VALUE.search(value))


def command_environment(passed_through: Sequence[str]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in passed_through or not (name.startswith(_NOT_THEIRS) or _is_secret(name, value))
    }
    return kept | _UNATTENDED


def withheld_variables(passed_through: Sequence[str], output: str) -> list[str]:
    """Those that a project's tests could miss, beginning with any that the output names."""
    withheld = os.environ.keys() - command_environment(passed_through).keys()
    likely = {name for name in withheld - _provider_keys if not name.startswith(_NOT_THEIRS)}
    names = [name for name in withheld if name in output or (name in likely and not _OF_THE_DESKTOP.match(name))]
    return sorted(names, key=lambda name: (name not in output, name))


def home_variables(env: Mapping[str, str], home: Path, scratch: Path, moving: Collection[str]) -> dict[str, str]:
    """For a command with a home folder of its own, out of which the `moving` variables would lead it."""
    kept = {name: value for name, value in env.items() if name not in (*moving, "XDG_RUNTIME_DIR", "TMP", "TEMP")}
    kept |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache"), "TMPDIR": str(scratch)}
    with suppress(KeyError):  # Java reads neither variable, and mentions the one that it does read at every start.
        if pwd.getpwuid(os.getuid()).pw_dir == str(home):
            return kept
    java = f'{env.get("JAVA_TOOL_OPTIONS", "")} "-Duser.home={home}" "-Djava.io.tmpdir={scratch}"'
    return kept | {"JAVA_TOOL_OPTIONS": java.strip()}


def without_credentials(configuration: str, *, is_xml: bool) -> str:
    """Also without git's includes and signing, which need files that commands do not see."""
    text = re.sub(r"(?<=://)(?!git@)[^/\s]+@|(?<=/)t/[\w-]{20,}/", "", redact(configuration))
    if is_xml:
        return re.sub(rf"(?is)<(servers|[\w.-]*{_SECRET_WORD})>.*?</\1>", "", text)
    return re.sub(rf"(?im)^(.*{_SECRET_WORD}[\"']?[ \t=:]|[ \t]*(path|gpgsign)[ \t]*=).*\n?", "", text)


def notify_environment(settings: Settings) -> dict[str, str]:
    """The user's own command has the user's variables, but none that pays for a model."""
    names = {settings.provider, *(role.provider for role in settings.roles.values())}
    kinds = {settings.providers[name].kind if name in settings.providers else name for name in filter(None, names)}
    hidden = _provider_keys.union(*(KINDS[kind].identity_variables for kind in kinds if kind in KINDS))
    return {
        name: value
        for name, value in os.environ.items()
        if name not in hidden and not name.startswith(("ANTHROPIC_", "OPENAI_"))
    }


def redact(text: str) -> str:
    for name, value in os.environ.items():
        # A short value, a plain word or a path is a setting, and blanking it would garble the output.
        is_setting = name not in _provider_keys and re.fullmatch(r"[a-z]{,15}|/.*", value)
        if len(value) >= 8 and _is_secret(name, value) and not is_setting:
            text = text.replace(value, f"[{name}]")
    return text


def needs_no_proxy(url: str) -> bool:
    from urllib.request import proxy_bypass  # Slow to load, and most commands call no model.

    address = urlsplit(url)
    is_loopback = re.fullmatch(r"(.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|::1", address.hostname or "")
    return bool(is_loopback or proxy_bypass(address.netloc.rpartition("@")[2]))
