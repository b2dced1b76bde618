"""An evaluation's trials, each one review of one case: their order, what they found, and what they have cost."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from burnish.core.agent import ModelInput, Said, Submission, SubmissionContext
from burnish.core.spend import Charge, Limits
from burnish.errors import BurnishError
from burnish.evals.cases import Case, digest
from burnish.providers.backend import Tokens
from burnish.providers.choice import choose_model
from burnish.providers.pricing import cost_of
from burnish.runs.lookup import runs_in
from burnish.settings import load_settings
from burnish.store.home import open_home, replace_file
from burnish.store.runs import RunStore
from burnish.workflows.review_loop.finding import Entry

JUDGE_MODEL = "claude-sonnet-5-5"
"""Figures hold only for one judge, so this does not follow the default model."""


class Pair(ModelInput):
    fault: Said = Field(description="The id of a known fault, such as K1.")
    finding: Said = Field(description="The id of a finding that reports it, such as F1.")


class Pairs(Submission):
    """Name each finding that reports a known fault. An empty list is a good answer when it is true."""

    tool = "submit_pairs"
    pairs: list[Pair]

    def accept(self, context: SubmissionContext) -> Self:
        context.require_known((pair.fault for pair in self.pairs), "faults")
        context.require_known(pair.finding for pair in self.pairs)
        return self


class Configuration(BaseModel, frozen=True):
    name: str
    flags: dict[str, Any]
    key: str
    """Stands for the settings that can change what a review finds."""


class Trial(BaseModel):
    """What is kept, so that a restart goes on from it."""

    run: str | None = None
    findings: list[Entry] | None = None
    """None until the run has given a verdict."""
    failure: str = ""
    """Why there is no verdict."""
    has_ended: bool = False
    review_usd: float = 0
    judge_charges: list[Charge] = []
    judgements: dict[str, list[Pair]] = {}
    """By the judge, and the faults that it was shown."""

    def note_findings(self, ledger: list[Entry]) -> None:
        """A verify command that fails is no reviewer's catch, nor a reviewer's mistake."""
        self.findings = [entry for entry in ledger if entry.is_arguable]

    @property
    def judge_usd(self) -> float:
        return sum(charge.cost_usd or 0 for charge in self.judge_charges)

    @property
    def cost_usd(self) -> float:
        return self.review_usd + self.judge_usd


class Slot(BaseModel, frozen=True):
    """The place of one trial in an evaluation."""

    case: Case
    configuration: Configuration
    repeat: int
    judge: str

    @property
    def key(self) -> str:
        return digest(self.case.change_key, self.configuration.key, self.repeat)

    @property
    def judgement_key(self) -> str:
        return digest(self.judge, [fault.model_dump() for fault in self.case.expected])

    def pairs_in(self, trial: Trial) -> list[Pair] | None:
        """None if there is no verdict, or none that this judge has labelled."""
        return trial.judgements.get(self.judgement_key)

    def is_settled(self, trial: Trial) -> bool:
        """A review that ended with no verdict is not tried again, which would pay twice and count only the luckier."""
        return trial.has_ended and (trial.findings is None or self.pairs_in(trial) is not None)


class Plan(BaseModel, frozen=True):
    cases: list[Case]
    configurations: list[Configuration]
    repeats: int
    judge: str

    @property
    def slots(self) -> list[Slot]:
        """Case by case, so that configurations can be compared wherever the money runs out.

        They take turns to go first, because the first pays for a prompt cache that the others may read.
        """
        slots: list[Slot] = []
        order = self.configurations
        for case in self.cases:
            order = order if case.is_control or not slots else [*order[1:], order[0]]
            for repeat in range(self.repeats):
                slots += [Slot(case=case, configuration=one, repeat=repeat, judge=self.judge) for one in order]
        return slots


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

    def repository(self, key: str) -> Path:
        """Its name says nothing of the case, since commands can see it."""
        return self.path / "repositories" / key


_NOTHING = 1e-9
"""A budget must be above zero."""


class Account:
    """Every trial in the folder counts, or a change of settings would be a new budget."""

    def __init__(self, folder: EvaluationFolder) -> None:
        self.trials = defaultdict(Trial, folder.trials())
        for repository in folder.path.glob("repositories/*"):  # Its run may have started just too late to be noted.
            trial = self.trials[repository.name]
            trial.run = trial.run or run_in(repository)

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
