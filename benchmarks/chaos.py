"""Kill the worker, the CLI or the Temporal server at seeded random moments, and compare with undisturbed runs."""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from cli.demo.messages import call
from cli.demo.sample import BRANCH, VERIFY, create_sample
from cli.demo.script import demo_script
from tests.support.cast import run
from tests.support.repository import Repository
from tests.support.rig import Rig, wait_for

COMMANDS = {
    "reviewed-edit": ["Add --json", "--criteria", "Valid JSON", "--verify", VERIFY],
    "refine-plan": ["plan.md", "ticket.md"],
    "review-loop": [BRANCH, "--verify", VERIFY],
    "deliver": ["plan.md", "ticket.md", "--verify", VERIFY, "--lenses", "tests", "--dry-rounds", "1"],
}
# Each of these appears when a side effect is done and its activity is not: a stored reply, a command's change to its
# workspace, an artifact, the branch.
SIDE_EFFECTS = ("runs/{run}/agents/*/replies/[0-9]*", "runs/{run}/work/*/files/journal.txt")
IN_THE_REPOSITORY = ("*Z_*.md", ".git/refs/heads/burnish/*")


@dataclass
class Tally:
    runs: int = 0
    kills: Counter = field(default_factory=Counter)
    after_side_effects: int = 0
    calls: int = 0
    calls_lost_in_flight: int = 0
    faults: list = field(default_factory=list)


class Chaos:
    def __init__(self, folder, seed):
        self.folder, self.random, self.tally = Path(folder), random.Random(seed), Tally()
        self.run_id, self.repo, self.requests = "", None, []
        self.seen = set()

    def run(self, kills, workflows):
        with Rig(self.folder / "rig") as self.rig:
            self.rig.model.script = self.script
            expected = {name: self.play(name, kills=0) for name in workflows}
            for twin in expected.values():
                left_behind = twin["stray processes"] + twin["locks in the repository"]
                assert twin["status"] == "passed" and not left_behind, twin
            while sum(self.tally.kills.values()) < kills:
                name = workflows[self.tally.runs % len(workflows)]
                result = self.play(name, kills=min(5, kills - sum(self.tally.kills.values())))
                self.tally.runs += 1
                self.tally.calls += expected[name]["stored replies"]
                self.tally.calls_lost_in_flight += len(self.requests) - result["stored replies"]
                self.tally.faults += [
                    f"{self.run_id}: {key} differs: {result[key]}"
                    for key in result
                    if result[key] != expected[name][key]
                ]
            self.tally.faults += [f"a malformed request: {why}" for why in self.rig.model.refused]
        return self.tally

    def script(self, request):
        self.requests.append(request)
        self.note_if_paid_twice(request)
        reply = demo_script(request)
        if request.submits in ("notes", "fixes") and request.turn == 0:
            # Appending shows at once if a change is applied twice, or not at all.
            reply.content += [
                run("echo once >> journal.txt; sleep 0.3"),
                call("edit_file", path="ticket.md", old="# ", new="# once "),
            ]
        return reply

    def note_if_paid_twice(self, request):
        """A request may be repeated only if no reply to it was stored. Later dry rounds ask the same on purpose."""
        earlier = sum(other.raw == request.raw for other in self.requests) - 1
        if not earlier or (request.submits == "findings" and request.turn == 0):
            return
        last = request.body["messages"][-1]["content"][-1]
        asked = {key: value for key, value in last.items() if key != "cache_control"}
        folder = self.rig.home / "runs" / self.run_id
        for pointer in folder.glob("agents/*/replies/[0-9]*"):
            reply = json.loads((folder / "blobs" / pointer.read_text()).read_text())
            parent = json.loads((folder / "blobs" / reply["parent"]).read_text())
            same_role = request.turn or reply["content"][-1].get("name") == demo_script(request).content[-1].get("name")
            # An attempt that was already on its way when the reply was stored could not have known of it.
            if parent["content"][-1] == asked and same_role and time.time() - pointer.stat().st_mtime > 0.5:
                self.tally.faults.append(
                    f"{self.run_id}: a stored reply was asked for again ({pointer.parent.parent.name})"
                )

    def play(self, workflow, kills):
        self.repo, self.requests = Repository(tempfile.mkdtemp(dir=self.folder)), []
        create_sample(self.repo.path)
        self.rig.cwd = self.repo.path
        sandbox = {"BURNISH_SANDBOX": self.random.choice(["auto", "off"])}
        self.run_id = self.rig.json(workflow, *COMMANDS[workflow], "--detach", env=sandbox)["run"]
        following = self.rig.spawn("attach", self.run_id, "--json")
        while True:
            if kills > 0 and self.wait_for_a_moment(following):
                kills -= self.kill(following)
                if following.returncode is not None:
                    following = self.rig.spawn("resume", self.run_id, "--json")
                continue
            result = self.rig.finish(following)
            if result.code == 2:  # The server was killed under a command that had only just begun.
                following = self.rig.spawn("resume", self.run_id, "--json")
            elif result["status"] == "waiting":
                following = self.rig.spawn("answer", self.run_id, "C1=1", "--json")
            else:
                return self.outcome(result)

    def wait_for_a_moment(self, following):
        """Until the run has moved on, and then either at once or a little later. False if the command ended first."""
        wanted = self.side_effects() + self.random.randint(1, 3)
        while self.side_effects() < wanted:
            if following.poll() is not None:
                return False
            time.sleep(0.001)
        time.sleep(self.random.choice([0, self.random.uniform(0, 0.6)]))
        return following.poll() is None

    def side_effects(self):
        with suppress(OSError):
            self.seen |= {
                path for pattern in SIDE_EFFECTS for path in self.rig.home.glob(pattern.format(run=self.run_id))
            }
            self.seen |= {path for pattern in IN_THE_REPOSITORY for path in self.repo.path.glob(pattern)}
        return len(self.seen)

    def kill(self, following):
        """How many processes were killed."""
        victims = {"worker": self.rig.own_worker(self.run_id), "server": self.rig.server(), "cli": following}
        names = self.random.choice(
            [["worker"], ["worker"], ["server"], ["cli"], ["worker", "server"], ["worker", "server"]]
        )
        if not all(victims[name] for name in names):
            return 0
        with suppress(psutil.NoSuchProcess):
            if len(names) > 1:
                self.lose_a_completion(victims["server"])
        for name in names:
            with suppress(psutil.NoSuchProcess):
                victims[name].kill()
            self.tally.kills[name] += 1
        if names == ["cli"]:
            following.communicate()
        return len(names)

    def lose_a_completion(self, server):
        """The gap after a side effect is too short to hit, so hold it open: a stopped server records no completion."""
        server.suspend()
        before = self.side_effects()
        with suppress(AssertionError):
            self.tally.after_side_effects += wait_for(lambda: self.side_effects() > before, seconds=1)

    def outcome(self, result):
        with suppress(AssertionError):
            wait_for(lambda: not self.strays(), 20)
        folder = self.rig.home / "runs" / self.run_id
        return {
            "status": result["status"],
            "tree": self.repo.git("rev-parse", f"{result['branch']}^{{tree}}"),
            "commits": self.repo.subjects(result["branch"]),
            "artifacts": sorted(
                (re.sub(r"^\d+-\d+Z", "", path.name), path.read_text()) for path in self.repo.path.glob("*Z_*")
            ),
            "rounds": result.json.get("rounds"),
            "stored replies": len(list(folder.glob("agents/*/replies/[0-9]*"))),
            "stray processes": self.strays(),
            "locks in the repository": list(self.repo.path.rglob("*.lock")),
        }

    def strays(self):
        """Processes that work in the run's folder or in its repository, where sandboxed commands seem to be."""
        places = (str(self.rig.home / "runs" / self.run_id), str(self.repo.path))
        return [
            one.info["cmdline"]
            for one in psutil.process_iter(["cwd", "cmdline"])
            if (one.info["cwd"] or "").startswith(places)
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=110)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = Chaos(folder, arguments.seed).run(arguments.kills, list(COMMANDS))
    print(f"{sum(tally.kills.values())} kills {dict(tally.kills)} in {tally.runs} runs")
    print(f"{tally.after_side_effects} times, worker and server died between a side effect and its completion")
    print(f"{tally.calls} model calls, and {tally.calls_lost_in_flight} more that were in flight at a kill")
    print("\n".join(tally.faults) or "No run differed from its undisturbed twin.")
    sys.exit(bool(tally.faults))


if __name__ == "__main__":
    main()
