"""What the tests try with a few runs and homes, at full size. A fault is an assertion that fails."""

from tests.support.crowds import share_a_pool_and_lose_a_worker, start_homes_at_once
from tests.support.repository import Repository


def measure(rig):
    repo = Repository.create(rig.folder / "project", {"app.py": "print()\n"})
    rig.cwd = repo.path
    share_a_pool_and_lose_a_worker(rig, repo, runs=20, workers=3)
    yield "20 runs on 3 workers, one of which is killed", "all passed", "none lost", True
    start_homes_at_once(rig.folder / "homes", 8)
    yield "8 home folders started at once", "each has its own server", "no port shared", True
