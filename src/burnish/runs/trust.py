"""The user's trust in the settings by which a repository gets the network, ignored files or more money."""

import json
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from burnish.core.record import repository_name
from burnish.core.settings import Settings
from burnish.core.spend import TOKEN_GUARD
from burnish.errors import BurnishError
from burnish.git.command import GitError
from burnish.git.rule_files import RuleFiles
from burnish.providers.pricing import has_price
from burnish.runs.lookup import open_checkout
from burnish.settings import REPOSITORY_FILE, configured_layers, load_settings
from burnish.store.home import open_home, write_once
from burnish.workflows.registry import choices_for

_REASONS = {
    "setup": "it runs with the network",
    "copy": "commands, and so the model, can read those ignored files",
    "budget": "that is above your own budget",
    "max_tokens": "that is the only limit on a model whose price is unknown",
}


class TrustRequest(NamedTuple):
    repository: str
    values: dict[str, Any]

    @classmethod
    def of(cls, files: RuleFiles) -> "TrustRequest":
        """What the repository's file asks for, beyond the user's own settings."""
        layers = configured_layers(files)
        from_file = layers.pop(REPOSITORY_FILE)
        own = {name: value for layer in reversed(layers.values()) for name, value in layer.items()}
        asked, own = (_values(own | layer) for layer in (from_file, {}))
        values = {name: asked[name] for name in ("setup", "copy") if asked[name] and asked[name] != own[name]}
        limits = {"budget": own["budget"], "max_tokens": own["max_tokens"] or TOKEN_GUARD}
        values |= {name: asked[name] for name, limit in limits.items() if (asked[name] or 0) > limit}
        return cls(repository_name(files.checkout.git_dir), values)

    @property
    def lines(self) -> list[str]:
        return [f"{name} = {json.dumps(value)} ({_REASONS[name]})" for name, value in self.values.items()]

    def grant(self) -> None:
        for name in self.values:
            write_once(self.marker(name), "")

    def marker(self, name: str) -> Path:
        digest = sha256(json.dumps([self.repository, name, self.values[name]]).encode()).hexdigest()
        return open_home() / "trusted" / digest


class Untrusted(BurnishError):
    def __init__(self, request: TrustRequest, remedy: str) -> None:
        super().__init__(
            f"{REPOSITORY_FILE} needs your trust for {' and '.join(request.lines)}; if you agree, {remedy}"
        )
        self.request = request


def _values(layer: Mapping[str, Any]) -> dict[str, Any]:
    return Settings.model_validate({name: layer[name] for name in _REASONS if name in layer}).model_dump(mode="json")


def trust(folder: Path, base: str | None = None) -> TrustRequest:
    """Only on the user's own word. With a base, for the file as that has it."""
    checkout, tree, empty = open_checkout(folder), None, None
    if base:
        checkout.clone.sync(checkout.git)
        try:
            tree, empty = checkout.clone.tree_of(checkout.commit(base) or base), checkout.clone.tree_of(None)
        except GitError as error:
            raise BurnishError(f"{base} is no commit of this repository; check --base") from error
    files = RuleFiles(checkout, tree, empty)
    load_settings({}, files)
    (request := TrustRequest.of(files)).grant()
    return request


def require_trust(
    settings: Settings,
    files: RuleFiles,
    flags: Mapping[str, Any],
    *,
    earlier: Settings | None = None,
    runs_commands: bool = True,
) -> None:
    """For what is in force on the file's word alone, and was not in the `earlier` run.

    Among the flags, `asks_for_trust` is how to ask the user, and `trusted_as` the repository that this is a copy of.
    """
    request = TrustRequest.of(files)
    request = request._replace(repository=flags.get("trusted_as", request.repository))
    now, before = (one.model_dump(mode="json") if one else {} for one in (settings, earlier))

    def matters(name: str) -> bool:
        if name == "max_tokens":
            return not all(map(has_price, choices_for(settings).values()))
        return runs_commands or name == "budget"

    values = {
        name: value
        for name, value in request.values.items()
        if now[name] == value != before.get(name) and flags.get(name) is None and not request.marker(name).exists()
        if matters(name)
    }
    if not (request := request._replace(values=values)).values:
        return
    if not (callable(ask := flags.get("asks_for_trust")) and ask(request)):
        base = f" --base {files.base.id}" if files.base and files.consult(REPOSITORY_FILE) else ""
        raise Untrusted(request, f'run "burnish trust{base}"')
    request.grant()
