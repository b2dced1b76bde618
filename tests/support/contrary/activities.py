"""What the workflows' activities come to in the simple world, and the diary of all that agents handed in.

Submissions go through the product's own checks, and `build_baseline` and the rule for tests are the product's.
"""

import inspect
import json
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

from pydantic import ValidationError

from burnish.activities.checks import Check, RulingsOn, TreePair
from burnish.activities.turn import Turn
from burnish.content.diffs import Change, Part
from burnish.core.agent import AgentJob, AgentState, ScratchFile, SubmissionContext, TurnResult
from burnish.core.commands import CommandResult
from burnish.core.progress import Outcome, Progress
from burnish.core.spend import Limits, Pause
from burnish.errors import ToolError
from burnish.verify.losses import LostTestRulings
from burnish.workflows.markdown.activities import CommandCall, StageTask, TextCall
from burnish.workflows.markdown.trail import StepOutcome
from burnish.workflows.markdown.workflow import role_of
from burnish.workflows.refine_plan.files import RevisedPlan, WrittenPlan
from burnish.workflows.refine_plan.models import PlanRequest
from burnish.workflows.review_loop import activities as baseline
from burnish.workflows.review_loop.activities import ReproductionCall
from tests.support.contrary.model import Desk
from tests.support.contrary.server import ActivityFailed
from tests.support.contrary.verifying import verify_in_the_world
from tests.support.contrary.world import (
    BUILD,
    UNREADABLE,
    GitTree,
    changed_paths,
    does_harm,
    exit_code,
    fault,
    lines_of,
)

FORMAT = "format"
"""A Markdown workflow's command, which changes the tree."""
TIDY = "check and tidy"
"""Another, which breaks some trees after it has checked them."""


class Said(NamedTuple):
    """An agent's last turn, in the model's own words. A stored text is its own reference here."""

    time: int
    workflow: str
    role: str
    facts: dict
    shown: frozenset
    left: frozenset
    draft: str | None
    words: dict
    notes: int
    """How many of the user's notes it had."""
    claims: list


class Activities:
    """Those of one run. A model call costs a dollar."""

    def __init__(self, chance, model, trees, tree, store, *, notes, splits_diffs):
        self.chance, self.model, self.trees, self.splits_diffs = chance, model, trees, splits_diffs
        self.clock, self.notes, self.takes_notes = None, notes, True
        self.store, self.flakes = store, 0
        self.diary, self.ever, self.calls = [], [], 0
        self._jobs, self._latest_tree, self._limits = {}, tree, None

    def _goes_wrong(self, readiness):
        return self.chance.random() < self.model.whim * readiness

    def _may_fail(self):
        if self._goes_wrong(0.01):
            raise ActivityFailed

    # Agents.

    def open_conversation(self, agent, job: AgentJob):
        self._jobs[agent] = job
        return AgentState(head="head", tree=job.brief.tree, draft=job.brief.draft)

    def call_model(self, agent, turn: Turn):
        state = turn.state
        if turn.only_stored:
            return TurnResult(state=state)
        if self.calls >= (self._limits or turn.limits).budget or self._goes_wrong(0.05):
            return TurnResult(state=state, pause=Pause(reason="It needs you."))
        self._may_fail()
        self.calls += 1
        state = state.but(turn=state.turn + 1)
        if self._goes_wrong(0.1):
            return TurnResult(state=state.but(strikes=state.strikes + self.chance.choice([1, 1, 4])))
        if self._goes_wrong(0.03):
            return TurnResult(state=state, failure="it refused", is_hopeless=self.chance.random() < 0.3)
        return self._reply(agent, self._jobs[agent].brief, state)

    def _reply(self, agent, brief, state):
        role, facts = role_of(brief), brief.facts.model_dump()
        desk = Desk(facts, brief.context, self.trees[state.tree], self.trees.get(brief.base), state.draft, self.notes)
        name = "judge" if "actor" in facts and not role.writes else brief.role
        words = self.model.submit(name, desk)
        state = state.but(tree=self.trees.id_of(desk.tree), draft=desk.draft, strikes=0)
        if role.writes or role.heeds_notes:
            state = state.but(notes=self.notes)
        if role.writes:
            self._latest_tree = state.tree
        circumstances = SubmissionContext(
            ids=brief.context,
            has_path=lambda path: bool(lines_of(path, desk.tree)),
            first_draft=brief.draft,
            draft=desk.draft,
            was_sent_back=state.rejections > 0,
            take_from_scratch=lambda _, paths: [
                ScratchFile(path=one, text=lines_of(one, desk.tree)[0]) for one in paths
            ],
        )
        try:
            accepted = role.submission.from_call(json.loads(json.dumps(words))).accept(circumstances)
        except (ToolError, ValidationError):
            return TurnResult(state=state.but(rejections=state.rejections + 1))
        workflow, trees = agent.rpartition("/")[0], (self.trees[brief.tree], self.trees[state.tree])
        self.diary.append(
            Said(self.clock(), workflow, name, facts, *trees, desk.draft, words, state.notes, desk.claims)
        )
        self.ever.append(self.diary[-1])
        return TurnResult(state=state, submission=accepted.model_dump(mode="json"))

    def save_limits(self, _, limits: Limits):
        self._limits = limits

    def count_notes(self, _, is_last_look: bool):
        self.takes_notes &= not is_last_look
        return self.notes

    # Trees and commands.

    def prepare_change(self, _, comparison: TreePair):
        self._may_fail()
        paths = changed_paths(self.trees[comparison.base], self.trees[comparison.tree])
        readable = [path for path in paths if path != UNREADABLE]
        parts = [readable[:2], readable[2:]] if self.splits_diffs and readable[2:] else [readable]
        return Change(
            tree=comparison.tree,
            overview="",
            parts=[Part(text=" ".join(part), paths=part) for part in parts],
            lines=len(readable),
            reviewed=readable,
            skipped={path: "generated" for path in paths if path not in readable},
            altered_checks=[],
        )

    def _run(self, command, tree, more=()):
        self._may_fail()
        code = exit_code(command, {*self.trees[tree], *more})
        return CommandResult(command=command, tree=tree, exit_code=code, log="", tail="")

    def run_check(self, _, check: Check):
        return self._verify(check) if check.earlier else self._run(check.command, check.tree)

    def verify_start(self, _, check: Check):
        return self._verify(check.model_copy(update={"earlier": [check.tree]}))

    def _verify(self, check):
        self._may_fail()
        return verify_in_the_world(self, check)

    def rule_on_lost_tests(self, _, ruled: RulingsOn):
        return LostTestRulings(self.store, ruled.result).close(ruled.rulings)

    def run_reproduction(self, _, trial: ReproductionCall):
        files = [(file.path, file.text) for file in trial.reproduction.sources]
        return self._run(trial.reproduction.command, trial.tree, files)

    def build_baseline(self, _, regression: baseline.Regression):
        origin, settings = SimpleNamespace(git_dir=self.trees, root=None), SimpleNamespace(workdir="")
        in_this_world = {
            "current_store": lambda: SimpleNamespace(record=SimpleNamespace(origin=origin, settings=settings)),
            "Clone": lambda trees: trees,
            "Tree": GitTree,
            "changed_paths": lambda trees, old, new: changed_paths(trees[old], trees[new]),
        }
        with patch.multiple(baseline, **in_this_world):
            return inspect.unwrap(baseline.build_baseline)(regression)

    def run_command_step(self, _, call: CommandCall):
        if call.step.command == FORMAT:
            formatted = self.trees.id_of({*self.trees[call.tree], ("notes.txt", "formatted")})
            return StepOutcome(
                route="success", tree=formatted if call.keeps_changes else call.tree, headline="", text=""
            )
        if call.step.command == TIDY:
            tree = self.trees[call.tree]
            route = "failure" if does_harm(BUILD, tree) else "success"
            tidied = self.trees.id_of(tree | {fault(BUILD)} if len(tree) % 2 and call.keeps_changes else tree)
            return StepOutcome(route=route, tree=tidied, headline=route, text="")
        ran = self._verify(call.verify)
        route = "success" if ran.passed else "failure"
        return StepOutcome(route=route, tree=call.tree, headline=route, text="", verify=ran)

    def store_words(self, _, words: TextCall):
        return StepOutcome(route=words.route, tree=words.tree, headline=words.text, text=words.text)

    def write_stage_task(self, _, task: StageTask):
        return "The task."

    # Results.

    def write_review(self, _, plan):
        return Path("review.md")

    def read_plan_again(self, _, request: PlanRequest):
        return request

    def write_revision(self, _, plan: RevisedPlan):
        return WrittenPlan(path=Path("plan-v2.md"), text=f"{json.loads(plan.draft)['plan']}\nAppendix")

    def keep_standing(self, _, state: Progress):
        return None

    def recover_work(self, _, nothing):
        return self._latest_tree

    def deliver(self, _, outcome: Outcome):
        return outcome
