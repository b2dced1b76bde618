"""A seeded story in which a user commits, amends, switches, cleans and moves the folder while Burnish works.

In its project each file in calls/ names one in defs/, and verify checks that. So two changes that merge can clash.
The user acts between commands, while an agent waits for the model, and before any git command of Burnish's own.
"""

import random
import re
import threading
from collections import Counter
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

from burnish.git.command import Git
from tests.support.cast import Gate, finding, findings, fixing, notes, once, run, turns, write

VERIFY = 'for call in calls/*; do test -e "defs/$(cat $call)" || exit 1; done'
RENAME = 'old=$(ls defs | head -1); mv defs/$old defs/{0}; sed -i "s/^$old$/{0}/" calls/*'
CALL = "ls defs | head -1 > calls/{0}"


class User:
    """Remembers all that is theirs as they last left it. No agent touches mine/, or the end of shared.txt."""

    def __init__(self, repo, dice):
        self.repo, self.dice, self.left, self.names = repo, dice, [], (f"u{number}" for number in count())
        repo.git("config", "user.name", "The User")
        repo.git("config", "user.email", "user@localhost")
        repo.commit({"defs/f": "f\n", "calls/first": "f\n", "mine/first": "x", "shared.txt": "top\n" + "-\n" * 9})
        repo.branch({"mine/feature": "x"})
        self.remember()

    def act(self):
        self.check()
        acts = [self.commit] * 3 + [self.edit, self.call, self.amend, self.switch, self.clean, self.move]
        (act := self.dice.choice(acts))()
        self.remember()
        return act.__name__

    def edit(self):
        name, shared = next(self.names), (self.repo.path / "shared.txt").read_text()
        self.repo.write({f"mine/{name}": name, "shared.txt": f"{shared}{name}\n"})

    def commit(self, *options):
        self.edit()
        self.repo.git("add", "mine")
        self.repo.git("commit", "-m", "Mine", *options, "mine", "shared.txt")

    def amend(self):
        self.commit(*["--amend"] * (self.repo.git("rev-list", "--count", "main..HEAD") != "0"))

    def call(self):
        name = f"calls/{next(self.names)}"
        self.repo.write({name: self.repo.git("ls-tree", "--name-only", "HEAD:defs").split()[0] + "\n"})
        self.repo.git("add", name)
        self.repo.git("commit", "-m", "Mine", name)

    def switch(self):
        to = self.dice.choice([["-c", next(self.names)], *([name] for name in self.tips)])
        self.repo.git("switch", *to, check=False)

    def clean(self):
        self.repo.git("clean", "-fd")

    def move(self):
        self.left.append(self.repo.path)
        self.repo.path = self.repo.path.rename(self.repo.path.with_name(next(self.names)))

    def remember(self):
        rows = self.repo.git("branch", "--format=%(refname:short) %(objectname)").splitlines()
        self.tips, self.work = dict(row.split() for row in rows if not row.startswith("burnish/")), self._work()

    def _work(self):
        repo = self.repo
        texts = (repo.path / "shared.txt").read_text(), repo.show("HEAD", "shared.txt").decode()
        on_disk = sorted(path.name for path in repo.path.glob("mine/*"))
        return on_disk, self.files_in("HEAD"), [re.findall(r"(?m)^u\d+$", text) for text in texts]

    def files_in(self, tree):
        return {path for path in self.repo.files(tree) if path.startswith("mine/")}

    def check(self):
        assert not [path for path in self.left if path.exists()], "it wrote to a path that the repository has left"
        for branch, tip in self.tips.items():
            assert self.repo.git("merge-base", tip, branch) == tip, f"a commit on {branch} is lost"
        for now, before in zip(self._work()[:2], self.work[:2], strict=True):
            assert set(now) >= set(before), "a file of the user's is lost"
        for now, before in zip(self._work()[2], self.work[2], strict=True):
            assert set(now) >= set(before), "an edit of the user's is lost"


class Story:
    def __init__(self, burnish, repo, seed):
        self.burnish, self.repo, self.dice = burnish, repo, random.Random(seed)
        self.user, self.tally, self.names = User(repo, self.dice), Counter(), (f"r{number}" for number in count())
        self.runs, self.reviewed, self.committed, self.passed = [], {}, {}, {}
        self.disturbance, self.is_calm = None, False

    def play(self, steps):
        """It opens with two changes that clash, and a commit on top of the first, which chance seldom brings about."""
        self.edit(RENAME)
        self.edit(CALL)
        self.is_calm = True
        for name in list(self.runs):
            self.apply(name)
        self.user.commit()
        self.user.remember()
        self.go_on(*self.runs[:1])
        self.is_calm = False
        for _ in range(steps):
            self.dice.choice([self.edit, self.review, self.go_on, self.go_on, *[self.apply] * 3])()
            self.users_turn()
        listed = self.command("list", "--json", may_be_disturbed=False).json
        assert {one["run"] for one in listed} >= set(self.runs)
        return self.tally

    def users_turn(self):
        for _ in range(self.dice.randrange(3)):
            self.tally[f"the user's {self.user.act()}"] += 1

    def command(self, *words, may_be_disturbed=True):
        with self._disturbing(self.dice.randrange(150) if may_be_disturbed and not self.is_calm else -1):
            result = self.burnish(*words, cwd=self.repo.path)
        self.user.check()
        assert "Traceback" not in result.err, result
        return result

    @contextmanager
    def _disturbing(self, moment):
        process, calls, own = Git.process, count(), threading.current_thread()
        self.disturbance = None

        def after_the_user(*arguments):
            if threading.current_thread() is own and next(calls) == moment:
                self.disturbance = self.user.act()
                self.tally[f"the user's {self.disturbance}, within a command"] += 1
            return process(*arguments)

        with patch.object(Git, "process", after_the_user):
            yield

    def edit(self, change=None):
        self.follow("reviewed-edit", "Change it", "--verify", VERIFY, change=change)

    def review(self):
        branch = self.repo.git("branch", "--show-current")
        result = self.follow("review-loop", "--verify", VERIFY, "--lenses", "correctness", "--dry-rounds", 1)
        if result and self.is_exact:
            self.reviewed[result["run"]] = branch

    def go_on(self, earlier=None):
        earlier, here = (
            earlier or self.dice.choice([*self.committed, *self.reviewed] * 3 + self.runs or ["none"]),
            self.repo.git("branch", "--show-current"),
        )
        is_in_head = earlier in self.committed and self._head_has(self.committed[earlier])
        branch = here if is_in_head else None if earlier in self.committed else self.reviewed.get(earlier)
        expected = self.user.files_in(branch) if branch else set()
        if (result := self.follow("continue", earlier, "More")) and self.is_exact:
            assert self.user.files_in(result["branch"]) >= expected, "it went on without the user's commits"
            if result["workflow"] == "ReviewLoop" and result["status"] == "passed":
                shown = self.cast.of("findings")[-1].prompt
                assert all(path in shown for path in expected - self.user.files_in("main")), "no reviewer saw a commit"
            self.tally["continued with the user's commits"] += bool(expected)

    def _head_has(self, commit):
        return self.repo.git("merge-base", commit, "HEAD", check=False) == commit

    def follow(self, *words, change=None):
        name = next(self.names)
        change = (change or self.dice.choice([RENAME, CALL, "sed -i '1s/.*/{0}/' shared.txt"])).format(name)
        self.cast = self.burnish.cast(
            notes=turns(run(change), notes()),
            fixes=fixing(write(f"fixes/{name}", name)),
            findings=findings() if words[0] == "continue" else once(finding(name)),
        )
        gate = Gate(self.cast)
        self.burnish.model.script = lambda request: gate(request)(request)
        started = self.command(*words, "--detach", "--json")
        self.is_exact = self.disturbance != "switch"  # Then either branch may be meant.
        if started.code == 0:
            with gate:
                self.users_turn()
        gate.opened.set()
        if started.code:
            assert self.disturbance or re.search("Nothing to review|git merge|no run|undid", started.err), started
            self.tally[f"{words[0]} refused"] += 1
            for one in self.command("list", "--json", may_be_disturbed=False).json:
                self.command("attach", one["run"], may_be_disturbed=False)
            return None
        result = self.command("attach", started["run"], "--json", may_be_disturbed=False)
        self.runs.append(result["run"])
        self.tally[f"{words[0]} {result['status']}"] += 1
        assert result["status"] in ("passed", "failed"), result
        assert result["status"] == "failed" or self.is_sound(result["branch"]), "it passed a tree that fails"
        self.passed[result["run"]] = result["status"] == "passed"
        return result

    def apply(self, name=None):
        name, commits = name or self.dice.choice(self.runs[-2:] or ["none"]), bool(name) or self.dice.random() < 0.8
        result = self.command("apply", name, *["--commit"] * commits)
        assert result.code in (0, 1) or self.disturbance or not self.runs, result
        self.tally[f"apply{' --commit' * commits}: exit {result.code}"] += 1
        self.tally["verified on a merged tree"] += "verify runs" in result.err
        self.tally["failed on a merged tree"] += "does not pass verify" in result.err
        self.reviewed.pop(name, None)
        if made := re.search(r"Committed .* as (\w+):", result.out):
            self.committed[name] = self.repo.git("rev-parse", made[1])
            assert self.is_sound(made[1]) or not self.passed[name], "it committed a tree that fails"

    def is_sound(self, commit):
        files = self.repo.files(commit)
        called = (self.repo.show(commit, path).decode().strip() for path in files if path.startswith("calls/"))
        return all(f"defs/{name}" in files for name in called)
