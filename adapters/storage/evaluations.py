"""The folder that holds what has been learnt, and paid for, about one file of cases."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from adapters.storage.files import replace_file
from adapters.storage.home import open_home
from domain.errors import BurnishError
from domain.evaluation.cases import digest
from domain.evaluation.trials import Plan, Trial


class EvaluationFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, cases: Path) -> "EvaluationFolder":
        return cls(open_home() / "evaluations" / digest(str(cases.resolve())))

    @classmethod
    def latest(cls) -> "EvaluationFolder | None":
        plans = (open_home() / "evaluations").glob("*/plan.json")
        newest = max(plans, key=lambda plan: plan.stat().st_mtime, default=None)
        return cls(newest.parent) if newest else None

    @contextmanager
    def held(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / "lock").acquire(blocking=False)
        except Timeout as error:
            raise BurnishError('these cases are being run already; see "burnish eval report"') from error
        with lock:
            yield

    def plan(self) -> Plan | None:
        file = self.path / "plan.json"
        return Plan.model_validate_json(file.read_bytes()) if file.exists() else None

    def save_plan(self, plan: Plan) -> None:
        replace_file(self.path / "plan.json", plan.model_dump_json())

    def trials(self) -> dict[str, Trial]:
        return {file.stem: Trial.model_validate_json(file.read_bytes()) for file in self.path.glob("trials/*.json")}

    def save_trial(self, key: str, trial: Trial) -> None:
        replace_file(self.path / "trials" / f"{key}.json", trial.model_dump_json(indent=2))

    def keys_with_a_repository(self) -> list[str]:
        return [folder.name for folder in self.path.glob("repositories/*")]

    def repository(self, key: str) -> Path:
        """Its name says nothing of the case, since commands can see it."""
        return self.path / "repositories" / key
