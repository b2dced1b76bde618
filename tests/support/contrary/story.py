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
from tests.support.contrary.model import ContraryModel, first_faults
from tests.support.contrary.oracle import GATES, Case, objections
from tests.support.contrary.server import Server
from tests.support.contrary.world import BUILD, FAULTS, FEATURE, VERIFY, Trees, fault, guard

_KINDS = [*GATES, "review-loop", "review-loop", "review-loop", "deliver"]
_MOST_STEPS = 20_000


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
        whim = self.chance.choice([0.05, 0.15, 0.15, 0.3])
        self.model = ContraryModel(self.chance, whim, has_honest_judges=self._happens(0.4))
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
        base = frozenset({("app.py", "the app"), *([fault(BUILD)] if self._happens(0.15) else [])})
        settings = self._settings(verifies=kind != "review-loop" or self._happens(0.6))
        case, tree = Case(kind, settings, base, self.model.has_honest_judges), base
        if kind == "review-loop":
            tree = base | {FEATURE, *first_faults(self.chance), *([fault(BUILD)] if self._happens(0.25) else [])}
            case.fix, case.must_be_green = self._happens(0.8), False
            workflow, request = "ReviewLoop", requests.review(settings, self.trees.id_of(base), fix=case.fix)
        else:
            workflow, request = requests.first_request(kind, settings, self.trees.id_of(base))
        first = self.trees.id_of(tree)
        release = Release.FIRST if workflow != "Recipe" and self._happens(0.1) else THIS_RELEASE
        run = Start(workflow, request, first, first, release=release)
        outcome = self._run(case, run)
        while len(self.cases) < 3 and self._happens(0.55) and not self.objections:
            if run.workflow == "ReviewLoop" and outcome.tree == run.request.base:
                break  # The change is undone, and there is nothing to go on with.
            go_on = self._review_after if case.to_read and self._happens(0.6) else self._continue
            case, run = go_on(case, run, outcome)
            outcome = self._run(case, run)

    def _continue(self, earlier, run, outcome):
        self.tally["continued"] += 1
        case = replace(earlier, fix=True, notes=earlier.notes + self._happens(0.3))
        case.earlier = (*earlier.earlier, *earlier.diary)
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
        case.earlier = tuple(one._replace(notes=0) for one in (*earlier.earlier, *earlier.diary) if result)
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
        activities = Activities(
            self.chance, self.model, self.trees, run.tree, notes=case.notes, splits_diffs=self._happens(0.2)
        )
        self.tally["by the first rules"] += run.release is Release.FIRST
        self.cases.append(case)
        with Server(self.chance, activities) as server:
            activities.clock = lambda: server.time
            server.start(name, run.workflow, context, run.request)
            user = User(self, server, activities, budget, may_tell=case.fix and run.release is not Release.FIRST)
            while True:
                user.see_it_through()
                outcome = server.result(Outcome)
                self._judge(case, outcome, activities, run.tree)
                if not self._happens(0.15):
                    return outcome
                user.reset()

    def _judge(self, case, outcome, activities, first):
        """A branch is made of the commits."""
        case.delivered = self.trees[outcome.commits[-1].tree if outcome.commits else first]
        case.diary, case.commands, case.notes = tuple(activities.diary), tuple(activities.commands), activities.notes
        case.told = {"status": outcome.status, **outcome.details}
        self.objections += [f"{case.kind}, run {len(self.cases)}: {one}" for one in objections(case)]
        self.tally.update([outcome.status.value, f"{case.kind} {outcome.status.value}"])


class User:
    """Steps in when a run needs it, and now and then when it does not."""

    def __init__(self, story, server, activities, budget, *, may_tell):
        self.chance, self.tally, self.objections = story.chance, story.tally, story.objections
        self.server, self.activities, self.budget, self.may_tell = server, activities, budget, may_tell

    def see_it_through(self):
        for _ in range(_MOST_STEPS):
            if not self.server.step():
                if not self.server.run.is_open:
                    break
                self._attend()
            elif self.chance.random() < 0.004 and self.server.run.is_open:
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
        if self.chance.random() < 0.05:
            self._cancel()
        elif progress.status == "paused":
            self._raise_the_budget()
        else:
            question = self.chance.choice(progress.details["questions"])
            answer = self.chance.choice(question["options"] or ["In my own words"])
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
