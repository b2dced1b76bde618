"""Record a version's home folder, once: python -m tests.upgrades.record NAME COMMIT

Then add it to released.sha256.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from cli.demo.messages import Reply
from tests.support import cast as c
from tests.support.installing import install, source_of
from tests.support.repository import Repository
from tests.support.rig import Rig

HOMES = Path(__file__).with_name("homes")
PLACE = Path("/tmp/burnish-recorded-home")
"""Records and histories hold absolute paths, so a home is opened where it was made."""

EXPENSIVE = Reply([c.write("new.txt", "paid for\n")], usage={"output_tokens": 100_000})


@contextmanager
def rig_in_place():
    with FileLock(f"{PLACE}.lock", mode=0o666):
        shutil.rmtree(PLACE, ignore_errors=True)
        try:
            with Rig(PLACE) as rig:
                rig.cwd = PLACE / "project"
                yield rig
        finally:
            shutil.rmtree(PLACE, ignore_errors=True)


def leave_a_plan_waiting(rig):
    rig.cast(plan_review=c.plan_review(c.question("layout")))
    result = rig.json("refine-plan", "plan.md", "ticket.md")
    assert result["status"] == "waiting"
    return result["run"]


def leave_an_edit_paused(rig):
    rig.cast(notes=c.turns(EXPENSIVE, c.notes()))
    result = rig.edit("--budget", 1)
    assert result["status"] == "paused"
    return result["run"]


def record(rig, name):
    repo = Repository.create(rig.cwd, {"plan.md": "# Plan\n\nGreet.\n", "ticket.md": "Greet.\n"}, "main", "--template=")
    repo.branch({"app.py": "print()\n"})
    repo.git("switch", "-q", "main")
    rig.cast(findings=c.attempts(c.findings(c.finding("one")), c.findings()))
    closed = [rig.edit(), rig.edit("--max-fixes", 1, verify="false")]
    closed.append(rig.json("review-loop", "feature", "--lenses", "tests", "--dry-rounds", 1))
    runs = {
        "closed": [result.json for result in closed],
        "paused": leave_an_edit_paused(rig),
        "waiting": leave_a_plan_waiting(rig),
    }
    assert rig("down").code == 0
    (PLACE / "runs.json").write_text(json.dumps(runs))

    def without_this_machine(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if member.name.endswith((".log", ".pid")) else member

    with tarfile.open(HOMES / f"{name}.tar.xz", "x:xz") as archive:
        for part in ("home", "project", "runs.json"):
            archive.add(PLACE / part, part, filter=without_this_machine)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, rig_in_place() as rig:
        rig.command = install(source_of(sys.argv[2], Path(folder, "source")), Path(folder, "environment"))
        record(rig, sys.argv[1])
