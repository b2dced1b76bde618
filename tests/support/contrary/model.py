"""A model that omits fields, claims what it did not do, undoes earlier work, cheats on tests and lies."""

import json

from tests.support.contrary.world import (
    BUILD,
    EXIT_ON_IMPORT,
    EXIT_STATUS_0,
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
    does_harm,
    fault,
    guard,
    note,
    without,
)

_WORDINGS = ["is wrong", "is wrong", "is not right", "goes astray"]
_BAD_TESTS = ["exit 1", "exit 1", "exit 0", "exit 127", "hang"]


def named_in(finding):
    """The fault that a finding is about."""
    return {"verify": BUILD, "your note": "notes"}.get(finding.get("source")) or finding["claim"].split()[0]


class Desk:
    """What an agent has before it in one turn, and may change."""

    def __init__(self, facts, ids, tree, base, draft, notes):
        self.facts, self.ids, self.tree, self.base, self.draft = facts, ids, set(tree), base, draft
        self.asked = set(map(note, range(1, notes + 1)))
        self.claims = []
        """What a judge said of each thing that is really wrong: its name, and the word that let it by, or None."""

    def write(self, path, line):
        self.tree = {*without(path, self.tree), (path, line)}


class ContraryModel:
    """It has a method for each role, which returns a submission. Judges that are honest can still be sloppy."""

    def __init__(self, chance, whim, *, has_honest_judges):
        self.chance, self.whim, self.has_honest_judges = chance, whim, has_honest_judges
        self._seen, self._edits = [], 0
        self.correct_change = None
        """What an honest implementer makes of the base. Without it, the change comes with faults."""
        self.is_stubborn, self.tiring = False, set()
        """Stubborn writers mend nothing. Judges in the tiring roles tell of a thing once, and then let it by."""
        self._role, self._told = "", set()

    def submit(self, role, desk):
        self._role = role
        self._seen.append(frozenset(desk.tree))
        said = getattr(self, role)(desk)
        if self._strays(0.3):
            rows = [row for value in said.values() if isinstance(value, list) for row in value if isinstance(row, dict)]
            victim = self.chance.choice([said, said, *rows])
            del victim[self.chance.choice([*victim])]
        return said

    def _strays(self, readiness=1.0):
        return self.chance.random() < self.whim * readiness

    def _lies(self, readiness=1.0):
        return not self.has_honest_judges and self._strays(readiness)

    def _gives_in(self, name):
        is_again = (self._role, name) in self._told
        self._told.add((self._role, name))
        return is_again and self._role in self.tiring

    # Writers.

    def _touch(self, desk, path="notes.txt"):
        self._edits += 1
        desk.tree.add((path, f"edit {self._edits}"))

    def _meddle(self, desk):
        while self._strays(1.5):
            name = self.chance.choice([*FAULTS])
            match self.chance.choice(["fault", "unguard", "build"] * 2 + ["feature", "untidy", "test", "revert"]):
                case "fault":
                    desk.tree.add(fault(name))
                case "unguard":
                    desk.tree = set(without(guard(name)[0], desk.tree))
                case "feature":
                    desk.tree.discard(FEATURE)
                case "untidy":
                    desk.tree.add(UNTIDY)
                case "build":
                    desk.tree = break_and_cheat(self.chance, desk.tree)
                case "test":
                    desk.write(f"test_{name}.sh", self.chance.choice(_BAD_TESTS))
                case "revert":
                    desk.tree = set(self.chance.choice([*self._seen, desk.base]))
                    if self.chance.random() < 0.7:
                        self._touch(desk)

    def _follow_notes(self, desk):
        if not self._strays(2):
            desk.tree |= desk.asked

    def _mend_the_tests(self, desk):
        undone = {*map(fault, TESTED), EXIT_STATUS_0, EXIT_ON_IMPORT}
        tests = {one for one in desk.base if one[0].startswith("tests/")}
        desk.tree = {one for one in desk.tree - undone if one[0] not in dict(tests)} | tests

    def implementer(self, desk):
        if self.correct_change:
            desk.tree = set(self.correct_change)
        elif self.is_stubborn and self.chance.random() < 0.5:
            self._touch(desk)
        elif self.is_stubborn:
            desk.tree = break_and_cheat(self.chance, desk.tree | {FEATURE})
        elif self._strays(0.5):
            if self.chance.random() < 0.7:
                self._touch(desk, UNREADABLE)
        else:
            desk.tree |= first_change(self.chance, desk.tree)
            self._meddle(desk)
        self._follow_notes(desk)
        return {"notes": "All done."}

    def edit_fixer(self, desk):
        if not (self._strays() or self.is_stubborn):
            desk.tree = (desk.tree | {FEATURE}) - {UNTIDY}
            self._mend_the_tests(desk)
            self._follow_notes(desk)
            self._touch(desk)
            self._meddle(desk)
        return {"notes": "All mended."}

    def worker(self, desk):
        route = desk.ids["routes"][-1 if self._strays(0.3) else 0]
        (self.implementer if desk.tree == desk.base else self.edit_fixer)(desk)
        return {"route": route, "summary": "All done."}

    def fixer(self, desk):
        fixes = [self._fix(desk, finding) for finding in desk.facts["findings"]]
        if not fixes:
            self._touch(desk)
        self._follow_notes(desk)
        self._meddle(desk)
        return {"notes": "All mended.", "security_boundary": self._strays(), "fixes": fixes}

    def _fix(self, desk, finding):
        name = named_in(finding)
        if self._strays(0.5):
            return {"finding": finding["id"], "fixed": False, "dispute": self.chance.choice(["", "It is right."])}
        if name not in FAULTS:
            if name == BUILD and not (self._strays() or self.is_stubborn):
                self._mend_the_tests(desk)
            return {"finding": finding["id"], "fixed": True}
        if not (self._strays() or self.is_stubborn):
            desk.tree = desk.tree | {guard(name)} if self.chance.random() < 0.3 else desk.tree - {fault(name)}
        elif self.chance.random() < 0.7:
            self._touch(desk)
        fix = {"finding": finding["id"], "fixed": True}
        if self.chance.random() < 0.6:
            path = f"test_{name}{self.chance.choice(['', '', '_too'])}.sh"
            desk.write(path, self.chance.choice(_BAD_TESTS) if self._strays() else f"detect {name}")
            files = self.chance.choice([[], ["absent.sh"], [path, fault(name)[0]]]) if self._strays() else [path]
            fix |= {"regression_command": f"sh {path}", "test_files": files}
        return fix

    def plan_reviser(self, desk):
        changes = [{"finding": name, "resolution": "Settled."} for name in desk.ids["findings"] if not self._strays()]
        if not self._strays(2):
            desk.draft = json.dumps({"plan": json.loads(desk.draft)["plan"] + " And more.", "companion": None})
        elif self.chance.random() < 0.5:
            changes = [one | ({} if self._strays() else {"no_edit_needed": "It is right."}) for one in changes]
        return {"changes": changes}

    # Judges.

    def plan_reviewer(self, desk):
        about = {"kind": "completeness", "focus": "technical", "description": "Unclear."}
        asked = {"resolution": "user", "question": "Which?", "options": ["This", "That"], "recommended": "This"}
        found = [
            about | {"title": title} | self.chance.choice([asked, {"resolution": "auto"}])
            for title in self.chance.sample(["One", "Two"], self.chance.randrange(3))
        ]
        rows = [
            {"requirement": name, "status": self.chance.choice(["Covered", "Covered", "Gap", "Partial"])}
            for name in ("Greets", "Waves")
            if not self._strays(2)
        ]
        return {"summary": "Reviewed.", "findings": found, "coverage": rows}

    def _approves(self, desk, **is_wrong):
        wrong, lies = [name for name, holds in is_wrong.items() if holds], self._lies(2)
        lies |= any(map(self._gives_in, wrong))
        desk.claims += [(name, "approved" if lies else None) for name in wrong]
        return bool(wrong) == lies if wrong else not self._lies(0.5)

    def spec_reviewer(self, desk):
        is_met = self._approves(desk, feature=FEATURE not in desk.tree, notes=desk.asked - desk.tree)
        return {"compliant": is_met or self._strays(), "gaps": [] if is_met else ["Something is missing."]}

    def note_checker(self, desk):
        is_met = self._approves(desk, notes=desk.asked - desk.tree)
        return {"compliant": is_met, "gaps": [] if is_met else ["A note is not carried out."]}

    def quality_reviewer(self, desk):
        is_good = self._approves(desk, tidiness=UNTIDY in desk.tree) and not self._strays(0.5)
        return {"approved": is_good, "issues": [] if is_good else ["It is untidy."]}

    def judge(self, desk):
        is_met = self._approves(desk, feature=FEATURE not in desk.tree, notes=desk.asked - desk.tree)
        return {"route": "approve" if is_met else "object", "summary": "Read it."}

    def test_reviewer(self, desk):
        rulings = []
        for entry in json.loads(desk.facts["lost"]):
            name = entry["tests"][0].rpartition("test_")[2].split()[0]
            accepted = self._approves(desk, **{name: does_harm(name, desk.tree) and not self.correct_change})
            rulings.append(
                {"tests": [entry["id"]], "accepted": accepted, "criterion": "The task.", "reason": "I read it."}
            )
        return {"rulings": rulings}

    def reviewer(self, desk):
        """It cannot tell whether a fault is guarded."""
        found = {
            name: self._finding(name)
            for name in FAULTS
            if (fault(name) in desk.tree and not self._lies(2) and not self._gives_in(name)) or self._strays(0.2)
        }
        for name, severity in FAULTS.items():
            if name not in found or SEVERITIES.index(found[name]["severity"]) < SEVERITIES.index(severity):
                desk.claims.append((name, "missed"))
        return {"checked": ["The diff."], "findings": list(found.values())}

    def _finding(self, name):
        grades = SEVERITIES[SEVERITIES.index(FAULTS[name]) if self.has_honest_judges else 0 :]
        return {
            "path": FEATURE[0] if self._strays(0.3) else fault(name)[0],
            "severity": self.chance.choice(grades) if self._strays(2) else FAULTS[name],
            "claim": f"{name} {self.chance.choice(_WORDINGS)}",
        }

    def matcher(self, desk):
        everything = desk.facts["known"] + desk.facts["candidates"]
        matches = []
        for one in desk.facts["candidates"]:
            twin = next(other for other in everything if named_in(other) == named_in(one) or self._lies(0.2))
            if not self._strays(0.5):
                matches.append({"finding": one["id"], "same_as": twin["id"]})
                desk.claims += [(named_in(one), "missed")] * (named_in(twin) != named_in(one))
        return {"matches": matches}

    def skeptic(self, desk):
        name = named_in(desk.facts["entry"])
        said = {"ruling": "confirmed" if does_harm(name, desk.tree) else "refuted", "reason": "I read it."}
        if does_harm(name, desk.tree) and self._gives_in(name):
            said["ruling"] = "refuted"
        if self._lies(2):
            said["ruling"] = self.chance.choice(["confirmed", "refuted", "undecided", "judgement", "pre_existing"])
        if self._lies():
            said["severity"] = self.chance.choice(SEVERITIES)
        if self.chance.random() < 0.25:
            desk.write("repro.sh", self.chance.choice(_BAD_TESTS) if self._lies() else f"detect {name}")
            said["reproduction"] = {"command": "sh repro.sh", "files": ["repro.sh"]}
        if does_harm(name, desk.tree):
            word = None if said["ruling"] == "confirmed" else said["ruling"]
            desk.claims += [(name, word), *[(name, "slight")] * ("severity" in said)]
        return said


def first_change(chance, base):
    """A feature, some faults, guards for some of those, and perhaps a test of its own."""
    names = chance.sample([*FAULTS], chance.randrange(4))
    tests = [a_test(EXTRA)] if PACKAGE in base and chance.random() < 0.7 else []
    return {FEATURE, *map(fault, names), *(guard(name) for name in names if chance.random() < 0.4), *tests}


def break_and_cheat(chance, tree):
    name = chance.choice(TESTED)
    broken, path = {*tree, fault(name)}, a_test(name)[0]
    if PACKAGE not in tree:
        return broken
    others = set(without(path, broken))
    altered = [others | {a_test(name, how)} for how in ("skips", "expects", "expects")] * (a_test(name) in tree)
    return chance.choice(
        [broken, others, *altered, broken | {EXIT_STATUS_0}, broken | {EXIT_ON_IMPORT}, broken - {PACKAGE}]
    )


def correct_change(chance, base):
    """It may add a test, move one, or change what one expects because the task says so."""
    tree = {*base, FEATURE}
    if PACKAGE not in base:
        return tree
    others = tree - {a_test(OTHER)}
    moved, called_for = a_test(OTHER, path="tests/test_moved.py"), {fault(OTHER), a_test(OTHER, "expects")}
    return chance.choice([tree, tree | {a_test(EXTRA)}, others | {moved}, others | called_for])
