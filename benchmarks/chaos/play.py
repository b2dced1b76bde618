"""One story, from its start to `apply`, with SIGKILL at seeded random moments."""

import re
import tempfile
import threading
import time
import uuid
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.chaos.stories import INSTALLING, MORE, NOTE, RECIPE, reply_to
from burnish.cli.demo import create_sample
from tests.support.cast import text
from tests.support.repository import Repository
from tests.support.rig import processes_with, wait_for

_VICTIMS = [["worker"], ["worker"], ["server"], ["command"], ["worker", "server"], ["worker", "server"]]
PATIENCE_SECONDS = 900
"""A chaos run is meant for the background, where it may get little of a busy machine."""
_MOST_REFUSALS = 5


class Play:
    def __init__(self, rig, place, story, env, random, moments):
        """`moments` is how often to strike in each run, at most."""
        self.rig, self.place, self.story, self.random, self.moments = rig, place, story, random, moments
        self.env, self.repo = place.env | env, Repository(Path(tempfile.mkdtemp(dir=rig.folder), "inventory"))
        self.kills, self.after_side_effects, self.requests, self.paid_twice = Counter(), 0, 0, []
        self.run, self._is_told = "", threading.Event()
        self._marks, self._seen = defaultdict(list), set()

    def script(self, request):
        """No reply comes before the note is sent, so that the same turn reads it in every run."""
        self._is_told.wait()
        self.requests += 1
        marks, mark = self._marks[self.run, request.raw], text(uuid.uuid4().hex)
        # A second dry round begins with the same request on purpose.
        if marks and (request.submits, request.turn) != ("findings", 0):
            stored = {key: self.place.reply(self.run, key) for key in self.place.stored_replies(self.run)}
            self.paid_twice += [key for key, reply in stored.items() if any(one in str(reply) for one in marks)]
        marks.append(mark["text"])
        reply = reply_to(request)
        reply.content.insert(0, mark)
        return reply

    def to_the_end(self):
        """All that must be the same with kills and without."""
        self.repo.path.mkdir()
        create_sample(self.repo.path)
        self.repo.git("switch", "-q", self.story.checked_out)
        self.repo.write({".git/info/exclude": ".burnish/\nnode_modules\n", ".burnish/workflows/sample.md": RECIPE})
        self.place.replace_dead_worker()
        self.run = self._do(*self.story.start, "--detach")["run"]
        try:
            self._do("tell", self.run, NOTE)
        finally:
            self._is_told.set()
        runs = [self._follow()]
        if self.story.is_continued:
            self._is_told.clear()
            self.run = self._do("continue", self.run, MORE, "--detach")["run"]
            self._is_told.set()
            runs.append(self._follow())
        return {"runs": runs} | self._apply()

    def _spawn(self, command, *args):
        flags = [] if command == "apply" else ["--json"]
        return self.rig.spawn(command, *args, *flags, env=self.env, cwd=self.repo.path)

    def _do(self, *args):
        result = self.rig.finish(self._spawn(*args), PATIENCE_SECONDS)
        assert result.code == 0, result
        return result

    def _follow(self):
        following, moments, refusals = self._spawn("attach", self.run), self.moments, 0
        while True:
            if moments and self._wait_for_a_moment(following):
                moments -= self._strike(following)
                if following.returncode is not None:
                    following = self._spawn("resume", self.run)
                continue
            result = self.rig.finish(following, PATIENCE_SECONDS)
            if result.code == 2:  # The server was killed under a command that had only just begun.
                refusals += 1
                assert refusals < _MOST_REFUSALS, result
                following = self._spawn("resume", self.run)
            elif result["status"] == "waiting":
                following = self._spawn("answer", self.run, self.story.answer)
                if moments and self.story.answer.endswith("install"):
                    self._strike_the_install()
            else:
                return self._outcome(result)

    def _strike_the_install(self):
        for _ in range(2):
            wait_for(lambda: processes_with(INSTALLING), PATIENCE_SECONDS)
            self.place.worker(self.run).kill()
            self.kills["worker, in an install"] += 1
            wait_for(lambda: not processes_with(INSTALLING), PATIENCE_SECONDS)
            self.place.replace_dead_worker()

    def _wait_for_a_moment(self, following):
        """Until the run has moved on, and then either at once or a little later. False if the command ended first."""
        wanted = self.requests + self._side_effects() + self.random.randint(1, 2)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.requests + self._side_effects() < wanted:
            if following.poll() is not None:
                return False
            assert time.monotonic() < deadline, "the run does not move"
            time.sleep(0.02)
        time.sleep(self.random.choice([0, self.random.uniform(0, 0.8)]))
        return following.poll() is None

    def _side_effects(self):
        """Each is there before its activity completes: a command's change, a plan's file, the branch."""
        with suppress(OSError):
            for pattern in ("journal.txt", "log.txt"):
                files = self.place.workers_home.glob(f"runs/{self.run}/work/*/files/{pattern}")
                self._seen |= {(file, file.stat().st_size) for file in files}
            for pattern in ("*Z_*.md", ".git/refs/heads/burnish/*"):
                self._seen |= set(self.repo.path.glob(pattern))
        return len(self._seen)

    def _strike(self, following):
        """Whether its victims were there to be killed."""
        names = self.random.choice(_VICTIMS)
        victims = {"worker": self.place.worker(self.run), "server": self.rig.server(), "command": following}
        if not all(victims[name] for name in names):
            return False
        with suppress(psutil.NoSuchProcess):
            if len(names) > 1:
                self._lose_a_completion(victims["server"])
        for name in names:
            with suppress(psutil.NoSuchProcess):
                victims[name].kill()
                self.kills[name] += 1
        if "command" in names:
            following.communicate()
        if "worker" in names:
            wait_for(lambda: self.place.worker(self.run) != victims["worker"], PATIENCE_SECONDS)
            self.place.replace_dead_worker()
        return True

    def _lose_a_completion(self, server):
        """The gap after a side effect is too short to hit, so hold it open: a stopped server records no completion."""

        def done():
            return self._side_effects() + len(self.place.stored_replies(self.run))

        server.suspend()
        before = done()
        with suppress(AssertionError):
            self.after_side_effects += wait_for(lambda: done() > before, seconds=1)

    def _outcome(self, result):
        with suppress(AssertionError):
            wait_for(lambda: not self._strays(), 60)
        branch = result["branch"] or "HEAD"  # A plan has none.
        return {
            "status": result["status"],
            "tree": self.repo.git("rev-parse", f"{branch}^{{tree}}"),
            "commits": self.repo.subjects(branch),
            "steps": [step["title"] for step in result["steps"]],
            "rounds": result.json.get("rounds"),
            "notes read": [note["read"] for note in result["notes"]],
            "stored replies": len(self.place.stored_replies(self.run)),
            "stray processes": self._strays(),
        }

    def _strays(self):
        """Processes that work in the run's folder or in its repository, where sandboxed commands seem to be."""
        places = (str(self.place.workers_home / "runs" / self.run), str(self.repo.path), *self.place.stand_ins)
        return [
            one.info["cmdline"]
            for one in psutil.process_iter(["cwd", "cmdline"])
            if (one.info["cwd"] or "").startswith(places)
        ]

    def _apply(self):
        """It is killed once it has begun to write, and typed again."""
        applying = self._spawn("apply", self.run)
        while self.moments and applying.poll() is None:
            if (self.repo.path / ".burnish-apply").exists():
                time.sleep(self.random.uniform(0, 0.03))
                applying.kill()
                applying.communicate()
                self.kills["apply"] += applying.returncode < 0
                applying = self._spawn("apply", self.run)
                break
            time.sleep(0.003)
        code = self.rig.finish(applying, PATIENCE_SECONDS).code
        files = {
            re.sub(r"^\d+-\d+Z", "", path.name): path.read_text() if path.is_file() else None
            for path in self.repo.path.iterdir()
        }
        return {"apply": code, "checkout": files, "locks": list(map(str, self.repo.path.rglob("*.lock")))}
