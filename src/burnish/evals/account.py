"""What has been learnt, and paid for, about one file of cases."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from burnish.core.spend import Charge, Limits
from burnish.errors import BurnishError
from burnish.evals.cases import Plan, Trial, digest
from burnish.providers.backend import Tokens
from burnish.providers.choice import choose_model
from burnish.providers.pricing import cost_of
from burnish.runs.lookup import runs_in
from burnish.settings import load_settings
from burnish.store.home import open_home, replace_file
from burnish.store.runs import RunStore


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


_NOTHING = 1e-9
"""A budget must be above zero."""


class Account:
    """Every trial in the folder counts, or a change of settings would be a new budget."""

    def __init__(self, folder: EvaluationFolder) -> None:
        self.trials = defaultdict(Trial, folder.trials())
        for key in folder.keys_with_a_repository():  # Its run may have started just too late to be noted.
            self.trials[key].run = self.trials[key].run or run_in(folder.repository(key))

    def spent(self, but_for: Collection[str] = ()) -> float:
        for key, store in self._open_runs().items():  # A run goes on spending when the command dies.
            self.trials[key].review_usd = review_cost(store)
        return sum(trial.cost_usd for key, trial in self.trials.items() if key not in but_for)

    def hold_back(self, but_for: Collection[str]) -> None:
        """Each open run was given all that was left, so only one may move. The others pause at their next call."""
        for key, store in self._open_runs().items():
            if key not in but_for:
                limits = store.limits() or Limits.at_start(store.record.settings)
                store.save_limits(limits.model_copy(update={"budget": review_cost(store) or _NOTHING}))

    def _open_runs(self) -> dict[str, RunStore]:
        stores = {key: RunStore(trial.run) for key, trial in self.trials.items() if trial.run and not trial.has_ended}
        return {key: store for key, store in stores.items() if store.exists}


def run_in(repository: Path) -> str | None:
    return next((run.id for run in runs_in(None) if run.record.origin.root == repository), None)


def review_cost(store: RunStore) -> float:
    return sum(_priced_now(store, one) if one.cost_usd is None else one.cost_usd for one in store.spending().charges)


def _priced_now(store: RunStore, charge: Charge) -> float:
    """A pool's worker may not know a price that is known here."""
    choice = choose_model(store.record.settings, charge.role)
    choice = replace(choice, model=charge.model or choice.model, prices=load_settings({}, None).prices)
    tokens = Tokens(
        input=charge.input_tokens,
        cache_write=charge.cache_write_tokens,
        cache_read=charge.cache_read_tokens,
        output=charge.output_tokens,
    )
    if (cost := cost_of(choice, tokens)) is None:
        raise BurnishError(
            f"{store.id} used {choice.model}, whose price is unknown, so the budget cannot be kept; "
            "set it in [prices] in your own config"
        )
    return cost
