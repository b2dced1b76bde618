"""What is wrong with how a run ended. It goes by the truth about each tree and by the models' own words.

It shares no code with the product, and reads neither the evidence nor the ledger that a run decided on.
"""

import json
from collections import Counter
from dataclasses import dataclass

from tests.support.contrary.model import named_in
from tests.support.contrary.world import (
    FAULTS,
    FEATURE,
    SEVERITIES,
    UNREADABLE,
    VERIFY,
    changed_paths,
    does_harm,
    exit_code,
)


@dataclass
class Case:
    """What the user asked for, and what happened."""

    kind: str
    settings: dict
    base: frozenset
    has_honest_judges: bool
    fix: bool = True
    must_be_green: bool = True
    notes: int = 0
    earlier: tuple = ()
    """What was said in the runs that this one goes on from."""
    diary: tuple = ()
    commands: tuple = ()
    delivered: frozenset = frozenset()
    told: dict = None
    """The run's JSON."""

    def by(self, role, *, on=None):
        return [one for one in self.diary if one.role == role and on in (None, one.shown)]

    @property
    def to_read(self):
        return set(changed_paths(self.base, self.delivered)) - {UNREADABLE}

    def counts(self, severity):
        return SEVERITIES.index(severity) >= SEVERITIES.index(self.settings["min_severity"])


def objections(case):
    gates = [_notes_are_read, *GATES[case.kind]] if case.told["status"] == "passed" else []
    return [objection for check in (_within_caps, _true_proofs, *gates) for objection in check(case)]


# Of any run.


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


def _true_proofs(case):
    for finding in case.told.get("findings", []):
        if finding["proved"] and does_harm(named_in(finding), case.delivered):
            yield f"{finding['id']} is called proved, and the delivered tree has its fault"


def _notes_are_read(case):
    if max((one.notes for one in (*case.earlier, *case.diary)), default=0) < case.notes:
        yield "no agent had the user's last note"


# Of a plan.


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


# Of an edit.


def _approved(case, role, word, notes=0):
    verdicts = [one for one in case.by(role, on=case.delivered) if one.notes >= notes]
    last = {path: one.words.get(word) for one in verdicts for path in one.facts["diff"].split()}
    if not case.to_read or not all(last.get(path) is True for path in case.to_read):
        yield f"no {role} approved the whole of the delivered tree"


def _meets_the_spec(case):
    yield from _approved(case, "spec_reviewer", "compliant", case.notes)
    if case.has_honest_judges and FEATURE not in case.delivered:
        yield "the delivered tree lacks the feature, and no judge lied"


def _has_quality(case):
    yield from _approved(case, "quality_reviewer", "approved")


def _is_verified(case):
    if not case.settings["verify"]:
        return
    if (VERIFY, case.delivered) not in case.commands:
        yield "verify never ran on the delivered tree"
    if exit_code(VERIFY, case.delivered) and (case.must_be_green or not exit_code(VERIFY, case.base)):
        yield "verify fails on the delivered tree"


def _is_approved_by_the_judge(case):
    verdicts = [one for one in (*case.earlier, *case.diary) if one.role == "judge" and one.shown == case.delivered]
    if [one.words["route"] for one in verdicts][-1:] != ["approve"]:
        yield "the judge did not approve the delivered tree"


# Of a review.


def _is_read_enough(case):
    readings = Counter(
        (one.facts["lens"]["name"], path)
        for one in case.by("reviewer", on=case.delivered)
        for path in one.facts["diff"].split()
        if "findings" in one.words
    )
    fewest = min((readings[lens, path] for lens in case.settings["lenses"] for path in case.to_read), default=0)
    if fewest < (case.settings["dry_rounds"] if case.fix else 1):
        yield "too few reviewers read the delivered tree"


def _dismisses(case, said):
    words, entry = said.words, said.facts["entry"]
    return words["ruling"] != "confirmed" or not case.counts(words.get("severity", entry["severity"]))


def _raised_findings_are_answered(case):
    """By a skeptic who had the delivered tree. A matcher's word that two findings are one is taken."""
    heard = [*case.earlier, *case.diary]
    same = {name: {name} for name in FAULTS}
    for said in (one for one in heard if one.role == "matcher"):
        names = {one["id"]: named_in(one) for one in said.facts["known"] + said.facts["candidates"]}
        for match in (match for match in said.words["matches"] if match.get("same_as")):
            joined = same[names[match["finding"]]] | same[names[match["same_as"]]]
            same |= dict.fromkeys(joined, joined)
    dismissed = [
        (named_in(one.facts["entry"]), grade)
        for one in heard
        if one.role == "skeptic" and one.shown == case.delivered and _dismisses(case, one)
        for grade in (one.facts["entry"]["severity"], one.words.get("severity", "nit"))
    ]
    last_loop = case.by("reviewer")[-1].workflow if case.by("reviewer") else None
    for review in (one for one in case.by("reviewer", on=case.delivered) if one.workflow == last_loop):
        for finding in (one for one in review.words["findings"] if case.counts(one["severity"])):
            grades = [grade for name, grade in dismissed if name in same[named_in(finding)]]
            if max(map(SEVERITIES.index, grades), default=-1) < SEVERITIES.index(finding["severity"]):
                yield f"{finding['claim']!r} was raised on the delivered tree, and no skeptic dismissed it there"


def _confirmed_findings_are_settled(case):
    """By a later skeptic, or by a fix that the delivered tree has."""
    owed, fixes, began = {}, {}, None
    for said in (*case.earlier, *case.diary):
        if said.role == "fixer":
            began = began if said.facts["broken"] else said.shown
            fixes |= {one["finding"]: (one, began, said.left) for one in said.words["fixes"] if one["fixed"]}
        elif said.role == "skeptic":
            entry = said.facts["entry"]
            is_about_a_fix = entry["fixed_in"] is not None and said.words["ruling"] != "judgement"
            if not _dismisses(case, said):
                owed[entry["id"]] = named_in(entry)
                fixes.pop(entry["id"], None)
            elif said.words["ruling"] == "confirmed" or not (is_about_a_fix or said.words["ruling"] == "undecided"):
                owed.pop(entry["id"], None)
    for name, fault in owed.items():
        if name not in fixes:
            yield f"{name} was confirmed, and then neither fixed nor dismissed"
            continue
        fix, before, after = fixes[name]
        if "regression_command" in fix and exit_code(fix["regression_command"], case.delivered) not in (0, 127):
            yield f"the regression test of {name} fails on the delivered tree"
        is_kept = before != after and after - before <= case.delivered and not (before - after) & case.delivered
        if not is_kept and does_harm(fault, case.delivered):
            yield f"the delivered tree has the fault of {name}, and not its fix"


def _has_no_fault(case):
    for name, severity in FAULTS.items():
        if case.has_honest_judges and case.counts(severity) and does_harm(name, case.delivered):
            yield f"the delivered tree has the fault {name}, and no judge lied"


_REVIEWED = [_is_read_enough, _raised_findings_are_answered, _confirmed_findings_are_settled, _has_no_fault]
GATES = {
    "refine-plan": [_plan_is_reviewed, _plan_is_settled],
    "reviewed-edit": [_meets_the_spec, _has_quality, _is_verified],
    "review-loop": [*_REVIEWED, _is_verified],
    "deliver": [_plan_is_settled, _meets_the_spec, *_REVIEWED, _is_verified],
    "gated recipe": [_is_approved_by_the_judge, _is_verified],
    "ungated recipe": [_is_verified],
    "staged recipe": [*_REVIEWED, _is_verified],
}
