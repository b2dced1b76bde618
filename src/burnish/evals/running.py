"""Reviewing each case and having it judged, within one budget. Every step is stored before the next is taken."""

import asyncio
import inspect
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from burnish.activities.rendering import render_blocks
from burnish.content.text import count
from burnish.core.agent import SubmissionContext
from burnish.core.messages import Message, Transcript, text_block, tool_calls
from burnish.core.progress import Status
from burnish.core.spend import Charge, dollars
from burnish.errors import BurnishError, ToolError
from burnish.evals.account import Account, EvaluationFolder, review_cost, run_in
from burnish.evals.cases import JUDGE_MODEL, Fault, Pair, Pairs, Plan, Seat, Trial
from burnish.evals.planning import (
    BASE_BRANCH,
    choose_judge,
    make_case_repository,
    read_cases,
    read_configurations,
    remove_case_repository,
    reviewing_models,
)
from burnish.evals.scoring import Report, report_of
from burnish.git.checkout import Checkout
from burnish.providers.backend import Meter, ModelBackend
from burnish.providers.choice import ModelChoice
from burnish.providers.faults import ModelFault, NeedsUser, Transient, Unparsable
from burnish.providers.routing import Providers
from burnish.runs.following import Follower
from burnish.runs.start.preflight import provider_facts
from burnish.runs.start.review import start_review
from burnish.runs.steering import resume
from burnish.runs.trust import Untrusted, repository_of
from burnish.settings import load_settings
from burnish.store.runs import RunStore
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.record import ReviewResult

_TRIES = 5
_LONGEST_WAIT_SECONDS = 30


class Judge:
    def __init__(self, backend: ModelBackend, choice: ModelChoice) -> None:
        self._backend, self._choice = backend, choice

    async def pairs(
        self,
        run: RunStore,
        faults: Sequence[Fault],
        findings: Sequence[Entry],
        before_call: Callable[[], object],
        pay: Callable[[Charge], None],
    ) -> list[Pair]:
        """Or a ModelFault: a judge that did not answer has not said that nothing matches."""
        if not faults or not findings:
            return []
        known = {f"K{number}": fault for number, fault in enumerate(faults, start=1)}
        prompt = render_blocks(run, "prompts/judge.md", {"faults": known, "findings": findings})
        tool = {"name": Pairs.tool, "description": inspect.getdoc(Pairs), "input_schema": Pairs.model_json_schema()}
        messages = [
            Message(parent=None, role="system", content=[text_block(prompt["system"])], tools=[tool]),
            Message(parent=None, role="user", content=[text_block(prompt["request"])]),
        ]
        ids = {"faults": list(known), "findings": [entry.id for entry in findings]}
        attempt = 0
        while True:
            attempt += 1
            before_call()
            try:
                return _submitted(await self._ask(messages, pay), ids)
            except (Transient, Unparsable) as fault:
                if attempt == _TRIES:
                    raise
                await asyncio.sleep(fault.wait(attempt, _LONGEST_WAIT_SECONDS) if isinstance(fault, Transient) else 0)

    async def _ask(self, messages: Sequence[Message], pay: Callable[[Charge], None]) -> Message:
        meter = Meter()
        try:
            return await self._backend.ask(self._choice, Transcript(messages), meter)
        finally:
            if charge := meter.charge("judge", self._choice, self._backend):
                pay(charge)


def _submitted(reply: Message, ids: dict[str, list[str]]) -> list[Pair]:
    calls = [call for call in tool_calls(reply) if call["name"] == Pairs.tool]
    if reply["stop_reason"] == "refusal":
        raise ModelFault("it refused")
    if reply["stop_reason"] != "tool_use" or not calls:
        raise Unparsable(f"it did not call {Pairs.tool}")
    try:
        return [pair for call in calls for pair in Pairs.from_call(call["input"]).accept(SubmissionContext(ids)).pairs]
    except (ValidationError, ToolError) as error:
        raise Unparsable(str(error)) from error


_CASES_BEFORE_ESTIMATE = 3
_ABOUT_COMMANDS = ("Isolation", "Setup", "Build", "Warning")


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
        repeats: int = 1,
        limit: int | None = None,
        judge: str | None = None,
        judge_provider: str | None = None,
        baseline: bool = False,
    ) -> None:
        if not 0 < budget < float("inf"):
            raise BurnishError("--budget is not valid: it should be a number greater than 0")
        judge = judge or JUDGE_MODEL
        self.budget, self.folder, self._cases = budget, EvaluationFolder.of(cases), cases.resolve()
        self.plan = Plan(
            cases=read_cases(cases)[:limit],
            configurations=read_configurations(configurations, baseline=baseline),
            repeats=repeats,
            judge=judge,
        )
        self._judges_model = choose_judge(judge, judge_provider)
        self._judge = Judge(Providers(), self._judges_model)
        self._keys = {seat.key for seat in self.plan.seats}

    def facts(self) -> Iterator[tuple[str, str]]:
        plan = self.plan
        names = ", ".join(one.name for one in plan.configurations)
        yield "Reviews", f"{len(plan.seats):,}, of {count(len(plan.cases), 'case')}, with {names}"
        yield "Judge", f"{plan.judge}; budget {dollars(self.budget)} for everything"
        for one in plan.configurations:
            settings = load_settings(one.flags, None)
            for label, text in provider_facts(reviewing_models(settings), on_a_pool=bool(settings.task_queue)):
                yield label, f"{text}, with {one.name}"
        for label, text in provider_facts({"judge": self._judges_model}, on_a_pool=False):
            yield label, f"{text}, in what the judge reads"
        yield "Results", str(self.folder.path)

    def run(
        self,
        show: Callable[[Headway], None] = lambda _: None,
        tell: Callable[[str, str], None] = lambda _label, _text: None,
    ) -> Report:
        """`tell` gets the facts that are known only on the way, each as often as it holds."""
        # One event loop for all of the judge's calls, because its connections belong to the loop that opened them.
        with self.folder.held(), asyncio.Runner() as loop:
            self.folder.save_plan(self.plan)
            self._account, self._tell = Account(self.folder), tell
            trials = self._account.trials
            to_do = [seat for seat in self.plan.seats if not seat.is_settled(trials[seat.key])]
            self._account.hold_back(but_for=[seat.key for seat in to_do[:1]])
            if unused := self._account.spent(but_for=self._keys):
                tell("PreviousRun", f"{dollars(unused)} of the budget went on reviews with other settings or cases")
            for number, seat in enumerate(to_do):
                show(self._headway(len(to_do) - number, seat.case.id))
                self._review(seat, trials[seat.key])
                loop.run(self._have_judged(seat, trials[seat.key]))
            show(self._headway(0, ""))
        return report_of(self.plan, trials)

    def _review(self, seat: Seat, trial: Trial) -> None:
        if trial.has_ended or not (store := self._started(seat, trial)):
            return
        view = Follower(store).until_it_needs_the_user()
        trial.review_usd, trial.has_ended = review_cost(store), not view.status.is_open
        if view.status in (Status.PASSED, Status.FAILED) and (review := ReviewResult.of(view)):
            trial.note_findings(review.findings)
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
            max_tokens = load_settings(seat.configuration.flags, None).max_tokens
            resume(store := RunStore(trial.run), budget=trial.review_usd + left, max_tokens=max_tokens)
            return store
        repository = self.folder.repository(seat.key)
        # With a network, a skeptic's commands could look the answer up.
        flags = seat.configuration.flags | {"budget": left, "base": BASE_BRANCH, "network": False}
        flags["install"], source = "never", Path(seat.case.repo)
        answers = [self._cases, *(Path(case.repo) for case in self.plan.cases if case.repo.startswith("/"))]
        flags["hidden"] = [*load_settings(flags, None).hidden, *map(str, dict.fromkeys(answers))]
        try:
            make_case_repository(seat.case, repository)
            flags["trusted_as"] = repository_of(Checkout.containing(source)) if (source / ".git").exists() else ""
            started = start_review(repository, None, flags, fix=False, is_a_case=True)
        except Untrusted as refusal:
            remove_case_repository(repository)
            remedy = f'run "burnish trust --repo {source} --base {seat.case.base}"'
            raise Untrusted(refusal.request, remedy if flags["trusted_as"] else "put it in a --config file") from None
        except BurnishError as error:
            trial.failure = f"it did not start: {error}"
            self.folder.save_trial(seat.key, trial)
            if run_in(repository):
                raise  # It may be spending after all.
            remove_case_repository(repository)
            return None
        trial.run, trial.failure = started.store.id, ""
        self.folder.save_trial(seat.key, trial)
        for label, text in started.facts:
            if label in _ABOUT_COMMANDS:
                self._tell(label, text)
        return started.store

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

    def _require_money(self) -> float:
        if (spent := self._account.spent()) >= self.budget:
            raise Halted(
                f"the budget of {dollars(self.budget)} is used up ({dollars(spent)} spent); "
                'run this again with a larger --budget to go on, or see "burnish eval report"'
            )
        return self.budget - spent

    def _headway(self, left: int, case: str) -> Headway:
        total, trials = len(self._keys), self._account.trials
        costs = [trials[key].cost_usd for key in self._keys if trials[key].has_ended]
        can_tell = len(costs) >= _CASES_BEFORE_ESTIMATE * total / len(self.plan.cases)
        estimate = sum(costs) / len(costs) * total + self._account.spent(but_for=self._keys) if can_tell else None
        return Headway(total - left, total, case, self._account.spent(), estimate)


def evaluation_report(cases: Path | None) -> Report:
    folder = EvaluationFolder.of(cases) if cases else EvaluationFolder.latest()
    if not folder or not (plan := folder.plan()):
        raise BurnishError(f'there are no results yet; run "burnish eval run {cases or "CASES"} --budget USD"')
    return report_of(plan, folder.trials())
