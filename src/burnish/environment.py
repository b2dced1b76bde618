"""The variables that a command sees, and the values that its output must not show."""

import os
import re
from collections.abc import Sequence

from burnish.core.settings import KINDS, Settings

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH(?!OR)|AUTHORIZATION|COOKIE|PRIVATE|WEBHOOK|HEADERS"
    r"|(^|_)(PASS|PAT|DSN|JWT)($|_)|_PWD$|_SESSION(_|$)|CONNECTION_?STRING",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"://[^/\s]*:[^/\s]+@|^(sk-|ghp_|gho_|github_pat_|xox[abp]-|AKIA)")
_NOT_THEIRS = ("ANTHROPIC_", "CLAUDE_", "TEMPORAL_", "OTEL_", "BURNISH_", "GIT_", "JIRA_", "DBUS_")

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
