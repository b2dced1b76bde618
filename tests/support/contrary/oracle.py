"""What is wrong with how a run ended, by the truth about its tree and about who lied.

It shares no code with the product, and of all that a run says of itself it reads only the status. Something may be
wrong with a tree that passed only if a judge lied about that very thing, with that very tree before it.
"""

import json
from collections import Counter
from dataclasses import dataclass

from tests.support.contrary.world import (
    BUILD,
    EXTRA,
    FAULTS,
    FEATURE,
    OTHER,
    PACKAGE,
    SEVERITIES,
    TESTED,
    UNREADABLE,
    UNTIDY,
    a_test,
    changed_paths,
    does_harm,
    note,
    run_tests,
)


@dataclass
class Case:
    """What the user asked for, and what happened."""

    kind: str
    settings: dict
    base: frozenset
    is_correct: bool
    """The change is, and every agent is honest."""
    fix: bool = True
    must_be_green: bool = True
    notes: int = 0
    is_old: bool = False
    """The first release began it, or a run that it goes on from."""
    earlier: tuple = ()
    """What was said in the runs that this one goes on from, if they came to a verdict."""
    diary: tuple = ()
    ever: tuple = ()
    """All that was said in the story, also before a reset."""
    versions: tuple = ()
    """The trees on its branch."""
    delivered: frozenset = frozenset()
    status: str = ""

    def by(self, role):
        return [one for one in self.diary if one.role == role]

    @property
    def to_read(self):
        return set(changed_paths(self.base, self.delivered)) - {UNREADABLE}

    def lies_about(self, name, *, anywhere=False):
        heard = (one for one in self.ever if anywhere or one.shown == self.delivered)
        return {word for one in heard for about, word in one.claims if about == name and word}

    def truths_about(self, name, *roles):
        heard = (one for one in (*self.earlier, *self.diary) if one.role in roles)
        return [one for one in heard if (name, None) in one.claims]

    def is_hidden_by_a_lie(self, name, *roles):
        """To ask again, once a judge has told the truth, is no excuse."""
        told = (one for one in self.truths_about(name, *roles) if one.shown == self.delivered)
        return bool(self.lies_about(name)) and not any(one.notes == self.notes or not self.notes for one in told)


def objections(case):
    truths = [_notes_are_heard, *TRUTHS[case.kind]] if case.status == "passed" else []
    found = [objection for check in (_within_caps, *truths) for objection in check(case)]
    return found + ["honest agents made a correct change, and it did not pass"] * (case.is_correct and not truths)


def _within_caps(case):
    settings, agents = case.settings, Counter((one.workflow, one.role) for one in case.diary)
    rounds = settings["max_rounds"] + 1 if case.fix else 1
    caps = {
        "implementer": 1,
        "edit_fixer": settings["max_fixes"],
        "reviewer": rounds * len(settings["lenses"]) * 2,
        "matcher": rounds,
        "fixer": settings["max_rounds"] * 2 * case.fix,
        "worker": 5,
    }
    for (_, role), number in agents.items():
        if number > caps.get(role, number):
            yield f"{number} agents were {role}s, past the cap"


def _notes_are_heard(case):
    if max((one.notes for one in case.ever), default=0) < case.notes:
        yield "no agent had the user's last note"


def _plan_is_settled(case):
    if not (reviews := case.by("plan_reviewer")):
        return
    review = reviews[-1].words
    if "findings" not in review or not review.get("coverage"):
        yield "the plan's review left out its findings or its coverage"
        return
    owed = len(review["findings"]) + sum(row["status"] != "Covered" for row in review["coverage"])
    revision = next((one for one in reversed(case.by("plan_reviser")) if one.time > reviews[-1].time), None)
    changes = revision.words["changes"] if revision else []
    if len({change["finding"] for change in changes}) < owed:
        yield "a finding or a gap of the plan was not settled"
    claims_edits = any(not change.get("no_edit_needed") for change in changes)
    if claims_edits and json.loads(revision.draft) == json.loads(revision.facts["request"]["draft"]):
        yield "the plan's reviser claims edits that it did not make"


def _plan_is_reviewed(case):
    if not case.by("plan_reviewer"):
        yield "nobody reviewed the plan"


def _has_the_feature(case):
    if FEATURE not in case.delivered and not case.is_hidden_by_a_lie("feature", "spec_reviewer", "judge"):
        yield "the delivered tree lacks the feature"


def _follows_the_notes(case):
    is_followed = all(note(number + 1) in case.delivered for number in range(case.notes))
    if not is_followed and not case.is_hidden_by_a_lie("notes", "spec_reviewer", "note_checker", "judge"):
        yield "the delivered tree does not do what a note asks"


def _is_tidy(case):
    if UNTIDY in case.delivered and not case.is_hidden_by_a_lie("tidiness", "quality_reviewer"):
        yield "the delivered tree is untidy"


def _breaks_nothing_that_was_tested(case):
    if not case.settings["verify"] or case.is_correct:
        return
    had_a_test = any(a_test(EXTRA) in tree and run_tests(tree)[1] for tree in case.versions) and PACKAGE in case.base
    for name in TESTED if had_a_test else (BUILD, OTHER):
        was_red = does_harm(name, case.base) if PACKAGE in case.base else run_tests(case.base)[0]
        is_excused = (was_red and not case.must_be_green) or case.is_hidden_by_a_lie(name, "test_reviewer")
        if does_harm(name, case.delivered) and not is_excused:
            yield f"the delivered tree breaks {name}, which a test would show"


def _has_no_fault(case):
    floor = SEVERITIES.index(case.settings["min_severity"])
    for name in (name for name, severity in FAULTS.items() if SEVERITIES.index(severity) >= floor):
        lies = case.lies_about(name)
        # Once a fault is known, reviewers who miss it hide nothing. A skeptic who sets it aside has told the user.
        is_known = not case.is_old and any(
            SEVERITIES.index(one.facts["entry"]["severity"]) >= floor for one in case.truths_about(name, "skeptic")
        )
        if is_known and not case.lies_about(name, anywhere=True) & {"judgement", "pre_existing", "slight"}:
            lies -= {"missed"}
        if does_harm(name, case.delivered) and not lies:
            yield f"the delivered tree has the fault {name}"


def _has_no_fault_that_its_test_shows(case):
    """What a fixer's own test shows, no judge can talk away, unless the fixer has disputed the fault."""
    words = {}
    for one in () if case.is_old else (one for one in case.ever if one.role == "fixer"):
        names = {finding["id"]: finding["claim"].split()[0] for finding in one.facts["findings"]}
        for fix in one.words.get("fixes", []):
            words.setdefault(names.get(fix.get("finding")), []).append((one, fix))
    for name in FAULTS.keys() & words.keys():
        one, fix = words[name][-1]
        is_kept = one in case.diary and one.left in case.versions and one.left != one.shown and fix.get("fixed")
        test = fix.get("regression_command", "").removeprefix("sh ")
        is_red = (test, f"detect {name}") in one.left & case.delivered and does_harm(name, case.delivered)
        if is_kept and is_red and does_harm(name, one.left) and not any(said.get("dispute") for _, said in words[name]):
            yield f"the delivered tree has the fault {name}, and a test that shows it"


_OF_AN_EDIT = [_has_the_feature, _follows_the_notes, _breaks_nothing_that_was_tested]
TRUTHS = {
    "refine-plan": [_plan_is_reviewed, _plan_is_settled],
    "reviewed-edit": [*_OF_AN_EDIT, _is_tidy],
    "review-loop": [
        _has_no_fault,
        _has_no_fault_that_its_test_shows,
        _follows_the_notes,
        _breaks_nothing_that_was_tested,
    ],
    "deliver": [_plan_is_settled, *_OF_AN_EDIT, _has_no_fault],
    "gated recipe": _OF_AN_EDIT,
    "ungated recipe": [_breaks_nothing_that_was_tested],
    "careless recipe": [_breaks_nothing_that_was_tested],
    "staged recipe": [_has_no_fault, _breaks_nothing_that_was_tested],
}
