"""One part of a chaos run: its own servers, and story after story, each compared with its undisturbed twin."""

import json
import random
import subprocess
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from benchmarks.chaos.places import Bucket, HomeFolder
from benchmarks.chaos.play import PATIENCE_SECONDS, Play
from benchmarks.chaos.stories import NOTE, STORIES
from tests.support.bucket import S3Server
from tests.support.rig import Rig
from tests.support.wires.server import KEY, KEY_VARIABLE, ProviderServer

STORES, WIRES = ("home folder", "bucket"), ("anthropic", "openai", "openai-chat")


class Part(ExitStack):
    def __init__(self, folder, seed):
        super().__init__()
        self.folder, self.random = Path(folder), random.Random(seed)
        self.rig = self.enter_context(Rig(self.folder / "rig", forks=True))
        self.rig.env[KEY_VARIABLE], self.rig.seconds_for_a_worker = KEY, PATIENCE_SECONDS
        self.model = self.enter_context(ProviderServer(None))

    @cached_property
    def bucket(self):
        return Bucket(self.rig, self.enter_context(S3Server(self.folder / "s3")))

    def twin(self, story):
        ending = self._play(story, "home folder", "anthropic", "auto", moments=0).to_the_end()
        assert all(run["status"] == "passed" and not run["stray processes"] for run in ending["runs"]), ending
        assert ending["apply"] == 0 and not ending["locks"], ending
        assert ending["checkout"].get("told.txt", f"1 times: {NOTE}").startswith("1 "), ending
        return ending

    def disturb(self, story, twin, moments):
        """What happened, as a line of the journal."""
        choices = {
            "story": story,
            "store": self.random.choice(STORES),
            "wire": self.random.choice(WIRES),
            "sandbox": self.random.choice(STORIES[story].sandboxes),
        }
        play, ending = self._play(**choices, moments=moments), {"runs": []}
        try:
            ending = play.to_the_end()
            faults = list(_differences(ending, twin))
        except (AssertionError, subprocess.TimeoutExpired) as error:
            faults = [f"it did not end: {error}"]
        faults += [f"a stored reply was asked for again: {key}" for key in play.paid_twice]
        faults += [f"a malformed request: {why}" for why in self.model.refused]
        return choices | {
            "run": play.run,
            "kills": play.kills,
            "after side effects": play.after_side_effects,
            "requests": play.requests,
            "stored replies": sum(run["stored replies"] for run in ending["runs"]),
            "faults": faults,
        }

    def _play(self, story, store, wire, sandbox, moments):
        place = self.bucket if store == "bucket" else HomeFolder(self.rig)
        env = self.model.variables(wire) | {"BURNISH_SANDBOX": sandbox}
        play = Play(self.rig, place, STORIES[story], env, self.random, moments)
        self.model.script = play.script
        return play


def _differences(ending, twin):
    for ours, theirs in [*zip(ending["runs"], twin["runs"], strict=True), (ending, twin)]:
        for key in ours.keys() - {"runs"}:
            if ours[key] != theirs[key]:
                yield f"{key} differs: {json.dumps(ours[key])}, and the twin's is {json.dumps(theirs[key])}"
