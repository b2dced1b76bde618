import json
import subprocess

import pytest

from tests.support.repository import Repository
from tests.upgrades.record import HOMES, PLACE, checksum, released, rig_in_place


def test_what_was_recorded_from_a_release_never_changes():
    assert {name: checksum(name) for name in released()} == released()


def is_within(old, new):
    """Whether a program that read the old JSON finds the same in the new."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(is_within, old, new)) if isinstance(old, list) else old == new


@pytest.mark.parametrize("archive", sorted(HOMES.iterdir()), ids=lambda path: path.name)
def test_a_released_home_opens_and_its_runs_finish(archive):
    with rig_in_place() as rig:
        subprocess.run(["tar", "-xf", archive], cwd=PLACE, check=True)
        runs, cast = json.loads((PLACE / "runs.json").read_text()), rig.cast()

        listed = {one["run"]: one for one in rig.json("list").json}

        for closed in runs["closed"]:
            del closed["ui_url"]  # Its port may be taken.
            assert is_within(closed, listed[closed["run"]]), listed[closed["run"]]
        assert [listed[runs[status]]["status"] for status in ("waiting", "paused")] == ["waiting", "paused"]
        assert "THE TASK" in rig("transcript", runs["closed"][0]["run"], "implement").out

        assert rig.json("answer", runs["waiting"], "C1=1")["status"] == "passed"
        edit = rig.json("resume", runs["paused"], "--budget", 5)

        assert "Greet warmly." in next(rig.cwd.rglob("*plan-v2*")).read_text()
        assert edit["status"] == "passed" and Repository(rig.cwd).show(edit["branch"], "new.txt") == b"paid for\n"
        assert not cast.agents("notes") and not cast.of("plan_review")
        if archive.name.startswith("first"):  # Which kept a review's request in its history alone.
            [review] = (one["run"] for one in runs["closed"] if one["workflow"] == "ReviewLoop")
            assert rig.json("continue", review)["status"] == "passed"
        if "recipe" in runs:
            assert rig.json("answer", runs["recipe"], "Q1=yes")["status"] == "passed"
        assert rig("apply", runs["closed"][0]["run"]).code == 0 and (rig.cwd / "new.txt").read_text() == "new\n"
