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
from burnish.core.messages import Message, tool_calls
from burnish.core.progress import Status
from burnish.core.record import repository_name
from burnish.core.spend import dollars
from burnish.errors import BurnishError, ToolError
from burnish.evals.cases import BASE_BRANCH, Case, make_case_repository, read_cases, remove_case_repository
from burnish.evals.planning import choose_judge, read_configurations, reviewing_models
from burnish.evals.scoring import Report, report_of
from burnish.evals.trials import (
    JUDGE_MODEL,
    Account,
    EvaluationFolder,
    Pair,
    Pairs,
    Plan,
    Slot,
    Trial,
    review_cost,
    run_in,
)
from burnish.git.checkout import Checkout
from burnish.providers.backend import Meter, one_request
from burnish.providers.faults import ModelFault, NeedsUser, Transient, Unparsable
from burnish.providers.routing import Providers
from burnish.runs.start.preflight import provider_facts
from burnish.runs.start.review import start_review
from burnish.runs.steering import Follower, resume
from burnish.runs.trust import Untrusted
from burnish.settings import load_settings
from burnish.store.runs import RunStore
from burnish.workflows.review_loop.finding import Entry
from burnish.workflows.review_loop.record import ReviewResult

_TRIES = 5
_LONGEST_WAIT_SECONDS = 30
_CASES_BEFORE_ESTIMATE = 3
_ABOUT_COMMANDS = ("Isolation", "Setup", "Build", "Warning")


class Halted(BurnishError):
    """The user must act, and then the same command goes on."""

    exit_code = Status.PAUSED.exit_code


class EvalProgress(NamedTuple):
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
        self._providers = Providers()
        self._keys = {slot.key for slot in self.plan.slots}

    def facts(self) -> Iterator[tuple[str, str]]:
        plan = self.plan
        names = ", ".join(one.name for one in plan.configurations)
        yield "Reviews", f"{len(plan.slots):,}, of {count(len(plan.cases), 'case')}, with {names}"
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
        show: Callable[[EvalProgress], None] = lambda _: None,
        tell: Callable[[str, str], None] = lambda _label, _text: None,
    ) -> Report:
        """`tell` gets the facts that are known only on the way, each as often as it holds."""
        # One event loop for all of the judge's calls, because its connections belong to the loop that opened them.
        with self.folder.held(), asyncio.Runner() as loop:
            self.folder.save_plan(self.plan)
            self._account, self._tell = Account(self.folder), tell
            trials = self._account.trials
            to_do = [slot for slot in self.plan.slots if not slot.is_settled(trials[slot.key])]
            self._account.hold_back(but_for=[slot.key for slot in to_do[:1]])
            if unused := self._account.spent(but_for=self._keys):
                tell("Earlier", f"{dollars(unused)} of the budget went on reviews with other settings or cases")
            for number, slot in enumerate(to_do):
                show(self._progress(len(to_do) - number, slot.case.id))
                self._review(slot, trials[slot.key])
                loop.run(self._have_judged(slot, trials[slot.key]))
            show(self._progress(0, ""))
        return report_of(self.plan, trials)

    def _review(self, slot: Slot, trial: Trial) -> None:
        if trial.has_ended or not (store := self._started(slot, trial)):
            return
        view = Follower(store).until_it_needs_the_user()
        trial.review_usd, trial.has_ended = review_cost(store), not view.status.is_open
        if view.status in (Status.PASSED, Status.FAILED) and (review := ReviewResult.of(view)):
            trial.note_findings(review.findings)
        elif trial.has_ended:
            trial.failure = f"{view.status}: {view.summary}"
        self.folder.save_trial(slot.key, trial)
        if not trial.has_ended:
            self._require_money()
            raise Halted(f"{store.id} is {view.status}: {view.summary} Then run this command again")
        remove_case_repository(self.folder.repository(slot.key))

    def _started(self, slot: Slot, trial: Trial) -> RunStore | None:
        """A case that cannot start has cost nothing, so the next `eval run` tries it again."""
        left = self._require_money()
        if trial.run:
            max_tokens = load_settings(slot.configuration.flags, None).max_tokens
            resume(store := RunStore(trial.run), budget=trial.review_usd + left, max_tokens=max_tokens)
            return store
        repository = self.folder.repository(slot.key)
        # With a network, a skeptic's commands could look the answer up.
        flags = slot.configuration.flags | {"budget": left, "base": BASE_BRANCH, "network": False}
        flags["install"], source = "never", Path(slot.case.repo)
        answers = [self._cases, *(Path(case.repo) for case in self.plan.cases if case.repo.startswith("/"))]
        flags["hidden"] = [*load_settings(flags, None).hidden, *map(str, dict.fromkeys(answers))]
        try:
            make_case_repository(slot.case, repository)
            is_here = (source / ".git").exists()
            flags["trusted_as"] = repository_name(Checkout.containing(source).git_dir) if is_here else ""
            started = start_review(repository, None, flags, fix=False, is_a_case=True)
        except Untrusted as refusal:
            remove_case_repository(repository)
            remedy = f'run "burnish trust --repo {source} --base {slot.case.base}"'
            raise Untrusted(refusal.request, remedy if flags["trusted_as"] else "put it in a --config file") from None
        except BurnishError as error:
            trial.failure = f"it did not start: {error}"
            self.folder.save_trial(slot.key, trial)
            if run_in(repository):
                raise  # It may be spending after all.
            remove_case_repository(repository)
            return None
        trial.run, trial.failure = started.store.id, ""
        self.folder.save_trial(slot.key, trial)
        for label, text in started.facts:
            if label in _ABOUT_COMMANDS:
                self._tell(label, text)
        return started.store

    async def _have_judged(self, slot: Slot, trial: Trial) -> None:
        if trial.run is None or trial.findings is None:
            return
        try:
            trial.judgements[slot.judgement_key] = await self._pairs(slot.case, trial, trial.run, trial.findings)
            trial.failure = ""
        except (NeedsUser, Transient) as fault:
            raise Halted(f"the judge cannot be asked ({fault}); mend that, and run this command again") from fault
        except ModelFault as fault:
            trial.failure = f"the judge gave no answer: {fault}"
        finally:
            self.folder.save_trial(slot.key, trial)

    async def _pairs(self, case: Case, trial: Trial, run: str, findings: list[Entry]) -> list[Pair]:
        """Or a ModelFault: a judge that did not answer has not said that nothing matches."""
        if not case.expected or not findings:
            return []
        known = {f"K{number}": fault for number, fault in enumerate(case.expected, start=1)}
        prompt = render_blocks(RunStore(run), "prompts/judge.md", {"faults": known, "findings": findings})
        tool = {"name": Pairs.tool, "description": inspect.getdoc(Pairs), "input_schema": Pairs.model_json_schema()}
        request, tries = one_request(prompt["system"], prompt["request"], tool), 0
        ids = SubmissionContext({"faults": list(known), "findings": [entry.id for entry in findings]})
        while True:
            self._require_money()
            meter, tries = Meter(), tries + 1
            try:
                return _submitted(await self._providers.ask(self._judges_model, request, meter), ids)
            except (Transient, Unparsable) as fault:
                if tries == _TRIES:
                    raise
                wait = fault.wait(tries, _LONGEST_WAIT_SECONDS) if isinstance(fault, Transient) else 0
            finally:
                if charge := meter.charge("judge", self._judges_model, self._providers):
                    trial.judge_charges.append(charge)
            await asyncio.sleep(wait)

    def _require_money(self) -> float:
        if (spent := self._account.spent()) >= self.budget:
            raise Halted(
                f"the budget of {dollars(self.budget)} is used up ({dollars(spent)} spent); "
                'run this again with a larger --budget to go on, or see "burnish eval report"'
            )
        return self.budget - spent

    def _progress(self, left: int, case: str) -> EvalProgress:
        total, trials = len(self._keys), self._account.trials
        costs = [trials[key].cost_usd for key in self._keys if trials[key].has_ended]
        can_tell = len(costs) >= _CASES_BEFORE_ESTIMATE * total / len(self.plan.cases)
        estimate = sum(costs) / len(costs) * total + self._account.spent(but_for=self._keys) if can_tell else None
        return EvalProgress(total - left, total, case, self._account.spent(), estimate)


def _submitted(reply: Message, ids: SubmissionContext) -> list[Pair]:
    calls = [call for call in tool_calls(reply) if call["name"] == Pairs.tool]
    if reply["stop_reason"] == "refusal":
        raise ModelFault("it refused")
    if reply["stop_reason"] != "tool_use" or not calls:
        raise Unparsable(f"it did not call {Pairs.tool}")
    try:
        return [pair for call in calls for pair in Pairs.from_call(call["input"]).accept(ids).pairs]
    except (ValidationError, ToolError) as error:
        raise Unparsable(str(error)) from error


def evaluation_report(cases: Path | None) -> Report:
    folder = EvaluationFolder.of(cases) if cases else EvaluationFolder.latest()
    if not folder or not (plan := folder.plan()):
        raise BurnishError(f'there are no results yet; run "burnish eval run {cases or "CASES"} --budget USD"')
    return report_of(plan, folder.trials())
