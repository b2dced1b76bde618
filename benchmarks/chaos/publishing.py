"""Kill `pr` and `comment` just before or after a request to GitHub: python -m benchmarks.chaos.publishing [ROUNDS]"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.cast import finding, findings
from tests.support.github import GitHub, Refusal
from tests.support.repository import Repository
from tests.support.rig import Rig

_MOST_KILLS = 4


class Hazard(GitHub):
    """It kills the command at one of its requests, which it then carries out or not."""

    victim, countdown, carries_out = None, 0, True

    def answer(self, *request):
        self.countdown -= 1
        if self.countdown == 0:
            self.victim.kill()
            if not self.carries_out:
                raise Refusal(500, "No one is listening")
        return super().answer(*request)

    def handle_error(self, *_):
        """The client has been killed."""


def until_done(rig, github, chance, *command):
    """How often it was killed."""
    for kills in range(_MOST_KILLS + 1):
        github.countdown, github.carries_out = chance.randint(1, 7) * (kills < _MOST_KILLS), chance.random() < 0.7
        github.victim = rig.spawn(*command)
        if (result := rig.finish(github.victim)).code >= 0:
            break
    github.countdown = 0
    assert result.code == 0, result
    return kills


def play(rig, folder, chance):
    repo = Repository.create(folder / "project", {"app.py": "def main():\n    return 1\n"})
    with Hazard(folder / "github") as github:
        repo.git("remote", "add", "origin", github.remote.path)
        repo.git("push", "-q", "origin", "main")
        rig.cwd, rig.env = repo.path, rig.env | {"GITHUB_API_URL": github.url, "GITHUB_TOKEN": "me"}
        rig.cast(findings=findings(finding("ON ITS LINE", "new.txt"), finding("OUTSIDE THE DIFF")))
        edit = rig.edit()
        kills = Counter(pr=until_done(rig, github, chance, "pr"))
        assert rig("review-loop", 1, "--no-fix", "--preset", "quick").code == 1
        kills["comment"] = until_done(rig, github, chance, "comment")
        github.shutdown()
    assert [len(made) for made in (github.pulls, github.reviews, github.comments)] == [1, 1, 1], github.text
    assert github.remote.git("rev-parse", f"{github.pull(1)['head']['sha']}^{{tree}}") == edit["tree"]
    assert "OUTSIDE THE DIFF" in github.reviews[0]["body"] and not github.faults, github.faults
    return kills


def main(rounds=6):
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder, "rig")) as rig:
        rig.start_worker("pool")
        rig.env["BURNISH_TASK_QUEUE"] = "pool"
        kills = sum((play(rig, Path(folder, str(seed)), random.Random(seed)) for seed in range(rounds)), Counter())
    print(f"{dict(kills)} kills in {rounds} rounds; each left one pull request, one review and one comment")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
