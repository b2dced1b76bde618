"""Reviewing each case and having it judged, within one budget. Every step is stored before the next is taken."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from adapters.git.case_repository import BASE_BRANCH, make_case_repository, remove_case_repository
from adapters.models.faults import ModelFault, NeedsUser, Transient
from adapters.models.providers import Providers
from adapters.storage.evaluations import EvaluationFolder
from adapters.storage.runs import RunStore
from client.evaluation.judge import Judge
from client.evaluation.planning import choose_judge, read_cases, read_configurations
from client.following import Follower
from client.lookup import runs_in
from client.starting.review import start_review
from client.steering import resume
from domain.errors import BurnishError
from domain.evaluation.scoring import Report, report_of
from domain.evaluation.trials import JUDGE_MODEL, Plan, Seat, Trial
from domain.review.details import ReviewResult
from domain.run import Status
from domain.run.spend import dollars

_CASES_BEFORE_ESTIMATE = 3


class Halted(BurnishError):
    """The user must act, and then the same command goes on."""

    exit_code = Status.PAUSED.exit_code


class Headway(NamedTuple):
    done: int
    total: int
    case: str
    spent: float
    estimate: float | None
    """For the whole evaluation, once enough cases are done to say."""


class Evaluation:
    def __init__(
        self,
        cases: Path,
        budget: float,
        configurations: Sequence[Path] = (),
        *,
        repeats: int = 1,
        limit: int | None = None,
        judge: str | None = None,
        judge_provider: str | None = None,
    ) -> None:
        if not 0 < budget < float("inf"):
            raise BurnishError("--budget is not valid: it should be a number greater than 0")
        judge = judge or JUDGE_MODEL
        self.budget, self.folder = budget, EvaluationFolder.of(cases)
        self.plan = Plan(
            cases=read_cases(cases)[:limit],
            configurations=read_configurations(configurations),
            repeats=repeats,
            judge=judge,
        )
        self._judge = Judge(Providers(), choose_judge(judge, judge_provider))
        self._trials: dict[str, Trial] = {}

    def run(self, show: Callable[[Headway], None] = lambda _: None) -> Report:
        # One event loop for all of the judge's calls, because its connections belong to the loop that opened them.
        with self.folder.held(), asyncio.Runner() as loop:
            self.folder.save_plan(self.plan)
            self._recover()
            to_do = [seat for seat in self.plan.seats if not seat.is_settled(self._trials[seat.key])]
            for number, seat in enumerate(to_do):
                show(self._headway(len(to_do) - number, seat.case.id))
                self._review(seat, self._trials[seat.key])
                loop.run(self._have_judged(seat, self._trials[seat.key]))
            show(self._headway(0, ""))
        return report_of(self.plan, self._trials)

    def _recover(self) -> None:
        """A run goes on spending when this command dies, even one that started just too late to be noted."""
        stored = self.folder.trials()
        for seat in self.plan.seats:
            trial, repository = stored.get(seat.key, Trial()), self.folder.repository(seat.key)
            if not trial.run and repository.exists():
                trial.run = _run_in(repository)
            if trial.run and not trial.has_ended:
                trial.review_usd = _cost_of(RunStore(trial.run))
            self._trials[seat.key] = trial

    def _review(self, seat: Seat, trial: Trial) -> None:
        if trial.has_ended or not (store := self._started(seat, trial)):
            return
        view = Follower(store).until_it_needs_the_user()
        trial.review_usd, trial.has_ended = _cost_of(store), not view.status.is_open
        if view.status in (Status.PASSED, Status.FAILED) and (review := ReviewResult.within(view.details)):
            trial.findings = review.findings
        elif trial.has_ended:
            trial.failure = f"{view.status}: {view.summary}"
        self.folder.save_trial(seat.key, trial)
        if not trial.has_ended:
            self._require_money()
            raise Halted(f"{store.id} is {view.status}: {view.summary} Then run this command again")
        remove_case_repository(self.folder.repository(seat.key))

    def _started(self, seat: Seat, trial: Trial) -> RunStore | None:
        """A case that cannot start has cost nothing, so the next `eval run` tries it again."""
        left = self._require_money()
        if trial.run:
            resume(store := RunStore(trial.run), budget=trial.review_usd + left)
            return store
        repository = self.folder.repository(seat.key)
        # With a network, a skeptic's commands could look the answer up.
        flags = seat.configuration.flags | {"budget": left, "base": BASE_BRANCH, "network": False}
        try:
            make_case_repository(seat.case, repository)
            store = start_review(repository, None, flags, fix=False, recall_dismissals=False).store
        except BurnishError as error:
            trial.failure = f"it did not start: {error}"
            self.folder.save_trial(seat.key, trial)
            if _run_in(repository):
                raise  # It may be spending after all.
            remove_case_repository(repository)
            return None
        trial.run, trial.failure = store.id, ""
        self.folder.save_trial(seat.key, trial)
        return store

    async def _have_judged(self, seat: Seat, trial: Trial) -> None:
        if trial.run is None or trial.findings is None:
            return

        try:
            trial.judgements[seat.judgement_key] = await self._judge.pairs(
                RunStore(trial.run), seat.case.expected, trial.findings, self._require_money, trial.judge_charges.append
            )
            trial.failure = ""
        except (NeedsUser, Transient) as fault:
            raise Halted(f"the judge cannot be asked ({fault}); mend that, and run this command again") from fault
        except ModelFault as fault:
            trial.failure = f"the judge gave no answer: {fault}"
        finally:
            self.folder.save_trial(seat.key, trial)

    def _spent(self) -> float:
        return sum(trial.cost_usd for trial in self._trials.values())

    def _require_money(self) -> float:
        if (spent := self._spent()) >= self.budget:
            raise Halted(
                f"the budget of {dollars(self.budget)} is used up ({dollars(spent)} spent); "
                'run this again with a larger --budget to go on, or see "burnish eval report"'
            )
        return self.budget - spent

    def _headway(self, left: int, case: str) -> Headway:
        total, costs = len(self._trials), [trial.cost_usd for trial in self._trials.values() if trial.has_ended]
        can_tell = len(costs) >= _CASES_BEFORE_ESTIMATE * total / len(self.plan.cases)
        return Headway(total - left, total, case, self._spent(), sum(costs) / len(costs) * total if can_tell else None)


def _run_in(repository: Path) -> str | None:
    return next((run.id for run in runs_in(None) if run.record.origin.root == repository), None)


def _cost_of(store: RunStore) -> float:
    charges = store.spending().charges
    if unpriced := next((charge.model for charge in charges if charge.cost_usd is None), None):
        raise BurnishError(f"{store.id} used {unpriced}, whose price is unknown, so the budget cannot be kept")
    return sum(charge.cost_usd or 0 for charge in charges)
