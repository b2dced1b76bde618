"""Record a version's histories and home folder, which every later version must open and finish."""

import argparse
import hashlib
import json
import shutil
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from tests.support import cast as c
from tests.support.installing import install, source_of
from tests.support.messages import Reply
from tests.support.rig import Rig
from tests.workflows.record import HISTORIES, ONE_ROUND, RECIPE_STEP, create_project, record_histories

TESTS = Path(__file__).parents[1]
RELEASED = Path(__file__).with_name("released.sha256")
HOMES = Path(__file__).with_name("homes")
PLACE = Path("/tmp/burnish-recorded-home")
"""Records and histories hold absolute paths, so a home is opened where it was made."""

EXPENSIVE = Reply([c.write("new.txt", "paid for\n")], usage={"output_tokens": 100_000})


@contextmanager
def rig_in_place():
    with FileLock(f"{PLACE}.lock", mode=0o666):
        shutil.rmtree(PLACE, ignore_errors=True)
        try:
            with Rig(PLACE, forks=True) as rig:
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


def leave_a_recipe_waiting(rig):
    rig.cast(step=RECIPE_STEP)
    result = rig.json("run", "sample", "--verify", "true")
    assert result["status"] == "waiting"
    return result["run"]


def record_home(rig, archive):
    create_project(rig.cwd)
    rig.cast(findings=c.attempts(c.findings(c.finding("one")), c.findings()))
    closed = [rig.edit(), rig.edit("--max-fixes", 1, verify="false"), rig.json("review-loop", "feature", *ONE_ROUND)]
    closed.append(rig.json("continue", closed[1]["run"], "--verify", "true"))
    runs = {
        "closed": [result.json for result in closed],
        "paused": leave_an_edit_paused(rig),
        "waiting": leave_a_plan_waiting(rig),
        "recipe": leave_a_recipe_waiting(rig),
    }
    assert rig("down").code == 0
    (PLACE / "runs.json").write_text(json.dumps(runs))

    def without_this_machine(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if member.name.endswith((".log", ".pid", "/maker.json")) else member

    with tarfile.open(archive, "w:xz") as file:
        for part in ("home", "project", "runs.json"):
            file.add(PLACE / part, part, filter=without_this_machine)


def checksum(name):
    return hashlib.sha256((TESTS / name).read_bytes()).hexdigest()


def released():
    return dict(line.split()[::-1] for line in RELEASED.read_text().splitlines())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.upgrades.record", description=__doc__)
    parser.add_argument("name", help="Such as second. What was recorded under it before is replaced.")
    parser.add_argument("commit", help="The version to install and record.")
    parser.add_argument("--release", action="store_true", help="Note the checksums, so that it stays for good.")
    given = parser.parse_args()
    archive, histories = HOMES / f"{given.name}.tar.xz", HISTORIES / given.name
    if str(archive.relative_to(TESTS)) in released():
        parser.error(f"{given.name} is released, and is never recorded again")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = install(source_of(given.commit, folder / "source"), folder / "environment")
        for record, made in ((record_histories, folder / "histories"), (record_home, folder / "home")):
            with rig_in_place() as rig:
                rig.command = command
                record(rig, made)
        shutil.rmtree(histories, ignore_errors=True)
        shutil.move(folder / "histories", histories)
        shutil.move(folder / "home", archive)
    if given.release:
        names = [path.relative_to(TESTS) for path in (*sorted(histories.iterdir()), archive)]
        with RELEASED.open("a") as file:
            file.writelines(f"{checksum(name)}  {name}\n" for name in names)


if __name__ == "__main__":
    main()
