"""What an evaluation is to do. Whatever can be refused is refused here, before anything is paid for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from adapters.documents import read_document
from adapters.models.pricing import has_price
from adapters.models.readiness import require_ready
from client.settings import load_settings, read_settings_file
from domain.errors import BurnishError
from domain.evaluation.cases import CASES_BYTES, Case, digest, parse_cases
from domain.evaluation.trials import Configuration
from domain.models import ModelChoice, choices_for, choose_model, distinct
from domain.run.settings import Settings

_SET_BY_EVAL = {"budget", "base", "network"}
_NO_EFFECT_ON_FINDINGS = _SET_BY_EVAL | {
    "max_tokens",
    "prices",
    "max_concurrent_calls",
    "max_retry_wait",
    "stream_timeout",
    "notify",
    "task_queue",
    "ui_url",
}


def read_cases(file: Path) -> list[Case]:
    cases = parse_cases(read_document(file, "file of cases", limit=CASES_BYTES), str(file))
    return [
        case.model_copy(update={"repo": str(beside.resolve())})
        if (beside := file.parent / case.repo).is_dir()
        else case
        for case in cases
    ]


def read_configurations(files: Sequence[Path]) -> list[Configuration]:
    """With no file, there is one: the user's settings as they are."""
    configurations = [_configuration(file) for file in files] or [_configuration(None)]
    for place, one in enumerate(configurations):
        for other in configurations[:place]:
            if one.name == other.name:
                raise BurnishError(f'two configurations would be called "{one.name}"; rename one of the files')
            if one.key == other.key:
                raise BurnishError(f"{one.name} and {other.name} are the same settings; to run one again, use --repeat")
    return configurations


def _configuration(file: Path | None) -> Configuration:
    given = read_settings_file(file) if file else {}
    if refused := sorted(_SET_BY_EVAL & set(given)):
        raise BurnishError(f'{file} sets "{refused[0]}", which an evaluation sets for each review; remove it')
    given |= _files_beside(file, Settings.model_validate(given)) if file else {}
    settings = load_settings(given, None)
    choices = choices_for(settings, "ReviewLoop").values()
    _require_prices(choices)
    if not settings.task_queue:
        require_ready(choices)
    # As flags, the models outrank whichever a case's own burnish.toml names.
    models = settings.model_dump(mode="json", include={"model", "roles"}, exclude_none=True)
    telling = settings.model_dump(mode="json", exclude=_NO_EFFECT_ON_FINDINGS, exclude_defaults=True)
    key = digest(telling, models, _own_texts(settings))
    return Configuration(name=file.stem if file else "default", flags=given | models, key=key)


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
    _require_prices([choice])
    require_ready([choice])
    return choice


def _require_prices(choices: Iterable[ModelChoice]) -> None:
    for choice in distinct(choices):
        if not has_price(choice):
            raise BurnishError(f"the price of {choice.model} is unknown, so no budget could hold; set it in [prices]")
