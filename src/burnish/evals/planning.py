"""What an evaluation is to do. Whatever can be refused is refused here, before anything is paid for."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from burnish.core.settings import RoleSettings, Settings
from burnish.documents import read_document
from burnish.errors import BurnishError
from burnish.evals.cases import digest
from burnish.evals.trials import Configuration
from burnish.providers.choice import ModelChoice, choose_model, distinct
from burnish.providers.pricing import has_price
from burnish.providers.routing import require_ready
from burnish.sandbox.execution import can_confine
from burnish.settings import load_settings, read_settings_file
from burnish.workflows.review_loop.agents import FIXER, MATCHER, REVIEWER, SKEPTIC

_SET_BY_EVAL = {"budget", "base", "network"}
_ROLES = (REVIEWER.name, MATCHER.name, SKEPTIC.name)
_NEVER_THE_CASES = (
    *("model", "fallback_model", "effort", "max_turns", "max_output_tokens", "context_window"),
    *("max_tokens", "max_concurrent_calls", "max_retry_wait", "stream_timeout"),
)
_SHAPING_A_REVIEW = (
    *("preset", "reviewers", "lenses", "engine", "min_severity", "generated", "diff_part_bytes"),
    *("verify", "setup", "build", "workdir", "green_start", "command_timeout", "copy", "protected"),
    *("sandbox", "ports", "pass_env"),
)
"""Besides its models."""


def read_configurations(files: Sequence[Path], *, baseline: bool = False) -> list[Configuration]:
    """With no file, there is one: the user's settings as they are."""
    configurations = [_configuration(file) for file in files] or [_configuration(None)]
    configurations += [baseline_beside(configurations[0])] if baseline else []
    for place, one in enumerate(configurations):
        for other in configurations[:place]:
            if one.name == other.name:
                raise BurnishError(f'two configurations would be called "{one.name}"; rename one of the files')
            if one.key == other.key:
                raise BurnishError(f"{one.name} and {other.name} are the same settings; to run one again, use --repeat")
    return configurations


def baseline_beside(other: Configuration) -> Configuration:
    """With the same model, and the whole change for one agent."""
    settings = load_settings(other.flags, None)
    if not (settings.task_queue or can_confine(settings)):
        raise BurnishError('the baseline has only a shell, and there is no sandbox for one; see "burnish doctor"')
    flags = other.flags | {"is_baseline": True, "diff_part_bytes": 10**9}
    return Configuration(name="baseline", flags=flags, key=digest("baseline", other.key))


def _configuration(file: Path | None) -> Configuration:
    given = read_settings_file(file) if file else {}
    if refused := sorted(_SET_BY_EVAL & set(given)):
        raise BurnishError(f'{file} sets "{refused[0]}", which an evaluation sets for each review; remove it')
    given |= _files_beside(file, Settings.model_validate(given)) if file else {}
    settings = load_settings(given, None)
    choices = reviewing_models(settings).values()
    _require_prices(choices)
    if not settings.task_queue:
        require_ready(choices)
    flags = given | {"inherited": _models_and_limits(settings)}
    return Configuration(name=file.stem if file else "default", flags=flags, key=_key(settings, given))


def reviewing_models(settings: Settings) -> dict[str, ModelChoice]:
    return {role: choose_model(settings, role) for role in _ROLES}


def _models_and_limits(settings: Settings) -> dict[str, Any]:
    """Inherited, since that outranks a case's burnish.toml even where it says "none", which no flag can say."""
    roles = {role: dict(settings.roles.get(role, RoleSettings())) for role in (*_ROLES, FIXER.name)}
    return {name: getattr(settings, name) for name in _NEVER_THE_CASES} | {"roles": roles}


def _key(settings: Settings, given: Collection[str]) -> str:
    models = [
        (settings.for_role(role).model_dump(), one.provider.model_dump(), one.max_output_tokens, one.context_window)
        for role, one in reviewing_models(settings).items()
    ]
    # Where a value is given matters too, even if it is the default: only these two places outrank a case's own.
    values = settings.model_dump(mode="json")
    others = {
        name: (values[name], name in given or bool(os.environ.get(f"BURNISH_{name.upper()}")))
        for name in _SHAPING_A_REVIEW
    }
    return digest(models, others, _own_texts(settings))


def _files_beside(file: Path, given: Settings) -> dict[str, object]:
    """A lens or an engine that is being tried out is in no case's repository."""

    def located(name: str) -> str:
        beside, is_path = file.parent / name, "/" in name or name.endswith(".md")
        return str(beside.resolve()) if is_path and beside.exists() else name

    named = {"lenses": [*map(located, given.lenses)], "engine": given.engine and located(given.engine)}
    return {setting: value for setting, value in named.items() if value}


def _own_texts(settings: Settings) -> list[str]:
    """To reword a lens or an engine is to make another configuration."""
    named = (Path(name).expanduser() for name in (*settings.lenses, settings.engine or ""))
    files = [file for path in named if path.is_absolute() for file in (path, *sorted(path.rglob("*.md")))]
    return [read_document(file, "file", may_be_empty=True) for file in files if file.is_file()]


def choose_judge(model: str, provider: str | None) -> ModelChoice:
    if not model.strip():
        raise BurnishError("--judge is empty; name a model")
    choice = choose_model(load_settings({"model": model, "provider": provider}, None), "judge")
    choice = replace(choice, effort=None, fallback_model=None)
    _require_prices([choice], f", or name a model that {choice.provider_name} serves with --judge")
    require_ready([choice])
    return choice


def _require_prices(choices: Iterable[ModelChoice], or_else: str = "") -> None:
    for choice in distinct(choices):
        if not has_price(choice):
            raise BurnishError(
                f"the price of {choice.model} is unknown, so no budget could hold; set it in [prices]{or_else}"
            )
