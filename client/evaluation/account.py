"""What has been spent on a file of cases, under whichever settings."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from adapters.models.backend import Tokens
from adapters.models.pricing import cost_of
from adapters.storage.evaluations import EvaluationFolder
from adapters.storage.runs import RunStore
from client.lookup import runs_in
from client.settings import load_settings
from domain.errors import BurnishError
from domain.evaluation.trials import Trial
from domain.models import choose_model
from domain.run.spend import Charge, Limits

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
