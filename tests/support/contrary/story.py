"""One seed's story: a user starts a run, pauses, steers, cancels and resets it, and goes on with further runs."""

from collections import Counter
from dataclasses import replace
from random import Random
from typing import NamedTuple

from burnish.core.progress import Outcome, Progress
from burnish.core.record import THIS_RELEASE, Release, RunContext
from burnish.core.settings import Settings
from burnish.core.spend import Limits
from burnish.workflows.review_loop.ledger import Ledger
from burnish.workflows.review_loop.record import ReviewResult
from tests.support.contrary import requests
from tests.support.contrary.activities import Activities
from tests.support.contrary.model import ContraryModel, break_and_cheat, correct_change, first_change
from tests.support.contrary.oracle import TRUTHS, Case, objections
from tests.support.contrary.server import Server
from tests.support.contrary.verifying import Store
from tests.support.contrary.world import BUILD, FAULTS, FEATURE, OTHER, PACKAGE, VERIFY, Trees, a_test, fault, guard

_KINDS = [*TRUTHS, "review-loop", "review-loop", "review-loop", "deliver"]
_JUDGES = "reviewer", "skeptic", "judge", "test_reviewer", "spec_reviewer", "note_checker"
_MOST_STEPS = 20_000
_VERDICTS = "passed", "failed"


class Start(NamedTuple):
    workflow: str
    request: object
    first_tree: str
    """Of its chain."""
    tree: str
    notes_read: int = 0
    release: Release = THIS_RELEASE


class Story:
    def __init__(self, seed):
        self.seed, self.chance, self.trees = seed, Random(seed), Trees()
        whim = self.chance.choice([0, 0.05, 0.15, 0.15, 0.3, 0.3])
        self.model = ContraryModel(self.chance, whim, has_honest_judges=self._happens(0.4))
        if whim and (mood := Random(f"mood {seed}")).random() < 0.25:  # A contest of who tires first.
            self.model.is_stubborn, self.model.whim = True, 0.02
            self.model.tiring = {role for role in _JUDGES if mood.random() < 0.7}
        self.chain = []
        self.objections, self.tally, self.cases = [], Counter(), []
        self._play()

    def _happens(self, likelihood):
        return self.chance.random() < likelihood

    def _settings(self, *, verifies):
        dry_rounds = self.chance.choice([1, 1, 2])
        return {
            "verify": VERIFY if verifies else None,
            "lenses": self.chance.choice([["correctness"], ["correctness"], ["correctness", "security"]]),
            "dry_rounds": dry_rounds,
            "max_rounds": dry_rounds + self.chance.randrange(1, 4),
            "min_severity": self.chance.choice(["minor", "minor", "major"]),
            "max_fixes": self.chance.randrange(1, 4),
            "fix_verify": self.chance.randrange(2),
            "max_concurrent_calls": self.chance.choice([1, 8]),
        }

    def _play(self):
        kind = self.chance.choice(_KINDS)
        is_correct = not self.model.whim and kind != "careless recipe"
        is_red = self._happens(0.3) if kind == "review-loop" else self._happens(0.1) and not is_correct
        tests = [PACKAGE, a_test(BUILD), a_test(OTHER)] * self._happens(0.8)
        base = frozenset({("app.py", "the app"), *tests, *[fault(BUILD)] * is_red})
        self.model.correct_change = correct_change(self.chance, base) if is_correct else None
        settings = self._settings(verifies=kind != "review-loop" or self._happens(0.6))
        case, tree = Case(kind, settings, base, is_correct), base
        if kind == "review-loop":
            tree = self.model.correct_change or base | first_change(self.chance, base)
            if self._happens(0.3) and not is_correct:
                tree = break_and_cheat(self.chance, base | {FEATURE} if self.model.is_stubborn else tree)
            case.fix, case.must_be_green = self._happens(0.8), False
            workflow, request = "ReviewLoop", requests.review(settings, self.trees.id_of(base), fix=case.fix)
        else:
            workflow, request = requests.first_request(kind, settings, self.trees.id_of(base))
        first = self.trees.id_of(tree)
        release = Release.FIRST if workflow != "Recipe" and self._happens(0.1) else THIS_RELEASE
        run, case.is_old = Start(workflow, request, first, first, release=release), release is Release.FIRST
        outcome = self._run(case, run)
        while (
            len(self.cases) < 3
            and self._happens(0.9 if self.model.is_stubborn else 0.55)
            and not (self.objections or is_correct)
        ):
            if run.workflow == "ReviewLoop" and outcome.tree == run.request.base:
                break  # The change is undone, and there is nothing to go on with.
            go_on = self._review_after if case.to_read and self._happens(0.6) else self._continue
            case, run = go_on(case, run, outcome)
            outcome = self._run(case, run)

    def _continue(self, earlier, run, outcome):
        self.tally["continued"] += 1
        case = replace(earlier, fix=True, notes=earlier.notes + self._happens(0.3))
        case.earlier = (*earlier.earlier, *earlier.diary) if earlier.status in _VERDICTS else earlier.earlier
        request = requests.continuation(run, outcome, case.settings, case.notes)
        return case, Start(run.workflow, request, run.first_tree, outcome.tree, outcome.notes_read)

    def _tree_to_review(self, earlier, its_first_tree):
        """The earlier run's branch, the branch that it reviewed, or one that the user has edited."""
        name = self.chance.choice([*FAULTS])
        edited = earlier.delivered ^ {self.chance.choice([fault(name), guard(name), ("notes.txt", "by hand")])}
        tree = self.chance.choice([earlier.delivered, its_first_tree, edited])
        return tree if replace(earlier, delivered=tree).to_read else earlier.delivered

    def _review_after(self, earlier, run, outcome):
        """As `review-loop --after` does."""
        self.tally["reviewed after"] += 1
        tree = self.trees.id_of(self._tree_to_review(earlier, self.trees[run.tree]))
        settings, result = self._settings(verifies=earlier.settings["verify"]), ReviewResult.of(outcome)
        ledger = Ledger(floor=settings["min_severity"], entries=result.ledger_for_later(outcome.tree) if result else [])
        ledger.carry_over(tree_changed=tree != outcome.tree)
        case = replace(earlier, kind="review-loop", settings=settings, fix=self._happens(0.6), notes=0)
        heard = (*earlier.earlier, *earlier.diary) if result and earlier.status in _VERDICTS else ()
        case.earlier, case.versions, self.chain = tuple(one for one in heard if one.role == "skeptic"), (), []
        terms = {"fix": case.fix, "must_be_green": case.must_be_green, "findings": ledger.entries}
        return case, Start("ReviewLoop", requests.review(settings, self.trees.id_of(case.base), **terms), tree, tree)

    def _run(self, case, run):
        name, budget = f"run-{len(self.cases) + 1}", self.chance.choice([4, 12, 500])
        context = RunContext(
            id=name,
            settings=Settings(**case.settings),
            limits=Limits(budget=budget),
            **{field: getattr(run, field) for field in ("first_tree", "tree", "notes_read", "release")},
        )
        store = Store(name, self.trees, run.first_tree, self.chain)
        self.chain = [*self.chain, store]
        activities = Activities(
            self.chance, self.model, self.trees, run.tree, store, notes=case.notes, splits_diffs=self._happens(0.2)
        )
        self.tally["by the first rules"] += run.release is Release.FIRST
        self.cases.append(case)
        activities.flakes, activities.ever, versions = (
            case.is_correct and self._happens(0.3),
            [*case.ever],
            case.versions,
        )
        with Server(self.chance, activities) as server:
            activities.clock = lambda: server.time
            server.start(name, run.workflow, context, run.request)
            user = User(self, server, activities, budget, may_tell=case.fix and run.release is not Release.FIRST)
            while True:
                user.see_it_through()
                outcome = server.result(Outcome)
                store.commits = outcome.commits
                case.versions = (
                    *versions,
                    *(self.trees[tree] for tree in (run.tree, *(one.tree for one in outcome.commits))),
                )
                self._judge(case, outcome, activities)
                if case.is_correct or not self._happens(0.15):
                    return outcome
                user.reset()

    def _judge(self, case, outcome, activities):
        """A branch is made of the commits."""
        case.delivered, case.status, case.notes = case.versions[-1], outcome.status.value, activities.notes
        case.diary, case.ever = tuple(activities.diary), tuple(activities.ever)
        self.objections += [f"{case.kind}, run {len(self.cases)}: {one}" for one in objections(case)]
        self.tally.update([case.status, f"{case.kind} {case.status}", *["correct, and honest"] * case.is_correct])


class User:
    """Steps in when a run needs it, and now and then when it does not."""

    def __init__(self, story, server, activities, budget, *, may_tell):
        self.chance, self.tally, self.objections = story.chance, story.tally, story.objections
        self.server, self.activities, self.budget, self.may_tell = server, activities, budget, may_tell
        self.whim = bool(story.model.whim)

    def see_it_through(self):
        for _ in range(_MOST_STEPS):
            if not self.server.step():
                if not self.server.run.is_open:
                    break
                self._attend()
            elif self.chance.random() < 0.004 * self.whim and self.server.run.is_open:
                whims = [self._cancel, self._raise_the_budget, self._terminate_a_child, self.reset, *[self._tell] * 4]
                self.chance.choice(whims)()
        else:
            raise AssertionError("the run does not end")
        if self.activities.calls > self.budget:
            self.objections.append(f"{self.activities.calls} calls were made on a budget of {self.budget}")

    def _attend(self):
        progress = self.server.progress(Progress)
        assert progress.status.needs_user, f"the run says that it is {progress.status}, and nothing is happening"
        self.tally[progress.status.value] += 1
        if self.chance.random() < 0.05 * self.whim:
            self._cancel()
        elif progress.status == "paused":
            self._raise_the_budget()
        else:
            question = self.chance.choice(progress.details["questions"])
            options = question["options"] or ["In my own words"]
            answer = self.chance.choice(options) if self.whim else options[0]
            self.server.signal("answer", {"answers": {question["id"]: answer}})

    def _raise_the_budget(self):
        self.budget += self.chance.choice([3, 30])
        self.server.signal("resume", {"budget": self.budget})

    def _tell(self):
        if self.may_tell and self.activities.takes_notes:
            self.activities.notes += 1
            self.tally["told"] += 1

    def _cancel(self):
        if self.chance.random() < 0.5:
            self.server.signal("cancel")
        else:
            self.server.run.tell(cancel_workflow={})

    def _terminate_a_child(self):
        """What a stage knew is lost with it."""
        if children := self.server.run.family()[1:]:
            self.server.terminate(child := self.chance.choice(children))
            self.activities.diary = [said for said in self.activities.diary if said.workflow != child.name]

    def reset(self):
        if self.server.run.history:
            time = self.server.reset()
            self.activities.diary = [said for said in self.activities.diary if said.time < time]
            self.activities.takes_notes = True
            self.tally["reset"] += 1
